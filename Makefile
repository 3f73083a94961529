# A sourced ROS dictates its own Python. Otherwise it is that of .python-version, where the machine has it.
ifndef ROS_DISTRO
PYTHON ?= $(or $(shell command -v python$(file < .python-version)),python3)
endif
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo test lint docs clean

demo: .venv/.installed
	$(BIN)/ghost-deblur demo

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/.installed
	$(BIN)/python scripts/settings_table.py > docs/settings.md

clean:
	rm -rf .venv demo build *.egg-info

# A sourced ROS brings its own rclpy and messages. Without one, they come from pip where wheels exist.
.venv/.installed: setup.py requirements.txt constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(INSTALL) --editable .
ifndef ROS_DISTRO
	$(INSTALL) --editable '.[ros]' || echo "ROS has no pip wheels for this machine; the demo runs without it."
endif
	touch $@

.venv/.developing: .venv/.installed $(wildcard test/messages/*.* test/messages/*/msg/*)
	$(INSTALL) --editable '.[dev,train,detector,quality]'
ifndef ROS_DISTRO
	if $(BIN)/python -c 'import rclpy'; then \
		$(INSTALL) --requirement test/messages/requirements.txt && sh test/messages/build.sh .venv; \
	fi
endif
	touch $@
