PYTHON ?= python3
BIN := .venv/bin

.PHONY: run setup test test-full lint bench lock

run: setup
	$(BIN)/terrashelf up --demo

setup: .venv/.base

test: .venv/.dev
	$(BIN)/python -m tests.tools
	$(BIN)/pytest -n 2 -m "not full"

test-full: .venv/.dev
	$(BIN)/python -m tests.tools --full
	$(BIN)/pytest -n 2 -m full
	$(BIN)/python -m tests.on_services -n 2 -m "not full"

lint: export TERRASHELF_HOME := $(CURDIR)/.tools/lint-home
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/djlint templates --lint
	$(BIN)/python manage.py makemigrations --check --dry-run

bench: .venv/.dev
	$(BIN)/python -m tests.tools
	$(BIN)/python -m benchmarks.order_time
	$(BIN)/python -m benchmarks.recovery
	$(BIN)/python -m benchmarks.chaos

# Needs uv. Run it after changing the dependencies in pyproject.toml.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --extra dev -o requirements/dev.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml -c requirements/dev.txt -o requirements/base.txt

.venv/.base: pyproject.toml requirements/base.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Terrashelf needs Python 3.11 or later. Name one like this: make run PYTHON=python3.12")'
	@echo "Installing Terrashelf into .venv ..."
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps -r requirements/base.txt -e .
	@touch $@

.venv/.dev: .venv/.base requirements/dev.txt
	@echo "Installing the development tools ..."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps -r requirements/dev.txt
	@touch $@
