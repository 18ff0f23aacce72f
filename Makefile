PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEBIAN_DATA := /usr/share/datasets/fashion-mnist
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
NO_TORCH := PyTorch could not be installed, as on an Intel Mac, so a perceptron (mlp) stands in for \
	the CNN, and the tests that need PyTorch skip. To try again: make -B install

# On Linux, PyTorch's usual build needs CUDA's libraries. TORCH_INDEX names an index of another build.
TORCH_FROM := $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX))
TORCH_SIZE := $(if $(TORCH_INDEX),from $(TORCH_INDEX),as pip finds it. On Linux that is usually the \
	CUDA build, with several GB of libraries. For the small CPU build, stop now and see TORCH_INDEX \
	in README.md)

.PHONY: install data fashion test quick lint docs speed validity published

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@echo "Installing the libraries of constraints.txt into .venv."
	$(BIN)/python -m pip install --quiet --no-compile -c constraints.txt -e '.[dask,dev]'
	@echo "Installing PyTorch $(TORCH_SIZE)."
	@$(BIN)/python -m pip install --no-compile -c constraints.txt --only-binary torch $(TORCH_FROM) torch \
		|| echo "$(NO_TORCH)" >&2
	@# On all cores, unlike pip. Some libraries ship files for later Pythons, which do not compile.
	@$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests/' .venv bench datasets methods reports || true
	touch $@

# Without apt-get, or if it fails, the run downloads the official files.
data:
	@if [ ! -d $(DEBIAN_DATA) ] && command -v apt-get >/dev/null; then \
		echo "Installing Debian's dataset-fashion-mnist, which is 30 MB."; \
		$(SUDO) apt-get update -qq; \
		$(SUDO) apt-get install -y -qq dataset-fashion-mnist || echo "Could not install dataset-fashion-mnist." >&2; \
	fi

fashion: install data
	$(BIN)/python -m bench run --suite fashion

test: install data
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto

quick: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto -m "not slow"

# A warning, such as that of a broken link, is an error.
docs: install
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/site
	@echo "Open build/site/docs/index.html."

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# DATA_DIR holds the files of the suites uci, tables and outputs. Without it they are downloaded.
speed: install
	$(BIN)/python -m benchmarks.speed $(if $(DATA_DIR),--data-dir $(DATA_DIR)) $(ONLY)

validity: install
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.validity $(ONLY)

published: install
	$(BIN)/python -m benchmarks.publish $(if $(DATA_DIR),--data-dir $(DATA_DIR)) $(ONLY)
