PYTHON ?= python3
BIN := .venv/bin
FOLDERS := core engine scorers probes solvers tasks harness
READY := .venv/ready

.PHONY: demo test pytest browser llama-server layout lint setup lock

demo: $(READY)
	$(BIN)/cotaudit run --model smollm2-135m --limit 4 --max-tokens 256 \
		--recorded benchmarks/data/corpus/development-thinking.jsonl -o runs/demo

test:
	$(MAKE) --no-print-directory --jobs 2 lint pytest

# The tests start many processes, which should not each compile the package. Files run in
# their own order: sorted by their number of tests, the slowest would come last.
pytest: $(READY) browser llama-server
	env -u PYTHONDONTWRITEBYTECODE OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
		$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

browser:
	sh .ci/chromium

llama-server: $(READY)
	sh .ci/llama-server

# mypy and import-linter find the folders under their installed names.
layout: $(READY)
	rm -rf .venv/layout && mkdir -p .venv/layout/cotaudit
	ln -s $(addprefix ../../../,$(FOLDERS) $(wildcard api/*.py)) .venv/layout/cotaudit

lint: layout
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.venv/layout $(BIN)/lint-imports

setup: $(READY)

# torch goes first and alone, so that a build of it that pip is pointed to is the one kept.
$(READY): pyproject.toml setup.py requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "cotaudit needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock torch
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

# Pins what .venv holds now.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock
