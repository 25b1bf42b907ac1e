PYTHON ?= python3
VECTORS ?= tests/data/vectors
# Where the archives of `make dist` will be published. The default can never resolve.
RELEASE_URL ?= https://rollsafe.invalid/releases
ARCHITECTURES ?= amd64 arm64

BIN := .venv/bin
RUNTIME := .venv/installed-runtime
DIST := .venv/installed-dist
DEV := .venv/installed-dev

.PHONY: test quick test-node lint demo docs bench dist image conformance differential patchcheck typetable clean

test: lint
	$(BIN)/python -m tests.support.tools
	@# Most tests wait for a control plane, so there are more processes than cores.
	$(BIN)/pytest --numprocesses 4 --dist worksteal

quick: $(DEV)
	$(BIN)/pytest -m 'not slow' --numprocesses auto --dist worksteal --quiet

# Needs root, and cgroup v1.
test-node: $(DEV)
	$(BIN)/pytest tests/node

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(RUNTIME)
	@PATH="$(CURDIR)/$(BIN):$$PATH" examples/demo.sh

# Writes the present output of the manual's commands into its pages.
docs: $(DEV)
	$(BIN)/python -m tests.docs.transcripts

bench: $(DEV)
	$(BIN)/python -m tests.bench

dist: $(DIST)
	$(BIN)/python -m tools.release --url '$(RELEASE_URL)'

# Needs mmdebstrap.
image: $(DIST)
	$(BIN)/python -m tools.release.image $(ARCHITECTURES)

conformance: $(DEV)
	VECTORS='$(abspath $(VECTORS))' $(BIN)/pytest tests/conformance

differential: $(DEV)
	$(BIN)/python -m tests.differential --cases 2000 --seed 11 --minors 31,34

# These two need Go.
patchcheck: $(DEV)
	$(BIN)/python -m tools.patchcheck --cases 5000 --first-seed 10000

typetable:
	mkdir -p build
	go run -C tools/typetable . > build/gotypes.tsv
	mv build/gotypes.tsv kubectl_rollsafe/kube/gotypes.tsv

clean:
	rm -rf .venv build dist .*_cache examples/walkthrough/images.tar
	find . -name __pycache__ -prune -exec rm -rf {} +

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("Python 3.11 or later is needed; name one with PYTHON=")'
	$(PYTHON) -m venv .venv

$(DIST): EXTRAS := [dist]
$(DEV): EXTRAS := [dev]
$(RUNTIME) $(DIST) $(DEV): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.$(EXTRAS)'
	@touch $@
