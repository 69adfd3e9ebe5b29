# A thin front over CMake. Every target first installs the packages that it lacks.
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
# More options for every configuration, such as -DLIGHTER_LTO=OFF. A build folder remembers them.
CMAKE_OPTIONS ?=
MAKEFLAGS += --no-print-directory

# Looked up when a recipe runs, which is after the set-up that it depends on.
# `make test LLVM=16` chooses the clang that builds offloading programs.
chosen = $(shell LLVM=$(LLVM) scripts/setup --llvm)
linter = $(shell scripts/setup --lint)
triple = $(if $(filter aarch64,$(shell uname -m)),aarch64-unknown-linux-gnu,x86_64-pc-linux-gnu)
OFFLOAD = scripts/offload-cc $(chosen) -O2 -g -fopenmp -fopenmp-targets=$(triple) -Lbuild/lib/lighter

# $(call build,FOLDER,CMAKE OPTIONS)
build = $(call configure,$(1),$(2)) && cmake --build $(1) --parallel $(JOBS)
configure = cmake -S . -B $(1) --log-level=WARNING --no-warn-unused-cli -DCMAKE_RULE_MESSAGES=OFF \
	-DCMAKE_TARGET_MESSAGES=OFF $(CMAKE_OPTIONS) $(2) >/dev/null
with_tests = -DLIGHTER_TESTS=ON -DLIGHTER_OFFLOAD_VERSION=$(chosen)
with_every_clang = -DLIGHTER_READY_VERSIONS="$(shell scripts/offload-cc --list)"
sanitized = $(with_tests) -DCMAKE_C_COMPILER=$(shell scripts/offload-cc --path $(chosen)) -DLIGHTER_SANITIZE=$(1) \
	-DCMAKE_C_FLAGS_RELWITHDEBINFO="-O1 -g1"
strict = -DLIGHTER_WERROR=ON -DLIGHTER_LTO=OFF -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE="-O2 -DNDEBUG"
# Many tests mostly wait, so one more than there are cores keeps those busy.
run_tests = tests/run.py $(1) --parallel $$(($(JOBS) + 1))

.PHONY: all demo test test-plain test-address test-thread test-compilers fuzz lint format bench bench-gcc bench-jit bench-scaling bench-cluster gpu-kit test-kit install clean
.PHONY: package test-install test-aarch64 soak coverage lint-sources need-install
.PHONY: need-build need-offload need-test need-peer need-lint need-compilers need-mpi
.NOTPARALLEL:

all: need-build
	@$(call build,build,-DLIGHTER_TESTS=OFF)
	@echo "built build/bin/lighter and build/lib/lighter"

demo: need-offload all
	$(OFFLOAD) examples/heat.c -o build/heat -lm
	build/bin/lighter run -- build/heat

test: test-plain test-address test-thread

test-plain: need-test
	@$(call build,build,$(with_tests) $(with_every_clang))
	@$(call run_tests,build)

test-compilers: need-compilers test-plain

test-address: SANITIZERS = address,undefined
test-thread: SANITIZERS = thread
test-thread: ONLY = --target test_threads test_pool test_rpc
test-address test-thread: need-test
	@$(call build,build/$@,$(call sanitized,$(SANITIZERS))) $(ONLY)
	@$(call run_tests,build/$@)

test-aarch64:
	@scripts/setup build cross
	@scripts/test-aarch64

soak: SOAK_SECONDS ?= 600
soak: need-test
	@$(call build,build,$(with_tests))
	@SOAK_SECONDS=$(SOAK_SECONDS) $(call run_tests,build) -R '^soak$$' --verbose

coverage: need-test
	@scripts/coverage

# The tests of inspect, wrap and the recording format leave the seeds.
fuzz: FUZZ_SECONDS ?= 600
fuzz: SANITIZERS = address,undefined,fuzzer-no-link
fuzz: need-test
	@$(call build,build,$(with_tests)) --target lighter
	@$(call run_tests,build) -R '^(inspect|wrap|recording_format)$$'
	@$(call build,build/fuzz,$(call sanitized,$(SANITIZERS))) --target fuzzers
	@scripts/fuzz build/fuzz build/tests/seeds $(FUZZ_SECONDS)

lint: lint-sources
	@$(call build,build/lint-gcc,$(strict))
	@cmake --build build/lint --parallel $(JOBS) --target lighter

lint-sources: need-lint
	@$(call configure,build/lint,$(with_tests) -DCMAKE_C_COMPILER=clang-$(linter) $(strict))
	@scripts/lint build/lint

format: need-lint
	find src tools tests bench examples \( -name '*.[ch]' -o -name '*.cpp' \) -exec clang-format-$(linter) -i {} +

bench: need-peer all
	python3 bench/compare.py --llvm $(chosen) build/lib/lighter $(SCENARIOS)

bench-gcc: all
	python3 -B bench/gcc.py build/bin/lighter $(SCENARIOS)

bench-jit: need-offload all
	python3 -B bench/jit.py --llvm $(chosen) build/lib/lighter $(SCENARIOS)

bench-scaling: need-offload all
	python3 bench/scaling.py --llvm $(chosen) build/lib/lighter

bench-cluster: need-mpi all
	python3 bench/cluster.py --llvm $(chosen) build $(SCENARIOS)

gpu-kit: need-build
	@VERSIONS="22 19 16" scripts/setup compilers
	@! scripts/offload-cc --path 22 >/dev/null || LLVM=22 scripts/setup peer
	@$(call build,build,) --target lighter floor
	@tools/gpu-kit/build build

test-kit: need-test gpu-kit
	@$(call build,build,$(with_tests)) --target stand_in_cuda
	@$(call run_tests,build) -C apart -R '^kit$$'

# An administrator's umask must not lock the users out.
install: all
	umask 022 && cmake --install build --prefix "$(PREFIX)"

package: all
	@rm -rf build/packages
	@cd build && umask 022 && cpack >/dev/null
	@rm -r build/packages/_CPack_Packages
	@printf 'built %s\n' build/packages/*

test-install: need-test need-install package
	@$(call configure,build,$(with_tests))
	@$(call run_tests,build) -C apart -R '^install$$'

clean:
	rm -rf build

need-build:
	@scripts/setup build
need-offload:
	@scripts/setup build offload
need-compilers:
	@scripts/setup build offload compilers fortran gcc browser mpi
need-test:
	@scripts/setup build offload test gpu
need-peer need-mpi need-install:
	@scripts/setup build offload $(@:need-%=%)
need-lint:
	@scripts/setup build lint offload test mpi cross
