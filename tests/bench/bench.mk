# The benchmarks, what the library's own threads cost on a crowded host, and the recorder's soak.

BENCH_BUILD := $(BUILD)/tests/bench
BENCH_DRIVER := $(BENCH_BUILD)/idle/libcuda.so.1
TEST_TARGETS += $(BENCH_BUILD)/call_cost
# For example: make bench-gpu BENCH_GPU_OPTIONS='--only launch,graph --seconds 60'
BENCH_GPU_OPTIONS ?=

.PHONY: bench bench-gpu
bench: all $(BENCH_BUILD)/call_cost
	@GPUI_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.bench.library_cost
	@$(MAKE) --no-print-directory bench-tool

TEST_TARGETS += $(BENCH_BUILD)/bypass.so

bench-gpu: all $(BENCH_BUILD)/gpu_work $(BENCH_BUILD)/bypass.so
	@GPUI_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.bench.gpu_cost $(BENCH_GPU_OPTIONS)

# It needs tail calls, and no sanitizer can start before its dlsym.
$(BENCH_BUILD)/bypass.so: tests/bench/bypass.c $(wildcard common/format/*.def) $(BUILD)/settings
	@mkdir -p $(@D)
	@$(SAY) "CC $@"
	@$(CC) $(filter-out $(SANITIZE_FLAGS),$(ALL_CFLAGS)) -O2 -shared -fPIC $< -o $@ -ldl

$(BENCH_DRIVER): $(call objects,tests/bench/idle_driver.c)
	@mkdir -p $(@D)
	@$(SAY) "LD $@"
	@$(CC) $^ -o $@ $(TEST_LDFLAGS) -shared -Wl,-soname,$(@F)

$(BENCH_BUILD)/call_cost: $(call objects,tests/bench/call_cost.c) $(BENCH_DRIVER)
	@$(SAY) "LD $@"
	@$(CC) $^ -o $@ $(TEST_LDFLAGS)

$(BENCH_BUILD)/gpu_work: tests/bench/gpu_work.cu $(call objects,common/system/dynamic.c \
		libgpuinterpose/cupti/library.c common/system/mappings.c)
	@mkdir -p $(@D)
	@$(SAY) "NVCC $@"
	@$(NVCC) -O2 -arch=$(NVCC_ARCH) -I. $^ -o $@ -ldl

# For example: make bench-job BENCH_JOB_OPTIONS='--other ../earlier/build/libgpuinterpose.so'
BENCH_JOB_OPTIONS ?=
TEST_TARGETS += $(BENCH_BUILD)/job_cost

.PHONY: bench-job
bench-job: all $(BENCH_BUILD)/job_cost
	@GPUI_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.bench.job_cost $(BENCH_JOB_OPTIONS)

$(BENCH_BUILD)/job_cost: $(call objects,tests/bench/job_cost.c common/system/dynamic.c)
	@mkdir -p $(@D)
	@$(SAY) "LD $@"
	@$(CC) $^ -o $@ $(TEST_LDFLAGS) -ldl

# For example: make sampler-cost SAMPLER_COST_OPTIONS='--settle 1 --seconds 2'
SAMPLER_COST_OPTIONS ?=

BENCH_CROWD := $(BUILD)/tests/bench/crowd
TEST_TARGETS += $(BENCH_CROWD)

.PHONY: sampler-cost
sampler-cost: all $(BENCH_CROWD) $(SIM_TARGETS)
	@GPUI_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.bench.sampler_cost $(SAMPLER_COST_OPTIONS)

$(BENCH_CROWD): $(call objects,tests/bench/crowd.c)
	@mkdir -p $(@D)
	@$(SAY) "LD $@"
	@$(CC) $^ -o $@ $(TEST_LDFLAGS)

# With PYTHON_COST_OPTIONS=--torch, on a real GPU.
PYTHON_COST_OPTIONS ?=

.PHONY: python-cost
python-cost: all $(SIM_TARGETS) $(BUILD)/tests/e2e/print_events
	@GPUI_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.bench.python_cost $(PYTHON_COST_OPTIONS)

SOAK_CALLS ?= 100000000

.PHONY: soak
soak: all $(SIM_TARGETS)
	@GPUI_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.bench.soak --calls $(SOAK_CALLS)

# For example: make service-cost SERVICE_COST_OPTIONS='--settle 5 --seconds 10'
SERVICE_COST_OPTIONS ?=

.PHONY: service-cost bench-many
service-cost: all $(BENCH_CROWD) $(SIM_TARGETS) \
		$(if $(shell command -v $(NVCC)),$(BENCH_BUILD)/gpu_work)
	@GPUI_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.bench.service_cost $(SERVICE_COST_OPTIONS)

bench-many: tool $(TOOL_TRACES)
	@GPUI_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.bench.many_jobs
