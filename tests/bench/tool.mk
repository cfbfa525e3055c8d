# Measures the tool's speed and memory, and the size of its files, on synthetic traces.

# For example: make bench-tool TOOL_SPEED_OPTIONS=--quick
TOOL_SPEED_OPTIONS ?=

TOOL_TRACES := $(BUILD)/tests/bench/tool_traces
TEST_TARGETS += $(TOOL_TRACES)

.PHONY: bench-tool
bench-tool: tool $(TOOL_TRACES)
	@GPUI_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.bench.tool_speed $(TOOL_SPEED_OPTIONS)

$(TOOL_TRACES): $(call objects,tests/bench/tool_traces.c tests/trace_writer.c \
		tools/trace/support.c $(COMMON_SOURCES))
	@mkdir -p $(@D)
	@$(SAY) "LD $@"
	@$(CC) $^ -o $@ $(TEST_LDFLAGS) -lm -ldl
