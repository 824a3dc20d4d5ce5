# CMake owns the build; these targets forward to it.
BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
MAKEFLAGS += --no-print-directory

.PHONY: all configure third-party test clean

all: configure
	@cmake --build $(BUILD) --parallel $(JOBS)

configure:
	@cmake -S . -B $(BUILD) --log-level=NOTICE $(CMAKE_FLAGS)

# Fetches every library into third_party/, even those that this system has, so that a copy of the
# checkout builds on a machine with no network.
third-party:
	@cmake -S . -B $(BUILD)/fetch --log-level=NOTICE -DMVTTA_SYSTEM_LIBRARIES=OFF -DMVTTA_CUDA=OFF
	@rm -rf $(BUILD)/fetch third_party/apt

test: configure
	@cmake --build $(BUILD) --parallel $(JOBS) --target tests
	@cd $(BUILD) && ctest --output-on-failure --parallel $(JOBS)

clean:
	rm -rf $(BUILD)

include $(wildcard */targets.mk)
