"""The wrappers of MPI, in programs that have no real one."""

from tests.e2e.support import LOOKUPS, PROGRAMS, TraceTest, columns


class NoMpiTest(TraceTest):
    def test_a_program_that_probes_for_mpi_finds_none(self) -> None:
        for name in ["MPI_Send", "PMPI_Allreduce", "MPI_Init"]:
            with self.subTest(name):
                run = self.traced(LOOKUPS, "probe", name)
                self.assertEqual(run.facts, {"found": 0, "error_names_it": 1})
                self.assertFalse(run.folder.exists())

    def test_a_plugins_own_stub_gets_its_arguments_and_gives_its_result(self) -> None:
        facts = {"arguments": 123456789101112, "result": 42, "errno_is_the_stubs": 1, "found": 1}
        self.assertEqual(self.untraced(LOOKUPS, "plugin", PROGRAMS / "mpi_stub.so").facts, facts)
        off = self.traced(LOOKUPS, "plugin", PROGRAMS / "mpi_stub.so", GPUI_LEVEL="off")
        self.assertEqual(off.facts, facts)
        run = self.traced(LOOKUPS, "plugin", PROGRAMS / "mpi_stub.so")
        self.assertEqual(run.facts, facts)
        # Nothing may be asked of an MPI whose handles are not known.
        self.assertEqual(
            columns(run.events(kind="exchange"), "call", "result", "to", "bytes"),
            [("MPI_Sendrecv", 42, "any", 0)],
        )
