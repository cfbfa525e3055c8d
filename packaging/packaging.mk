# make install, uninstall, deb and dist.

PREFIX ?= /usr/local
DESTDIR ?=
VERSION := $(shell sed -n 's/.*GPUI_VERSION "\(.*\)"/\1/p' common/version.h)

.PHONY: install uninstall deb dist

# The scripts read these from the environment, where a path needs no quoting.
install uninstall: export GPUI_PREFIX = $(PREFIX)
install uninstall: export GPUI_DESTDIR = $(DESTDIR)

install: $(LIBRARY) $(TOOL)
	@packaging/install install $(BUILD) $(VERSION)

uninstall:
	@packaging/install uninstall $(BUILD) $(VERSION)

deb: $(LIBRARY) $(TOOL)
	@packaging/make-deb $(BUILD) $(VERSION)

dist: $(LIBRARY) $(TOOL)
	@packaging/make-dist $(BUILD) $(VERSION) $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
