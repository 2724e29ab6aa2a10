# Every target installs what it needs into the checkout: Python packages in .venv, the rest in .tools.
PYTHON ?= python3
PYTHON_3_11 ?= python3.11
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
CONDA := $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))
export PATH := $(PATH):$(CURDIR)/.tools/micropython/bin

.PHONY: demo test test-arm lint bench models papers flash rollback pull constraints micropython

# These are users' text. They reach the command as they were typed, each as one option's value.
USER_TEXT := PI SSH_OPTIONS DRY_RUN MODELS CONFIG ROUTE PORT UF2 DATA
$(foreach name,$(USER_TEXT),$(eval override $(name) := $$(value $(name))))
export $(USER_TEXT)
option = $${$(1):+"--$(2)=$$$(1)"}
PROBES = $(call option,PI,pi) $(call option,SSH_OPTIONS,ssh-options) \
	$(if $(filter-out 0 no false,$(DRY_RUN)),--dry-run)
export INSULSCOPE_CACHE ?= $(CURDIR)/.tools/cache

demo: .venv/plain.done
	$(BIN)/insulscope demo

test: .venv/dev.done micropython
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-arm: .venv/flash.done
	@$(BIN)/python -m tests.host.deploy.arm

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

flash: .venv/flash.done
	@$(BIN)/insulscope flash $(PROBES) $(call option,MODELS,models) $(call option,CONFIG,config) \
		$(call option,ROUTE,route) $(call option,PORT,port) $(call option,UF2,uf2)

rollback: .venv/flash.done
	@$(BIN)/insulscope rollback $(PROBES)

pull: .venv/flash.done
	@$(BIN)/insulscope pull $(PROBES) $(call option,DATA,data)

# Keeps each pin that still fits, for every platform and Python that we support. uv overlooks a
# package's highest Python, and pip does not: backports-strenum must stay below 1.3.
constraints: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate \
		--no-header --output-file constraints.txt pyproject.toml

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/plain.done: EXTRAS :=
.venv/flash.done: EXTRAS := [flash]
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

# tflite-runtime, which older Pis have, ends at Python 3.11 and numpy 1.
.tools/tflite-runtime/done: Makefile
	$(PYTHON_3_11) -m venv .tools/tflite-runtime
	.tools/tflite-runtime/bin/python -m pip install --quiet 'numpy<2' msgspec tflite-runtime==2.14.0
	@touch $@
