PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEBIAN_DATA := /usr/share/datasets/fashion-mnist
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: install data fashion test lint speed

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile -c constraints.txt -e '.[torch,dask,dev]'
	touch $@

# Without apt-get, or if it fails, the run downloads the official files.
data:
	@if [ ! -d $(DEBIAN_DATA) ] && command -v apt-get >/dev/null; then \
		$(SUDO) apt-get update -qq; \
		$(SUDO) apt-get install -y -qq dataset-fashion-mnist || echo "Could not install dataset-fashion-mnist." >&2; \
	fi

fashion: install data
	$(BIN)/python -m bench run --suite fashion

# The install compiles nothing, so the tests may write bytecode. Without it, each process that they
# start would compile pandas and scikit-learn again.
test: install data
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n auto

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# DATA_DIR holds the UCI tables as NAME.csv. Without it they come from OpenML.
speed: install
	$(BIN)/python benchmarks/speed.py $(if $(DATA_DIR),--data-dir $(DATA_DIR)) $(ONLY)
