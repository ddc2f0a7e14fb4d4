PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint lowest

demo: .venv/.plain
	$(BIN)/bitprint demo

# A file's tests share a process, and so their fixtures.
test: .venv/.dev
	$(BIN)/python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Python 3.11, the lowest that is supported.
lowest:
	PYTHON=$(PYTHON) .ci/lowest

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.plain: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@ .venv/.plain
