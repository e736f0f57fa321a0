PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all lint bench

demo: .venv/.installed
	$(BIN)/watchd demo

test: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist worksteal -rs -m 'not slow'

test-all: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist worksteal -rs

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.installed
