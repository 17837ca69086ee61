# `sam build` runs each in a copy of its layer.
# Lambda cannot write bytecode, so the layers ship it: hash-based, because SAM's zip resets timestamps.
# SAM passes on the caller's whole environment, where names such as PYTHON and MACHINE mean something else.
LAYER_PYTHON ?= python3.13
LAYER_MACHINE ?= aarch64
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
TARGET := $(ARTIFACTS_DIR)/python

INSTALL := $(LAYER_PYTHON) -m pip install --quiet --no-deps --no-compile --only-binary :all: --target "$(TARGET)" \
	--platform manylinux_2_28_$(LAYER_MACHINE) --platform manylinux2014_$(LAYER_MACHINE) --requirement
COMPILE := $(LAYER_PYTHON) -m compileall -q -f -j 0 --invalidation-mode unchecked-hash -s "$(ARTIFACTS_DIR)" -p /opt "$(TARGET)"

build-CoreLayer:
	$(INSTALL) requirements.txt
	$(LAYER_PYTHON) "$(HERE)trim_botocore.py" "$(TARGET)"
	cp -R sojourn "$(TARGET)"
	find "$(TARGET)" -name __pycache__ -prune -exec rm -r {} +
	$(COMPILE)

build-ModelsLayer:
	$(INSTALL) requirements.txt
	$(COMPILE)
