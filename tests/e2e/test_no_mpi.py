"""The wrappers of MPI, in programs that have no real one."""

from tests.e2e.support import LOOKUPS, PROGRAMS, TraceTest, columns, preload
from tests.harness import LIBRARY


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

    def test_weak_references_stay_null_in_programs_libraries_and_plugins(self) -> None:
        library = PROGRAMS / "weak.so"
        runs = [
            self.traced(PROGRAMS / "weak", library),
            self.traced(PROGRAMS / "weak", LD_PRELOAD=preload(LIBRARY, library)),
        ]
        self.assertEqual([run.stdout for run in runs], ["0 0 0 0\n" * 2] * 2)

    def test_a_weak_reference_to_what_is_there_is_recorded(self) -> None:
        run = self.traced(PROGRAMS / "weak", LD_PRELOAD=preload(LIBRARY, PROGRAMS / "mpi_stub.so"))
        self.assertEqual(run.stdout, "0 0 0 1\narguments 123456789101112\n")
        self.assertEqual(columns(run.events(kind="exchange"), "call"), ["MPI_Sendrecv"])
