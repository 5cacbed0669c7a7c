# Each target sets itself up in .venv. Only Python 3.11 or later is needed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PLAIN := $(VENV)-plain
READERS := arff detection_limits fuzz genes groups joining limits panels rows tables workbooks

.PHONY: demo test test-firefox test-plain lint docs samples benchmarks

demo: $(VENV)/has-base
	$(BIN)/handful demo

test: $(VENV)/has-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

# What differs most between browsers. Any test of the report runs in Firefox with this setting.
test-firefox: $(VENV)/has-dev
	HANDFUL_BROWSER=firefox $(BIN)/pytest -q tests/report/test_page.py tests/report/test_calculator.py -k 'going_back or reset or print or phone'

# Without extras, pip gives a newer pandas than the one that anndata allows.
test-plain: $(PLAIN)/has-pytest
	$(PLAIN)/bin/pytest -q $(READERS:%=tests/io/test_%.py)

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes the manual to site/. A broken link fails it.
docs: $(VENV)/has-dev
	$(BIN)/mkdocs build

# Rewrites the manual's samples of output.
samples: $(VENV)/has-dev $(VENV)/has-benchmarks
	PATH="$(abspath $(BIN)):$$PATH" PYTHONPATH=tests:benchmarks python -m docs.samples $(if $(DATA),--data '$(DATA)')

benchmarks: $(VENV)/has-benchmarks
	$(BIN)/python benchmarks/all.py $(if $(DATA),--data '$(DATA)')

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(PLAIN)/has-pytest: pyproject.toml
	$(PYTHON) -m venv $(PLAIN)
	$(PLAIN)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile -e . pytest hypothesis
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.$(if $(filter base,$*),,[$*])'
	touch $@
