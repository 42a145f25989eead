# Needs Python 3.11 or later. Everything is installed into .venv at the versions in the lock file.
PYTHON ?= python3
VENV ?= .venv
STUDY ?= shakespeare
OUT ?= results
LOCK := envs/requirements.lock
LOWEST := $(VENV)/lowest
CORE_TESTS := tests/corpus tests/analysis tests/api tests/store \
	tests/samplers/test_golden_draws.py tests/sampling/test_options.py tests/study/test_plan.py \
	tests/report/test_compare.py tests/report/test_export.py tests/report/test_no_text.py

export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: study test test-slow test-lowest lint docs lock

study: $(VENV)/installed-mpich
	$(VENV)/bin/topicchains study "$(STUDY)" --out "$(OUT)"

# Two workers, as the SLURM tests mostly wait. A file stays on one, to build its fixtures once.
test: lint
	$(VENV)/bin/pytest -n 2 --dist loadfile $(PYTEST_ARGS)

test-slow: $(VENV)/installed-mpich+dev
	$(VENV)/bin/pytest -n 2 -m slow $(PYTEST_ARGS)

# Every direct dependency at its lower bound, with its own kernel cache.
test-lowest: $(VENV)/bin/uv
	$(VENV)/bin/uv venv --quiet --clear --python $(VENV)/bin/python $(LOWEST)
	$(VENV)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[mpich]"
	$(VENV)/bin/uv pip freeze --quiet --python $(LOWEST) --exclude-editable > $(LOWEST)/constraints.txt
	$(VENV)/bin/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/constraints.txt --editable ".[dev]"
	PATH="$(abspath $(LOWEST))/bin:$$PATH" TOPICCHAINS_CACHE="$(abspath $(LOWEST))-cache" \
		$(LOWEST)/bin/pytest $(CORE_TESTS) $(PYTEST_ARGS)

lint: $(VENV)/installed-mpich+dev
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache --no-logo

docs: $(VENV)/installed-mpich+dev
	$(VENV)/bin/python tests/docs/api_reference.py

lock: $(VENV)/bin/uv
	$(VENV)/bin/uv pip compile --quiet --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate pyproject.toml --output-file $(LOCK)

# installed-a+b stands for the package with its extras a and b.
comma := ,
$(VENV)/installed-%: pyproject.toml $(LOCK) | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --constraint $(LOCK) --editable ".[$(subst +,$(comma),$*)]"
	touch $@

$(VENV)/bin/uv: | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --constraint $(LOCK) uv

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=/path/to/python3")'
	$(PYTHON) -m venv $(VENV)
