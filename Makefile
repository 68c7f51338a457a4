PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# Small tensors gain nothing from threads, so the cores go to two test processes.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal
# Compiling every installed module would take minutes, so Python keeps each as it first imports it.
PIP := $(BIN)/python -m pip install --quiet --no-compile
unexport PYTHONDONTWRITEBYTECODE
# What most commands import, besides torch. These are compiled while the doctor runs.
COMMON := h5netcdf, matplotlib.backends.backend_pdf, scipy.stats, sklearn.ensemble, xarray, cogrel.reports.api

# glibc would otherwise hand each freed tensor back to the system, and fault the next one in page by page.
demo test test-slow: export MALLOC_MMAP_THRESHOLD_ := 33554432
demo test test-slow: export MALLOC_TRIM_THRESHOLD_ := 536870912

.PHONY: install demo docs test test-slow test-slurm lint bench

install: $(READY)

$(READY): setup.cfg pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "cogrel needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(PIP) --upgrade pip
	$(PIP) --editable '.[dev,docs,3d,hf,slurm,tensorboard,vlm]'
	sh tools/install-cairo.sh $(BIN)/python
	$(BIN)/python -c 'import $(COMMON)' & $(BIN)/cogrel doctor && wait $$!
	touch $@

demo: $(READY)
	$(BIN)/cogrel evaluate --model ocra-small --model ocrabs-small --model object-files --task mts --workers 2 --out demo
	$(BIN)/cogrel report demo

docs: $(READY)
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build
	@echo "Open site/index.html. To search it with no network, run $(BIN)/mkdocs serve."

test: $(READY)
	$(PYTEST)

test-slow: $(READY)
	$(PYTEST) -m slow

# Starts a one-node Slurm on loopback, and so needs root.
test-slurm: $(READY)
	OMP_NUM_THREADS=1 tools/with-slurm.sh $(BIN)/python -m pytest -m slurm tests/studies/execution/test_slurm.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python benchmarks/generation.py
	$(BIN)/python benchmarks/startup.py
	$(BIN)/python benchmarks/limits.py
	$(BIN)/python benchmarks/results.py
	$(BIN)/python benchmarks/reopening.py
	$(BIN)/python benchmarks/models.py
	$(BIN)/python benchmarks/feed.py
	$(BIN)/python benchmarks/stats.py
	$(BIN)/python benchmarks/tables.py
	$(BIN)/python benchmarks/audit.py
	$(BIN)/python benchmarks/controls.py
