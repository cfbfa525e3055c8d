TEST_CFLAGS = $(ALL_CFLAGS)
TEST_LDFLAGS = $(ALL_LDFLAGS)
include tests/sim/sim.mk
sim: $(SIM_TARGETS)
