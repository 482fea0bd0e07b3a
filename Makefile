PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet -c constraints.txt

.PHONY: demo test lint docs bench

demo: .venv/installed
	$(BIN)/python train.py six --minutes 1

test: .venv/installed
	$(BIN)/python -m pytest -n 2 --dist loadfile --max-worker-restart 0

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/sphinx-build -W --fresh-env --quiet docs docs/_build

bench: .venv/installed
	$(INSTALL) --group bench
	$(BIN)/python benchmarks/speed.py

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 15) else \
	"cardzoo needs Python 3.11 to 3.14, not %d.%d. Name another, as in: make PYTHON=python3.14" % sys.version_info[:2])'
	$(PYTHON) -m venv .venv
	$(INSTALL) --upgrade "pip>=25.1"
	$(INSTALL) -e ".[chat,cluster,openspiel,play,train]" --group trainers --group test --group lint --group docs
	touch $@
