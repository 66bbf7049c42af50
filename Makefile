BIN := .venv/bin

.PHONY: demo test test-all lint install generate benchmarks databricks-wheel

demo: install
	$(BIN)/citescope demo

test: install
	$(BIN)/pytest -m "not slow"

# Also starts a Spark cluster and an S3 server, installs the wheel, and runs on Python 3.12 with Spark 4.0.
test-all: test
	$(BIN)/pytest -m "slow"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

generate: install
	$(BIN)/python scripts/generate.py

benchmarks: install
	$(BIN)/python -m benchmarks

databricks-wheel: install
	$(BIN)/python scripts/build_databricks_wheel.py dist/databricks

install: .venv/installed
	@sh scripts/ensure_java.sh

# PySpark is published only as a source archive, which holds Python files and jars and compiles nothing.
.venv/installed: pyproject.toml constraints.txt .python-version
	@PYTHON="$(PYTHON)" sh scripts/create_venv.sh
	$(BIN)/python -m pip install --quiet --only-binary :all: --no-binary pyspark --constraint constraints.txt --editable '.[dev]'
	@touch $@
