BUILD := build/release
# Debian's Python, which sees the packages below whatever comes first on PATH.
PYTHON := /usr/bin/python3

BUILD_PACKAGES := g++ cmake ninja-build ccache python3 \
  libboost1.81-dev libboost-json1.81-dev libssl-dev libsqlite3-dev libyaml-dev libcli11-dev libfmt-dev \
  libcurl4-openssl-dev libpugixml-dev libpq-dev ca-certificates
# A Node.js from elsewhere brings its own npm, and Debian's would conflict with it.
NODE_PACKAGES := $(if $(shell command -v npm),,nodejs npm)
PACKAGING_PACKAGES := dpkg-dev
TEST_PACKAGES := libgtest-dev libgmock-dev python3-pytest python3-yaml python3-jsonschema iproute2 procps openssl curl \
  podman runc busybox-static slurm-wlm munge postgresql-15 $(PACKAGING_PACKAGES) wget man-db zsh fish \
  clang-format-19 clang-tidy-19 clang-tools-19 libclang-19-dev llvm-19-dev shellcheck mypy chromium fonts-dejavu-core
FUZZ_PACKAGES := clang-19 libclang-rt-19-dev llvm-19
FUZZ_SECONDS := 15

# With paths made relative, checkouts in different folders share what ccache has compiled.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := true

.PHONY: all demo package test test-heavy fuzz lint format bench clean build-packages test-packages configure-tests
.NOTPARALLEL:

# A tree that is already configured stays as it is, so going between this and `make test` rebuilds nothing.
all: build-packages
	@test -f $(BUILD)/build.ninja || cmake --preset release -DWEIR_TESTS=OFF
	cmake --build $(BUILD) --target weir weir-server

demo: all
	scripts/demo.sh

package: all
	@scripts/install_packages.sh $(PACKAGING_PACKAGES)
	scripts/package.sh $(BUILD) build

test: configure-tests
	cmake --build $(BUILD)
	scripts/lint.sh $(BUILD)
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error --timeout 600
	scripts/install_moto.sh
	scripts/install_aws_clients.sh
	scripts/install_kubernetes.sh
	scripts/install_promtool.sh
	$(PYTHON) -m pytest tests/scripts tests/clouds tests/e2e tests/engines
	npm --prefix web test

test-heavy: test-packages all
	scripts/install_torch.sh
	$(PYTHON) -m pytest tests/heavy

fuzz:
	@scripts/install_packages.sh $(BUILD_PACKAGES) $(FUZZ_PACKAGES)
	cmake --preset fuzz --log-level=WARNING
	cmake --build build/fuzz
	scripts/fuzz.sh $(FUZZ_SECONDS) $(FUZZ_TARGETS)

lint: configure-tests
	scripts/lint.sh $(BUILD)

format: test-packages
	scripts/lint.sh --format

bench: test-packages all
	cmake --build $(BUILD) --target bench_scale bench_agents bench_post
	scripts/install_kubernetes.sh
	$(PYTHON) bench/packing.py
	$(PYTHON) bench/replay.py
	$(PYTHON) bench/renting.py
	$(BUILD)/bench_scale
	$(BUILD)/bench_scale --guarantees
	$(PYTHON) bench/throughput.py
	$(PYTHON) bench/engine_rate.py
	$(PYTHON) bench/control_plane.py
	$(PYTHON) bench/capacity.py
	pg_virtualenv -t -o fsync=on $(PYTHON) bench/failover.py
	npm --prefix web run bench

clean:
	rm -rf build web/node_modules

build-packages:
	@scripts/install_packages.sh $(BUILD_PACKAGES) $(NODE_PACKAGES)

test-packages:
	@scripts/install_packages.sh $(BUILD_PACKAGES) $(NODE_PACKAGES) $(TEST_PACKAGES)
	@scripts/install_web_tools.sh

configure-tests: test-packages
	cmake --preset release -DWEIR_TESTS=ON --log-level=WARNING
