# Builds the staged jobs and their neighbours, and runs the scenarios on a real GPU.

NVCC ?= nvcc
NVCC_ARCH ?= sm_90
# For example: make accuracy ACCURACY_OPTIONS='--only disk --keep kept'
ACCURACY_OPTIONS ?=

ACCURACY_BUILD := $(BUILD)/tests/accuracy
accuracy_objects = $(call objects,$(patsubst %,tests/accuracy/programs/%.c,$(1) options work))

# What needs no CUDA toolkit is built with the other tests, so that it cannot rot.
TEST_TARGETS += $(ACCURACY_BUILD)/hog $(ACCURACY_BUILD)/server $(call accuracy_objects,job)

.PHONY: accuracy accuracy-programs
accuracy-programs: $(addprefix $(ACCURACY_BUILD)/,job hog server)

accuracy: all accuracy-programs
	@GPUI_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.accuracy.run $(ACCURACY_OPTIONS)

$(ACCURACY_BUILD)/hog $(ACCURACY_BUILD)/server: $(ACCURACY_BUILD)/%: $(call accuracy_objects,%)
	@mkdir -p $(@D)
	@$(SAY) "LD $@"
	@$(CC) $^ -o $@ $(TEST_LDFLAGS)

$(ACCURACY_BUILD)/job: tests/accuracy/programs/gpu.cu tests/accuracy/programs/gpu.h \
		$(call accuracy_objects,job)
	@mkdir -p $(@D)
	@$(SAY) "NVCC $@"
	@$(NVCC) -O2 -arch=$(NVCC_ARCH) -I. $(filter-out %.h,$^) -o $@ -lpthread
