# Runs the tests of the hooks on glibc 2.28, with the library as it was built here and programs that
# are built for that glibc. GPUI_TEST_OLD_GLIBC names a conda prefix with its sysroot, and with a
# libgcc_s, a libunwind and a libhwloc that load there.

OLD_BUILD := $(BUILD)/old-glibc
OLD_PREFIX = $(abspath $(GPUI_TEST_OLD_GLIBC))
OLD_SYSROOT = $(wildcard $(OLD_PREFIX)/*-conda-linux-gnu/sysroot)
OLD_CC = $(CC) --sysroot=$(OLD_SYSROOT) -B$(OLD_SYSROOT)/usr/lib64 -L$(OLD_SYSROOT)/usr/lib64
# Unlike a RUNPATH, an RPATH also serves what the program's libraries load.
OLD_LDFLAGS = -Wl,--dynamic-linker=$(OLD_SYSROOT)/lib64/ld-2.28.so \
	-Wl,-rpath,$(OLD_SYSROOT)/lib64:$(OLD_PREFIX)/lib,--disable-new-dtags

.PHONY: test-old-glibc
test-old-glibc: library tool $(E2E_BUILD)/print_events
	$(if $(GPUI_TEST_OLD_GLIBC),,$(error set GPUI_TEST_OLD_GLIBC; scripts/install-conda-packages prints it))
	@$(MAKE) --no-print-directory -s traced-programs BUILD=$(OLD_BUILD) CC='$(OLD_CC)' \
		LDFLAGS='$(OLD_LDFLAGS)' WERROR=
	@cp $(LIBRARY) $(OLD_BUILD)
	@GPUI_TEST_BUILD=$(BUILD) GPUI_TEST_TRACED_BUILD=$(OLD_BUILD) GPUI_TEST_ON_OLD_GLIBC=1 \
		$(PYTHON) -m tests.run --only '$(ONLY)' old_glibc $(HOOK_TESTS)
