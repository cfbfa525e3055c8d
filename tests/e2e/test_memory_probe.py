"""The memory probe, whose instructions differ from one processor to the next."""

from tests.e2e.support import MS, PROGRAMS, TraceTest


class MemoryProbeTest(TraceTest):
    def test_it_needs_no_privilege_and_gives_a_time(self) -> None:
        probe_ns = self.untraced(PROGRAMS / "probe_memory").facts["probe_ns"]
        self.assertGreater(probe_ns, 0)
        self.assertLess(probe_ns, 10000 * MS)
