# Measures what the library's own threads cost on a crowded host, and soaks the recorder.

# For example: make sampler-cost SAMPLER_COST_OPTIONS='--settle 1 --seconds 2'
SAMPLER_COST_OPTIONS ?=

BENCH_CROWD := $(BUILD)/tests/bench/crowd
TEST_TARGETS += $(BENCH_CROWD)

.PHONY: sampler-cost
sampler-cost: all $(BENCH_CROWD) $(SIM_TARGETS)
	@GPUI_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.bench.sampler_cost $(SAMPLER_COST_OPTIONS)

$(BENCH_CROWD): $(call objects,tests/bench/crowd.c)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) $^ -o $@ $(TEST_LDFLAGS)

SOAK_CALLS ?= 100000000

.PHONY: soak
soak: all $(SIM_TARGETS)
	@GPUI_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.bench.soak --calls $(SOAK_CALLS)
