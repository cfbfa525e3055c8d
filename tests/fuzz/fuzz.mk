# `make fuzz` runs both readers under libFuzzer, side by side, for SECONDS. It needs clang.

SECONDS ?= 60
# For libFuzzer, such as -seed=1.
FUZZ_OPTIONS ?=
# -O0 builds sooner, for a brief run.
FUZZ_CFLAGS ?= -O1

FUZZ_BUILD := $(BUILD)/fuzz
FUZZERS := $(addprefix $(BUILD)/fuzz_,trace merged)
FUZZ_UNPACK := $(BUILD)/tests/fuzz/unpack
TEST_TARGETS += $(FUZZ_UNPACK)

$(FUZZ_UNPACK): $(call objects,tests/fuzz/unpack.c tests/fuzz/parts.c \
		$(addprefix tools/trace/,compression.c packed_chunk.c packing.c support.c upgrade.c \
			word_index.c) \
		common/format/checksum.c common/format/codec.c common/system/intern.c)
	@mkdir -p $(@D)
	@$(SAY) "LD $@"
	@$(CC) $^ -o $@ $(TEST_LDFLAGS) $(TOOL_LIBRARIES)

$(FUZZERS): $(BUILD)/%: $(call objects,tests/fuzz/%.c $(addprefix tests/fuzz/,commands.c mutator.c \
		parts.c debug_info.c) $(filter-out tools/cli/main.c tools/trace/debug_info.c,$(TOOL_SOURCES)))
	@$(SAY) "LD $@"
	@$(CC) $^ -o $@ -fsanitize=fuzzer $(TEST_LDFLAGS) $(TOOL_LIBRARIES)

.PHONY: fuzz fuzzers
# Tracing comparisons would halve the speed, and the mutator makes no use of it.
fuzzers:
	@$(MAKE) --no-print-directory -s $(FUZZERS:$(BUILD)/%=$(FUZZ_BUILD)/%) BUILD=$(FUZZ_BUILD) \
		CC=clang SANITIZE=address,undefined \
		CPPFLAGS=-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION \
		CFLAGS='$(FUZZ_CFLAGS) -gline-tables-only -fsanitize-coverage=inline-8bit-counters,pc-table'

fuzz:
	@scripts/install-packages build test fuzz
	@$(MAKE) --no-print-directory -s test-programs fuzzers
	@GPUI_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.fuzz.run --seconds $(SECONDS) -- $(FUZZ_OPTIONS)
