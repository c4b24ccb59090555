PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
VITEST := tests/drivers/node
PROTOS := $(wildcard proto/benchgate/v1/*.proto)
GENERATED := libs
PYTEST := $(BIN)/pytest --quiet --numprocesses auto --dist worksteal

# Debian puts nats-server in /usr/sbin, which is not on every user's PATH.
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$(PATH):/usr/sbin

.PHONY: install vitest demo test test-slow testable test-outside outside-tools bench lint generate check-generated kernels lock system-packages

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint requirements.lock --editable . --group dev
	touch $@

$(VITEST)/node_modules/.package-lock.json: $(VITEST)/package-lock.json | system-packages
	cd $(VITEST) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

vitest: $(VITEST)/node_modules/.package-lock.json

demo: install
	$(BIN)/benchgate demo

test: testable
	$(PYTEST) -m "not slow and not outside"

test-slow: testable
	$(PYTEST) -m slow

# Tests start hundreds of processes, which would each compile the sources where Python may write no bytecode.
testable: install system-packages vitest
	$(BIN)/python -m compileall -q libs services runner cli

# The tests against other projects' programs.
test-outside: install system-packages outside-tools
	$(BIN)/pytest --quiet -m outside

outside-tools:
	.ci/install-system-packages etcd:etcd-server rsync shellcheck
	.ci/install-conda-programs kube-apiserver:kubernetes-server=1.34 grpcurl actionlint
	cd tests/ci/gitlab_ci_local && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

bench: install
	$(BIN)/python -m benchmarks.speed

system-packages:
	.ci/install-system-packages nats-server chromium kubectl:kubernetes-client go:golang node:nodejs npm
	.ci/install-system-packages valgrind objdump:binutils
	.ci/install-system-packages c++:g++ /usr/include/benchmark/benchmark.h:libbenchmark-dev \
		cargo '/usr/share/cargo/registry/criterion-[0-9]*:librust-criterion-dev'

lint: install check-generated
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	$(BIN)/buf format --diff --exit-code

generate:
	$(BIN)/python -m grpc_tools.protoc --proto_path=proto --python_out=$(GENERATED) --grpc_python_out=$(GENERATED) \
		--mypy_out=quiet:$(GENERATED) --mypy_grpc_out=quiet,only_sync:$(GENERATED) $(PROTOS)

check-generated: install
	@fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && $(MAKE) --silent generate GENERATED="$$fresh" && \
	diff --recursive --brief --exclude=__pycache__ --exclude=__init__.py "$$fresh/benchgate/v1" libs/benchgate/v1 || \
	{ echo "The generated code is stale: run make generate."; exit 1; }

# The seed fixes the order of numba's sets, so that the same sources give the same bytes.
kernels:
	PYTHONHASHSEED=0 $(BIN)/python -m benchgate.stats.trend.compiled.generating

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --group dev --output-file requirements.lock
