PYTHON ?= python3
BIN := .venv/bin
SITE ?= build/site
# pip picks the platform's own build of torch, so torch and CUDA stay out of the lock file.
TORCH := torch==2.13.0
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements.lock \
	--excludes requirements.excluded
# In the order of the files, which ends with the quick ones.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
APT := $(if $(filter 0,$(shell id -u)),,sudo) apt-get
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run demos test test-slow programs lint docs generated benchmark lock

run: .venv/.core
	@$(BIN)/studyline run elpac

demos: .venv/.dev
	for demo in $(basename $(notdir $(wildcard assets/*.py))); do \
		[ ! -f pipelines/$$demo.yaml ] || $(BIN)/studyline run $$demo || failed="$$failed $$demo"; \
	done; [ -z "$$failed" ] || { echo "These demos failed:$$failed"; exit 1; }

test: .venv/.dev
	$(PYTEST) -m "not slow"

test-slow: .venv/.dev programs
	$(PYTEST) -m slow

# The slow tests drive a browser and a database server. Elsewhere than on Debian, put both on the PATH yourself.
programs:
	command -v chromium && { command -v initdb || ls /usr/lib/postgresql/*/bin/initdb; } || \
		{ $(APT) update && $(APT) install --yes --no-install-recommends chromium postgresql; }

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . $(SITE)
	@echo "Open $(SITE)/README.html"

generated: .venv/.dev
	$(BIN)/python benchmarks/claims.py > docs/claims.md
	$(BIN)/python tests/public_surface.py
	$(BIN)/studyline settings > docs/settings.md
	$(BIN)/studyline schema

benchmark: .venv/.dev
	$(BIN)/python benchmarks/elpac.py
	$(BIN)/python benchmarks/neurodoc.py
	$(BIN)/python benchmarks/eegx.py
	$(BIN)/python benchmarks/notes.py
	$(BIN)/python benchmarks/chatqa.py
	$(BIN)/python benchmarks/eclipse.py
	$(BIN)/python benchmarks/ecg_delineation.py demo full commands $(if $(NEUROKIT_PYTHON),peer)
	$(BIN)/python benchmarks/ecg_reasoning.py
	$(BIN)/python benchmarks/edisco.py
	$(BIN)/python benchmarks/editors.py
	$(BIN)/python benchmarks/eat.py
	$(BIN)/python benchmarks/jacobians.py
	$(BIN)/python benchmarks/edma.py
	$(BIN)/python benchmarks/egeo.py
	$(BIN)/python benchmarks/echo2.py
	$(BIN)/python benchmarks/egca.py
	$(BIN)/python benchmarks/dasa.py
	$(BIN)/python benchmarks/eenas.py
	$(BIN)/python benchmarks/e0.py
	$(BIN)/python benchmarks/tokamak.py
	$(BIN)/python benchmarks/operation.py
	$(BIN)/python benchmarks/installs.py

lock: .venv/.torch
	echo "$(TORCH)" | $(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--constraint - --excludes requirements.excluded --quiet --no-header --no-annotate --output-file requirements.lock
	grep -Ev '^(torch==|triton==|nvidia-[^m]|cuda-)' requirements.lock > requirements.lock.new
	mv requirements.lock.new requirements.lock

.venv/.torch: Makefile
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Studyline needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv "$(TORCH)"
	touch $@

.venv/.core: .venv/.torch pyproject.toml requirements.lock
	$(INSTALL) --editable .
	touch $@

.venv/.dev: .venv/.core
	$(INSTALL) --editable ".[dev]"
	touch $@
