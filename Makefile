PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo demo-sorting test lint conformance benchmarks fuzz

# Compile the configurator example.
demo: $(VENV)/.base
	$(BIN)/kbc compile kb/kbc_examples/configurator

# Draw synthetic notes, train the recognizer on them, and sort a batch.
demo-sorting: $(VENV)/.recognizer
	$(BIN)/kbc recognizer demo build/sorting

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/.benchmarks
	$(BIN)/python benchmarks/run.py

# Compare the exports with Drools and PostgreSQL, both started on loopback.
conformance: $(VENV)/.dev
	$(BIN)/pytest -q conformance

# A minute on each parser.
fuzz: $(VENV)/.fuzz
	for target in cells rules yaml rules_json resigned_rules_json dmn; do $(BIN)/python -m fuzz.run $$target || exit; done

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(PIP) --editable .
	touch $@

# .venv/.dev stands for the extra `dev`, and so on.
$(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable ".[$*]"
	touch $@
