PYTHON ?= python3
BIN := .venv/bin

export ROS_AUTOMATIC_DISCOVERY_RANGE ?= LOCALHOST
ifdef ROS_DISTRO
# With ROS sourced there are no wheels to put our message libraries on the path.
export LD_LIBRARY_PATH := $(CURDIR)/.venv/lib$(if $(LD_LIBRARY_PATH),:$(LD_LIBRARY_PATH))
endif

.PHONY: run test check docs bench validation pictures setup deps schema api lock python

run: setup
	@exec $(BIN)/vdsim-ros up --or-headless view:=true $(ARGS)

# Three workers on two cores, because live tests spend much of their time waiting.
test: setup
	$(BIN)/pytest --numprocesses=3 --dist=loadgroup $(ARGS)

check: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

bench: setup
	PYTHONPATH=.$(if $(PYTHONPATH),:$(PYTHONPATH)) $(BIN)/python bench/main.py $(ARGS)

validation: setup
	$(BIN)/python -m validation docs

pictures: setup
	$(BIN)/python tools/take_pictures.py docs/pictures $(ARGS)

schema: setup
	$(BIN)/python tools/make_reference.py

api: setup
	$(BIN)/python tools/make_api_reference.py

setup deps: python
	@$(PYTHON) tools/make_env.py $@

python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null || { \
	  echo "Set-up needs Python 3.10 or newer, and '$(PYTHON)' is missing or older." \
	    "Install it, or name another: make PYTHON=python3.12" >&2; exit 1; }

# Renews the pinned versions. Needs uv.
COMPILE := uv pip compile --quiet --upgrade --no-header --no-annotate --python-version=3.10
lock:
	$(COMPILE) --universal requirements/dev.in -o requirements/dev.txt
	for distro in jazzy kilted; do \
	  $(PYTHON) tools/ros_route.py $$distro | $(COMPILE) - -o requirements/ros-$$distro.txt \
	    --python-platform=x86_64-manylinux_2_28 -c requirements/dev.txt \
	    $$(sed 's/==.*//; s/^/--no-emit-package=/' requirements/dev.txt) || exit; \
	done
