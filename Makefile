PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick lint bench bench-scale bench-statistics performance docs screenshot promises traces

demo: .venv/app
	$(BIN)/rejudge demo

test: .venv/dev
	$(BIN)/pytest -n 2

quick: .venv/dev
	$(BIN)/pytest -n 2 -m 'not slow'

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.dev $(BIN)/lint-imports

bench: .venv/dev .venv/peers/installed
	$(BIN)/python -m tests.bench speed

bench-scale: .venv/dev
	$(BIN)/python -m tests.bench scale

bench-statistics: .venv/dev
	$(BIN)/python -m tests.bench statistics

performance: .venv/dev
	$(BIN)/python -m tests.bench.publish

docs: .venv/dev
	$(BIN)/python -m tests.generated_docs

promises: .venv/dev
	$(BIN)/python -m tests.promises.surface

screenshot: .venv/dev
	$(BIN)/python -m tests.screenshot

traces: .venv/dev .venv/tracers/installed
	.venv/tracers/bin/python tests/sdks/write_traces.py tests/cases/traces/sdks
	$(BIN)/pytest tests/engine/formats/test_traces.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "rejudge needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/app: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ .venv/app

# The tools that rejudge is compared with. They bring pandas, which would slow our own baselines, so they live apart.
.venv/peers/installed: | $(BIN)/python
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet alpaca-eval==0.6.6 'setuptools<81'
	@touch $@

# The SDKs that write the traces in tests/cases/traces/sdks.
.venv/tracers/installed: tests/sdks/requirements.txt | $(BIN)/python
	$(PYTHON) -m venv .venv/tracers
	.venv/tracers/bin/python -m pip install --quiet -r $<
	@touch $@
