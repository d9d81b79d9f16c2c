# The short way in. CMake does the building; scripts/setup installs what is missing.

WASMSCOPE_DEPS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/wasmscope-deps
export WASMSCOPE_DEPS
export PATH := $(WASMSCOPE_DEPS)/bin:$(PATH)
# With paths made relative, checkouts share one compiler cache.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1

JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING -DWS_WASMTIME_DIR="$(WASMSCOPE_DEPS)/wasmtime" \
	$(if $(shell command -v ccache),-DCMAKE_C_COMPILER_LAUNCHER=ccache) $(CMAKE_FLAGS)
NODE_TEST = node --test --test-concurrency=$(JOBS) --test-reporter=spec
CLI_TESTS = $(wildcard tests/cli/*.test.mjs tests/js/*.test.mjs tests/browser/*.test.mjs \
	tests/viewer/*.test.mjs)

.PHONY: all demo test test-unit test-cli test-spec test-corpus test-sweep test-sanitize sanitize lint format \
	test-arm64 test-generated fuzz bench installable install package clean setup-build setup-test
.NOTPARALLEL:

all: build/build.ninja
	@cmake --build build

setup-build:
	@scripts/setup build

setup-test:
	@scripts/setup build test corpus emscripten

build/build.ninja: | setup-build
	@$(CONFIGURE) -B build

build-sanitize/build.ninja: | setup-test
	@$(CONFIGURE) -B build-sanitize -DWS_SANITIZE=ON

build-fuzz/build.ninja: | setup-test
	@$(CONFIGURE) -B build-fuzz -DWS_SANITIZE=ON -DWS_FUZZ=ON \
		-DCMAKE_C_COMPILER=$(shell command -v clang-19 || command -v clang)

build-arm64/build.ninja: | setup-build
	@scripts/setup arm64
	@$(CONFIGURE) -B build-arm64 --toolchain cmake/arm64.cmake -DCMAKE_BUILD_TYPE=MinSizeRel \
		-DCMAKE_C_FLAGS_MINSIZEREL=-O1 -DWS_WASMTIME_DIR="$(WASMSCOPE_DEPS)/arm64/wasmtime"

demo: all
	@scripts/demo

test: test-unit test-cli test-spec test-corpus

test-unit: all
	@cmake --build build --target tests
	ctest --test-dir build --output-on-failure -j $(JOBS)

test-cli: setup-test all
	@cmake --build build --target tests
	$(NODE_TEST) $(CLI_TESTS)

test-spec: setup-test all
	node tests/spec/run.mjs $(SPEC)

test-generated: setup-test all
	@cmake --build build --target spec-driver
	node tests/fuzz/differential.mjs $(GENERATED)

test-corpus: setup-test all
	WASMSCOPE_CORPUS=$(CORPUS) $(NODE_TEST) tests/corpus/*.test.mjs

test-sweep: setup-test all
	@scripts/setup sweep
	WASMSCOPE_SWEEP=$(SWEEP) $(NODE_TEST) tests/sweep/*.test.mjs

sanitize: build-sanitize/build.ninja
	@cmake --build build-sanitize

test-sanitize: sanitize
	@cmake --build build-sanitize --target tests
	ctest --test-dir build-sanitize --output-on-failure -j $(JOBS)
	WASMSCOPE_BIN=build-sanitize/wasmscope $(NODE_TEST) $$(grep -v '^#' tests/sanitized.txt)

test-arm64: setup-test all build-arm64/build.ninja
	@cmake --build build-arm64 --target wasmscope tests
	ctest --test-dir build-arm64 --output-on-failure -j $(JOBS)
	$(NODE_TEST) tests/arm64/arm64.test.mjs

fuzz: all build-fuzz/build.ninja
	@cmake --build build-fuzz --target fuzzers
	node tests/fuzz/run.mjs $(FUZZ)

lint: setup-test all
	@cmake --build build --target shared
	scripts/lint

format: setup-test
	scripts/lint --fix

bench: setup-test all
	@scripts/setup bench sweep
	@node bench/run.mjs $(BENCH)

installable: all
	@cmake --build build --target installable

install: installable
	cmake --install build --prefix "$(PREFIX)"

package: installable
	cpack --config build/CPackConfig.cmake -B build/packages

clean:
	rm -rf build build-sanitize build-fuzz build-arm64
