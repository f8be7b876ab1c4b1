ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
# To take torch from another index, such as PyTorch's CPU builds, name it here or in the environment.
TORCH_INDEX ?=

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
	$(BIN)/jupyter lab --ServerApp.root_dir=. notebooks/findings.ipynb

benchmarks: .venv/installed-all
	$(BIN)/python -m benchmarks

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv
	$(if $(TORCH_INDEX),$(BIN)/pip install --quiet --index-url $(TORCH_INDEX) torch torchvision)

.venv/installed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-all: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable ".[dask,dev,peers,suite,text]"
	touch $@ .venv/installed
