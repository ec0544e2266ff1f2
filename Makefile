PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
RECOMPUTE ?= nothing
BUDGET ?= book
DEVICE ?= auto

# papermill and nbval find their kernel on the PATH.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
INSTALLED := .venv/installed

.PHONY: book test pytest test-slow test-installs lint smoke smoke-sample benchmarks notebooks pages lab install

book: $(INSTALLED)
	.venv/bin/fsl book --recompute $(RECOMPUTE) --budget $(BUDGET) --device $(DEVICE)

test: lint pytest

# A file's tests, and so a notebook's cells, stay in one process.
pytest: $(INSTALLED)
	OMP_NUM_THREADS=1 .venv/bin/pytest --nbval -n auto --maxprocesses 4 --dist loadfile

# The remaining checks of the records, and other long tests. Most need the benchmark data.
test-slow: $(INSTALLED)
	.venv/bin/pytest -m slow

# Installs from a wheel, a git URL and environment.yml. Needs micromamba, mamba or conda.
test-installs: $(INSTALLED)
	.venv/bin/pytest -m installs tests/test_installs.py

# Rewrites book/speed. Needs the benchmark data, and one to two hours.
benchmarks: $(INSTALLED)
	.venv/bin/pip install --quiet -c constraints.txt -e ".[benchmarks]"
	.venv/bin/python -m benchmarks

lint: $(INSTALLED)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# Every chapter, trained from scratch for a few steps. Needs the benchmark data.
smoke: $(INSTALLED)
	FSL_RUNS="$(CURDIR)/_build/smoke/runs" .venv/bin/fsl book _build/smoke --recompute training --budget smoke

# The same for one chapter of each model, in a fifth of the time.
smoke-sample: $(INSTALLED)
	mkdir -p _build/smoke
	for chapter in induction_networks generation; do \
		FSL_RUNS="$(CURDIR)/_build/smoke/runs" .venv/bin/papermill notebooks/$$chapter.ipynb _build/smoke/$$chapter.ipynb \
			--no-progress-bar -p recompute training -p budget smoke || exit 1; \
	done

# Store fresh outputs in the committed notebooks.
notebooks: $(INSTALLED)
	.venv/bin/fsl book --update

# Fill in book/*.md from book/templates, the records and the chapters.
pages: $(INSTALLED)
	.venv/bin/python book/_ext/fsl_pages.py

# From the top of the clone, so that the chapters' links to the manual open.
lab: $(INSTALLED)
	.venv/bin/pip install --quiet -c constraints.txt -e ".[lab]"
	.venv/bin/jupyter lab --LabApp.default_url=/lab/tree/notebooks

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -d .venv/lib/python$$(cat .python-version) -a -x .venv/bin/pip || $(PYTHON) -m venv --clear .venv
	.venv/bin/pip install --quiet --no-compile -c constraints.txt -e ".[book,test]"
	touch $@
