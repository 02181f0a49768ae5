FROM python:3.15-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/foldin \
    && /opt/foldin/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.15-slim
COPY --from=build /opt/foldin /opt/foldin
RUN useradd --create-home --uid 10001 foldin
USER 10001
WORKDIR /home/foldin
# Compiled kernels are cached, and this user cannot write beside the code.
ENV PATH=/opt/foldin/bin:$PATH NUMBA_CACHE_DIR=/home/foldin/.cache/numba
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=2m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["foldin"]
CMD ["serve", "--host", "0.0.0.0"]
