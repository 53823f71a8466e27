PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test

run: .venv/run-installed
	$(BIN)/chatbot serve

test: .venv/test-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/test-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev,postgres]'
	touch $@ .venv/run-installed
