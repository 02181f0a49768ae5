# `make up` writes a random FOLDIN_API_KEY to .env and starts this. See docs/deployment.md.
name: foldin

x-foldin: &foldin
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s # the service takes up to 20 s to answer the requests under way
  env_file: .env
  environment:
    FOLDIN_STORE: redis://redis:6379
    FOLDIN_API_KEY: ${FOLDIN_API_KEY:?run make up, which writes a key to .env}
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis:
      condition: service_healthy

services:
  # It publishes no port: only the two services below can reach it.
  redis:
    image: redis:8-alpine
    command: redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
    restart: unless-stopped
    volumes:
      - redis-data:/data
    healthcheck:
      # While Redis loads its data, it answers with an error and redis-cli still exits with 0.
      test: redis-cli ping | grep -q PONG
      interval: 2s
      start_period: 10m

  trainer:
    <<: *foldin
    command: train --every 15m
    healthcheck:
      # The image's own check asks the HTTP service, which does not run here.
      test: ["CMD", "true"]

  app:
    <<: *foldin
    command: serve --host 0.0.0.0 --port 8000
    ports:
      - 127.0.0.1:${FOLDIN_PORT:-8000}:8000

volumes:
  redis-data:
