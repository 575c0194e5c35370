PYTHON ?= python3
ENGINE ?= docker
IMAGE ?= respread:0.1.0
BASE_IMAGE ?= python:3.13-slim
TARGET ?= plain
MORE_AGENTS ?=
MAIN_SCENARIOS := rebalance/test_must_*.py failover/test_failover.py manifests/test_account.py api
NODES ?= 1000
BIN := .venv/bin
READY := .venv/ready
E2E := $(BIN)/pytest -n 4 --dist worksteal
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo sandbox test test-oldest test-timers test-vms chaos soak lab lab-test lab-test-watchdog image image-check bench bench-failover bench-steering bench-load bench-repair bench-maintenance unit unit-lowest lint crds picture lock

demo: $(READY)
	$(BIN)/respread demo

sandbox: $(READY)
	$(BIN)/respread sandbox

test: $(READY)
	$(E2E)

test-oldest: $(READY)
	$(E2E) --kubernetes 1.30 $(addprefix tests/e2e/,$(MAIN_SCENARIOS))

# These mostly wait, so each file gets a worker and a control plane of its own.
test-timers: $(READY)
	$(BIN)/pytest -n 9 --dist loadfile -m default_timers tests/e2e/default_timers

test-vms: $(READY)
	$(E2E) -m "" tests/e2e/vms $(if $(VIRT_CONTROLLER),--virt-controller $(VIRT_CONTROLLER))

chaos: $(READY)
	$(E2E) -m chaos

soak: $(READY)
	$(BIN)/pytest -s -m soak tests/e2e/default_timers/test_soak.py $(SOAK_FLAGS)

# These three need root.
lab: $(READY)
	$(BIN)/python -m lab $(BIN)/python -m lab.shell

lab-test: $(READY)
	$(BIN)/python -m lab $(BIN)/pytest -v -m lab tests/lab/test_[0-9]*.py $(LAB_FLAGS)

lab-test-watchdog: $(READY)
	$(BIN)/python -m lab $(BIN)/pytest -v -m lab tests/lab/test_watchdog.py $(LAB_FLAGS)

image:
	$(ENGINE) build --build-arg BASE_IMAGE=$(BASE_IMAGE) --build-arg MORE_AGENTS="$(MORE_AGENTS)" --target $(TARGET) -t $(IMAGE) .

# Builds with buildah, which needs no daemon, and runs the result against the sandbox.
image-check: ENGINE := buildah
image-check: image $(READY)
	$(BIN)/pytest -m image --image $(IMAGE) --image-target $(TARGET)

bench: $(READY)
	$(BIN)/python -m tests.benchmarks.report --nodes $(NODES) $(if $(DESCHEDULER),--descheduler $(DESCHEDULER)) $(BENCH_FLAGS)

bench-failover: $(READY)
	$(BIN)/python -m tests.benchmarks.failover $(if $(MEDIK8S),--medik8s $(MEDIK8S)) $(BENCH_FLAGS)

bench-steering: $(READY)
	$(BIN)/python -m tests.benchmarks.steering $(BENCH_FLAGS)

bench-load: $(READY)
	$(BIN)/python -m tests.benchmarks.load $(if $(DESCHEDULER),--descheduler $(DESCHEDULER)) $(BENCH_FLAGS)

bench-repair: $(READY)
	$(BIN)/python -m tests.benchmarks.repair $(if $(DESCHEDULER),--descheduler $(DESCHEDULER))

bench-maintenance: $(READY)
	$(BIN)/python -m tests.benchmarks.maintenance --nodes $(NODES)

unit: $(READY)
	$(BIN)/pytest -q tests/unit

# The unit tests, on the lowest versions that pyproject.toml allows. The seeded models are left out.
unit-lowest: .venv-lowest/ready
	.venv-lowest/bin/pytest -q tests/unit --ignore-glob "*/test_model.py" --ignore-glob "*_properties.py"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

crds: $(READY)
	$(BIN)/python tools/generate.py

picture: $(READY)
	$(BIN)/python tools/draw_repair.py

LOCK := $(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate

lock: $(READY)
	$(BIN)/pip install -q uv
	$(LOCK) pyproject.toml -o requirements/runtime.txt
	$(LOCK) pyproject.toml --extra sandbox --group dev -c requirements/runtime.txt -o requirements/dev.txt
	$(LOCK) pyproject.toml --extra sandbox --group test --resolution lowest-direct -o requirements/lowest.txt

$(READY): requirements/dev.txt
.venv-lowest/ready: requirements/lowest.txt

$(READY) .venv-lowest/ready: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Respread needs Python 3.11 or newer; try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q --disable-pip-version-check -r $(filter %.txt,$^)
	$(@D)/bin/pip install -q --disable-pip-version-check --no-deps -e .
	touch $@
