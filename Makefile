PYTHON ?= python3
BIN := .venv/bin

.PHONY: book test lab benchmarks

book: .venv/installed
	$(BIN)/tlcore book

test: .venv/installed-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses auto

lab: .venv/installed
	$(BIN)/pip install --quiet --editable ".[lab]"
	$(BIN)/jupyter lab notebooks/findings.ipynb

benchmarks: .venv/installed-all
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-all: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dask,dev,peers,suite,text]"
	touch $@ .venv/installed
