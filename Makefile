PYTHON ?= $(if $(shell command -v python3.14),python3.14,python3)
BIN := .venv/bin

.PHONY: demo studio test test-spark test-wheel lint bench

demo: .venv/has-test
	$(BIN)/ladle run recipes/concatenate/concatenate.recipe --workspace recipes/concatenate/.ladle
	$(BIN)/ladle show --workspace recipes/concatenate/.ladle

studio: .venv/has-studio
	$(BIN)/ladle studio recipes/customer_merge/customer_merge.recipe --workspace recipes/customer_merge/.ladle

test: .venv/has-test
	$(BIN)/pytest -q -n auto -m "not spark"

test-spark: .venv/has-dev
	$(BIN)/pytest -q -m spark

# Installs the package, without extras, into an environment of its own, and runs a recipe outside the checkout.
test-wheel:
	directory=$$(mktemp -d) && trap 'rm -rf "$$directory"' EXIT && $(PYTHON) -m venv "$$directory/venv" && \
	"$$directory/venv/bin/pip" install --quiet --disable-pip-version-check . && \
	cp -r recipes/concatenate "$$directory" && cd "$$directory/concatenate" && \
	../venv/bin/ladle run concatenate.recipe && ../venv/bin/ladle report --out report.html

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-dev
	$(BIN)/python -m benchmarks $(SUITES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.PRECIOUS: .venv/has-%
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	$(BIN)/python -m compileall -q interpreter grammar
	touch $@
