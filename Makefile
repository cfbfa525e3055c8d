# Builds the preloaded library and the tool. Needs only a C compiler, and installs nothing;
# `make demo` and `make test` install what they lack.

BUILD ?= build
CFLAGS ?= -O2 -g
# For example: make test SANITIZE=address,undefined BUILD=build/sanitize
SANITIZE ?=
# WERROR=1 turns warnings into errors.
WERROR ?=

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wcast-align \
	-Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings $(if $(WERROR),-Werror)
SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
ALL_CFLAGS = -std=c11 -D_GNU_SOURCE -I. $(WARNINGS) $(SANITIZE_FLAGS) $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = $(SANITIZE_FLAGS) -pthread -Wl,--as-needed $(LDFLAGS)

has_header = $(shell $(CC) $(CPPFLAGS) -E -include $(1) -x c /dev/null >/dev/null 2>&1 && echo 1)
HAVE_LIBDW := $(call has_header,elfutils/libdwfl.h)
HAVE_ZSTD_H := $(call has_header,zstd.h)
HAVE_ZLIB := $(call has_header,zlib.h)
HAVE_SQLITE := $(call has_header,sqlite3.h)

COMMON_SOURCES := $(wildcard common/*/*.c)
LINK_STUB := libgpuinterpose/glibc/link_stub.c
LIBRARY_SOURCES := $(filter-out $(LINK_STUB),$(wildcard libgpuinterpose/*/*.c)) $(COMMON_SOURCES)
UNUSED_SOURCES := tools/trace/debug_info_$(if $(HAVE_LIBDW),none,libdw).c \
	tools/output/export/gzip_$(if $(HAVE_ZLIB),none,zlib).c \
	tools/output/export/sqlite$(if $(HAVE_SQLITE),_none).c
TOOL_SOURCES := $(filter-out $(UNUSED_SOURCES),$(wildcard tools/*/*.c tools/*/*/*.c)) \
	$(COMMON_SOURCES)
TOOL_LIBRARIES := $(if $(HAVE_LIBDW),-ldw) $(if $(HAVE_ZSTD_H),-lzstd,-l:libzstd.so.1) \
	$(if $(HAVE_ZLIB),-lz) $(if $(HAVE_SQLITE),-lsqlite3) -l:libstdc++.so.6 -lm -ldl

objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
LIBRARY := $(BUILD)/libgpuinterpose.so
LINK_STUBS := $(BUILD)/link/libpthread.so.0 $(BUILD)/link/libdl.so.2
TOOL := $(BUILD)/gpuinterpose
EXAMPLE_JOB := $(BUILD)/examples/job

.PHONY: all library tool demo test test-gpu clean FORCE
.DELETE_ON_ERROR:

all: library tool $(EXAMPLE_JOB)
library: $(LIBRARY)
tool: $(TOOL)

# nodelete: the program may hold wrappers, and threads run here, after a dlclose.
$(LIBRARY): $(call objects,$(LIBRARY_SOURCES)) $(LINK_STUBS) libgpuinterpose/exports.map
	@echo "LD $@"
	@$(CC) -shared $(filter %.o,$^) -o $@ $(ALL_LDFLAGS) $(LINK_STUBS) -ldl \
		-Wl,-soname,$(@F),-z,nodelete,--version-script=libgpuinterpose/exports.map

# With these, a library that is built on a new glibc loads on 2.28 too.
$(LINK_STUBS): $(LINK_STUB) $(BUILD)/settings
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(if $(findstring libdl,$(@F)),-DGPUI_STUB_LIBDL) -fPIC -fvisibility=default \
		-shared -nostdlib $< -o $@ -Wl,-soname,$(@F)

$(TOOL): $(call objects,$(TOOL_SOURCES))
	@echo "LD $@"
	@$(CC) $^ -o $@ $(ALL_LDFLAGS) $(TOOL_LIBRARIES)
	$(if $(HAVE_LIBDW),,@echo "note: without libdw-dev, call sites show as file+offset")
	$(if $(HAVE_ZLIB),,@echo "note: without zlib1g-dev, export writes no .gz")
	$(if $(HAVE_SQLITE),,@echo "note: without libsqlite3-dev, export writes no sqlite")

$(EXAMPLE_JOB): $(call objects,examples/job.c)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) $^ -o $@ $(ALL_LDFLAGS) -ldl

$(BUILD)/objects/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(ALL_CFLAGS) $(if $(HAVE_ZSTD_H),-DGPUI_HAVE_ZSTD_H) -fPIC -fvisibility=hidden \
		-fasynchronous-unwind-tables -fdebug-prefix-map='$(CURDIR)'=. -MMD -MP -c $< -o $@

# Changes when the compiler, the flags or the libraries found do, and so rebuilds everything.
SETTINGS = $(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) $(TOOL_LIBRARIES)
$(BUILD)/settings: FORCE
	@mkdir -p $(@D)
	@echo '$(SETTINGS)' | cmp -s - $@ || echo '$(SETTINGS)' > $@

# Each installs first, and builds in a second make, which then finds the new headers.
demo:
	@scripts/install-packages build
	@$(MAKE) --no-print-directory -s all
	@examples/demo $(BUILD)

test:
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory -s run-tests

test-gpu: all
	@GPUI_TEST_BUILD=$(BUILD) $(PYTHON) -m tests.run --only '$(ONLY)' gpu

clean:
	rm -rf $(BUILD)

include tools/output/html/html.mk
include packaging/packaging.mk
-include tests/tests.mk
-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
