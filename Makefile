# The project's entry points. Tools are pinned in scripts/tools, and installed into .tools on first use.

PYTHON := .tools/python/bin
ARCHIVE := dist/hookhaven-$(shell uname -sm | tr 'A-Z ' 'a-z-').tar.gz

# Some shells export an ENV of their own, so one from the environment counts only if it names a config.
ifeq ($(origin ENV),environment)
ENV := $(if $(wildcard hookhaven.$(ENV).toml),$(ENV))
endif

DEMO := --locked --package hookhaven --no-default-features
# One build serves the lints, the Rust tests and the end-to-end tests. Clippy runs as its compiler.
CARGO_LINTED := RUSTC_WORKSPACE_WRAPPER="$(CURDIR)/scripts/rustc-with-clippy" cargo
# The end-to-end tests mostly wait, so they run in more workers than a small machine has cores.
WORKERS := 4
PYTEST := $(PYTHON)/pytest --numprocesses $(WORKERS)

# Container images often set this, and the tools would then compile their modules at every start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run lint-run test lint test-build test-rust test-e2e test-release e2e-tools
.PHONY: soak fuzz bench bench-limits bench-search build dist image deploy
.NOTPARALLEL:

# The gateway on this machine, with sample traffic. It leaves out the AWS services that the demo does not use.
# Most people build this once, and incremental state would only slow that down.
run:
	CARGO_INCREMENTAL=0 cargo run $(DEMO) -- dev --demo

# The build of `make run` has other features than the tests', so it needs a pass of its own.
lint-run:
	cargo clippy $(DEMO) -- --deny warnings

test: lint test-rust test-e2e

lint: tool-python
	cargo fmt --all --check
	$(PYTHON)/ruff format --check
	$(PYTHON)/ruff check
	git ls-files -z --cached --others --exclude-standard '*.py' ':!tests/' | xargs -0 -r $(PYTHON)/mypy
	scripts/lint-console
	$(MAKE) --no-print-directory test-build

test-build:
	$(CARGO_LINTED) build --locked --profile test --workspace --bins --tests --bench limits

test-rust:
	$(CARGO_LINTED) test --locked --workspace

# The real template and binaries on an AWS emulator. These tests also run `sam validate --lint`.
test-e2e: test-build e2e-tools
	$(PYTEST) -m "not builds" $(PYTEST_ARGS)

# The same on the optimised build, and each way to install it. That compiles the AWS SDK twice more.
test-release: dist e2e-tools
	HOOKHAVEN_TEST_RELEASE=dist/hookhaven $(PYTHON)/pytest $(PYTEST_ARGS)

e2e-tools: tool-node tool-openapi tool-python tool-sam tool-ministack
	@scripts/install-chromium >/dev/null

# A long run of the simulation, of over 250,000 events. make soak SEEDS=150..200 tries other seeds.
SEEDS := 0..150
soak:
	SIMULATION_SEEDS=$(SEEDS) SIMULATION_EVENTS=2000 \
		cargo test --locked --profile soak --package hookhaven-tests --test simulation -- --nocapture promises

fuzz:
	FUZZ_ROUNDS=500000 $(CARGO_LINTED) test --locked --workspace --test fuzz

# make bench [PARTS="cost limits"] rewrites the figures in docs/performance.md. Only the timed parts need a release build.
TIMED_PARTS := intake processor local scale lists scripts
PARTS := $(TIMED_PARTS) cost limits
bench: tool-python $(if $(filter cost,$(PARTS)),test-build)
	$(if $(filter $(TIMED_PARTS),$(PARTS)),scripts/build --bin bare --bin store --bin transform)
	$(PYTHON)/python tests/bench $(PARTS)

# The rows that the part `limits` prints.
bench-limits:
	$(CARGO_LINTED) test --locked --quiet --workspace --bench limits

bench-search:
	$(CARGO_LINTED) test --locked --workspace --test scenarios search::benchmark -- --ignored --nocapture

build:
	scripts/build

# An archive that deploys with the SAM CLI alone.
dist: build
	cd dist/hookhaven && ./hookhaven init >/dev/null
	cp LICENSE dist/hookhaven/
	tar -czf $(ARCHIVE) -C dist hookhaven
	@echo "Wrote $(ARCHIVE)"

# Local mode as a container image named hookhaven. It needs Linux and Docker.
image: build
	docker build --tag hookhaven --file scripts/container/Dockerfile dist/hookhaven

# make deploy [ENV=staging] [ARGS="--parameter AlarmEmail=ops@example.com"]
deploy: build tool-sam
	PATH="$(CURDIR)/.tools/sam/bin:$$PATH" dist/hookhaven/hookhaven deploy $(if $(ENV),--env $(ENV)) $(ARGS)

tool-%:
	@scripts/install-tool $*
