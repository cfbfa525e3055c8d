# One cmocka program holds every unit test; test_unit.py runs its cases one by one.

UNIT_SOURCES := $(wildcard tests/unit/*.c tests/unit/*/*.c) $(filter-out tools/cli/%,$(TOOL_SOURCES))
UNIT_SOURCES += libgpuinterpose/cupti/buffers.c tests/trace_writer.c
UNIT_SOURCES += $(addprefix libgpuinterpose/,support/background.c support/affinity.c support/reentry.c)
UNIT_SOURCES += $(addprefix libgpuinterpose/,support/fork_gate.c buffers/quick_clock.c \
	support/own_threads.c recorder/free_space.c samplers/container_names.c samplers/pace.c \
	samplers/service.c)
UNIT_SOURCES += tests/thinning/thin_file.c tests/thinning/thinner.c
UNIT_SOURCES += $(addprefix libgpuinterpose/budget/,graph_cost.c policy.c pace_change.c \
	step_length.c)
UNIT_SOURCES += libgpuinterpose/windows/event_times.c
UNIT_PROGRAM := $(BUILD)/tests/unit-tests
TEST_TARGETS += $(UNIT_PROGRAM)

# Their time goes into the code that they test.
$(BUILD)/objects/tests/unit/%.o: private ALL_CFLAGS += -O0

$(UNIT_PROGRAM): $(call objects,$(UNIT_SOURCES))
	@mkdir -p $(@D)
	@$(SAY) "LD $@"
	@$(CC) $^ -o $@ $(TEST_LDFLAGS) $(TOOL_LIBRARIES) -lcmocka
