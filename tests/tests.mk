# Builds and runs the tests that need no GPU.

TEST_CFLAGS = $(ALL_CFLAGS)
TEST_LDFLAGS = $(ALL_LDFLAGS)
PYTHON ?= python3

# Each adds what it builds to TEST_TARGETS.
TEST_TARGETS = $(SIM_TARGETS)
include tests/sim/sim.mk
-include tests/unit/unit.mk
-include tests/e2e/e2e.mk
include tests/cases/cases.mk
include tests/accuracy/accuracy.mk
include tests/bench/tool.mk
include tests/bench/bench.mk
include tests/races/races.mk
include tests/fuzz/fuzz.mk
include tests/aarch64/aarch64.mk

.PHONY: test-programs traced-programs run-tests
test-programs: all $(TEST_TARGETS)
traced-programs: $(SIM_TARGETS) $(E2E_TRACED)

# The sanitizer's runtime must be the first library of a program that preloads ours.
ASAN_RUNTIME = $(if $(findstring address,$(SANITIZE)),$(shell $(CC) -print-file-name=libasan.so))

# ONLY=pattern runs just the tests whose names contain it.
run-tests: test-programs
	@GPUI_TEST_BUILD=$(BUILD) GPUI_TEST_ASAN=$(ASAN_RUNTIME) \
		$(PYTHON) -m tests.run --only '$(ONLY)' unit checks e2e recordings
