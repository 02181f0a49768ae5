# Each target builds the virtual environment that it needs. `make PYTHON=python3.15 …` picks the
# interpreter, and ARGS goes to the command: `make demo ARGS="--port 9000"`.
PYTHON ?= python3

.PHONY: demo test test-fast soak lint bench quality up down constraints

define new_venv
@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15))' || { \
	echo "foldin needs Python 3.15 or newer, and $(PYTHON) is older or missing." >&2; \
	echo "Name another: make PYTHON=python3.15 $(MAKECMDGOALS)" >&2; exit 1; }
$(PYTHON) -m venv --clear $(1)
endef

demo: .venv/installed
	.venv/bin/foldin demo $(ARGS)

test: .venv/installed
	.venv/bin/pytest --numprocesses 2 --dist loadfile $(ARGS)

# The maths, the stores and the files, less the tests that wait for processes or train much.
SLOW = kernel_cache failover replication topologies model partitioned components one_user
test-fast: .venv/installed
	.venv/bin/pytest --numprocesses 2 --dist loadfile tests/core tests/io tests/trainer \
		--ignore tests/trainer/spark --ignore tests/trainer/evaluate -k 'not processes' \
		$(SLOW:%=--ignore-glob '*/test_%.py') $(ARGS)

soak: .venv/installed
	.venv/bin/pytest -m soak $(ARGS)

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: .venv-bench/installed
	.venv-bench/bin/python -m benchmarks $(ARGS)

# DATA is a folder of public data sets; the command says where to get any that it lacks.
quality: .venv-bench/installed
	.venv-bench/bin/python -m benchmarks.quality "$(DATA)" $(ARGS)

up:
	@grep -qs '^FOLDIN_API_KEY=.' .env || { \
		touch .env && chmod 600 .env && \
		printf '\nFOLDIN_API_KEY=%s\n' "$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')" >> .env; }
	docker compose up --build --detach --wait
	@echo "foldin is up. Its API key is in .env."

down:
	docker compose down

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(call new_venv,.venv)
	.venv/bin/pip install --quiet --editable '.[dev,spark]'
	.venv/bin/pip freeze --exclude-editable > constraints.txt
	@touch .venv/installed

.venv/installed: EXTRA = dev,spark
# The peers need a C++ compiler, so they stay out of the everyday environment.
.venv-bench/installed: EXTRA = bench,spark
# implicit is measured on the CPU, and its GPU build would download more.
.venv-bench/installed: export IMPLICIT_DISABLE_CUDA = 1
.venv/installed .venv-bench/installed: pyproject.toml constraints.txt
	$(call new_venv,$(@D))
	$(@D)/bin/pip install --quiet --constraint constraints.txt --editable '.[$(EXTRA)]'
	@touch $@
