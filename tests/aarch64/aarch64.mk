# Cross-builds the library and what it traces, and runs the tests of its hooks under qemu-user.
# The tool that reads the traces is the native one.

AARCH64_CC ?= aarch64-linux-gnu-gcc
# Kernels for aarch64 also come with 16384 and 65536.
PAGE_BYTES ?= 4096

AARCH64_BUILD := $(BUILD)/aarch64
AARCH64_TESTS := $(HOOK_TESTS) e2e/test_memory_probe.py e2e/test_ranges.py \
	checks/test_library_symbols.py
QEMU_GAPS := $(BUILD)/tests/aarch64/qemu_gaps.so
QEMU_SYSTEM := $(addprefix $(BUILD)/root/lib/,ld-linux-aarch64.so.1 libc.so.6 libdl.so.2 \
	libpthread.so.0 libgcc_s.so.1)

.PHONY: test-aarch64 run-aarch64-tests aarch64-programs emulated-programs

test-aarch64:
ifeq ($(shell uname -m),aarch64)
	@echo "This machine is aarch64, so 'make test' covers it."
else
	@scripts/install-packages build test aarch64
	@$(MAKE) --no-print-directory -s run-aarch64-tests
endif

# The processor checks signed return addresses, by an algorithm that is quick to emulate. Only in a
# reserved address space does qemu put a library where an unloaded one was.
run-aarch64-tests: tool $(E2E_BUILD)/print_events aarch64-programs
	@GPUI_TEST_BUILD=$(BUILD) GPUI_TEST_TRACED_BUILD=$(AARCH64_BUILD) \
		GPUI_TEST_QEMU=$$(command -v qemu-aarch64 || echo qemu-aarch64) \
		QEMU_LD_PREFIX='$(abspath $(AARCH64_BUILD))/root' QEMU_PAGESIZE=$(PAGE_BYTES) \
		QEMU_CPU=max,pauth-impdef=on QEMU_RESERVED_VA=16G \
		$(PYTHON) -m tests.run --only '$(ONLY)' $(AARCH64_TESTS)

aarch64-programs:
	@$(MAKE) --no-print-directory emulated-programs CC=$(AARCH64_CC) BUILD=$(AARCH64_BUILD) \
		SANITIZE= CFLAGS='$(CFLAGS) -mbranch-protection=standard'

# With pages larger than the host's, qemu cuts a mapping short at its file's end, and libraries come
# to overlap. So each gets a hole at its end, and keeps its date.
emulated-programs: library $(SIM_TARGETS) $(E2E_TRACED) $(QEMU_GAPS) $(QEMU_SYSTEM)
	@for file in $$(find $(BUILD) -type f -name '*.so*'); do \
		date=$$(stat -c %y $$file) && truncate -s '>16M' $$file && touch -d "$$date" $$file; \
	done

$(QEMU_GAPS): tests/aarch64/qemu_gaps.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) -shared -fPIC $< -o $@ $(TEST_LDFLAGS)

$(QEMU_SYSTEM): $(BUILD)/settings
	@mkdir -p $(@D)
	cp $$($(CC) -print-file-name=$(@F)) $@
