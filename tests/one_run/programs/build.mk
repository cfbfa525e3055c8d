# A neighbour: a parallel build that does not end in time, and writes nothing.

UNITS := $(shell seq 5000)
$(info ready)

.PHONY: all $(UNITS)
all: $(UNITS)
$(UNITS):
	@gcc -O2 -D_GNU_SOURCE -I. -fsanitize=address,undefined -S tests/accuracy/programs/work.c -o /dev/null
