# Every target installs what it needs into the checkout: Python packages in .venv, the rest in .tools.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
CONDA := $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))
export PATH := $(PATH):$(CURDIR)/.tools/micropython/bin

.PHONY: demo test lint bench models papers constraints micropython

demo: .venv/plain.done
	$(BIN)/insulscope demo

test: .venv/dev.done micropython
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/dev.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev.done micropython .tools/minirocket/done
	$(BIN)/python -m benchmarks $(TOPICS)

models: .venv/host.done
	$(BIN)/python -m insulscope_host.demo_models

papers: .venv/host.done
	$(BIN)/python -m insulscope_host.papers $(OPTIONS)

# Keeps each pin that still fits, for every platform and Python that we support.
constraints: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate \
		--no-header --output-file constraints.txt pyproject.toml

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/plain.done: EXTRAS :=
.venv/host.done: EXTRAS := [host]
.venv/dev.done: EXTRAS := [dev]
.venv/%.done: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing insulscope$(EXTRAS) into .venv"
	@$(INSTALL) '.$(EXTRAS)'
	@touch $@

micropython:
	@command -v micropython >/dev/null \
	|| $(or $(CONDA),false) create --quiet --yes --prefix "$(CURDIR)/.tools/micropython" \
		--override-channels --channel conda-forge micropython \
	|| echo "No micropython on PATH and none from conda-forge: its tests will be skipped (in CI they fail)."

# aeon needs an older numpy than ours, so MiniRocket has an environment of its own.
.tools/minirocket/done:
	$(PYTHON) -m venv .tools/minirocket
	.tools/minirocket/bin/python -m pip install --quiet aeon==1.6.0
	@touch $@
