PYTHON ?= python3
VECTORS ?= tests/data/vectors
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: test lint conformance

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest

conformance: $(INSTALLED)
	VECTORS='$(abspath $(VECTORS))' $(BIN)/pytest tests/conformance

differential: $(INSTALLED)
	$(BIN)/python -m tools.differential --cases 2000 --seed 1 --minors 31,34

typetable:
	mkdir -p build
	go run -C tools/typetable . > build/gotypes.tsv
	mv build/gotypes.tsv kubectl_rollsafe/kube/gotypes.tsv
