"""With two copies of the library preloaded, a process gets one trace, as with one."""

import shutil
from pathlib import Path
from typing import List

from tests.e2e.support import CALLS, LOOKUPS, PROGRAMS, Command, Run, TraceTest, columns, preload
from tests.harness import LIBRARY, Argument


class CopiesTest(TraceTest):
    def twice(self, *command: Argument) -> Run:
        copy = Path(shutil.copy(LIBRARY, self.scratch / "site.so"))
        return self.traced(*command, LD_PRELOAD=preload(copy, LIBRARY, PROGRAMS / "shim.so"))

    def test_calls_ranges_and_exchanges_are_recorded_once(self) -> None:
        commands: List[Command] = [
            (CALLS, "graph"),
            (LOOKUPS, "address-v2", "itself"),
            (PROGRAMS / "ranges", "every-form"),
            (LOOKUPS, "plugin", PROGRAMS / "mpi_stub.so"),
        ]
        for command in commands:
            with self.subTest(command[1:]):
                one, two = self.traced(*command), self.twice(*command)
                self.assertEqual((list(two.folder.glob("*.gpui")), two.stderr), ([two.trace], ""))
                self.assertEqual(columns(two.calls(), "api"), columns(one.calls(), "api"))
                for kind in ["range", "exchange", "gpu-kernel"]:
                    self.assertEqual(len(two.events(kind=kind)), len(one.events(kind=kind)))

    def test_a_wrapper_behind_both_still_gets_its_call(self) -> None:
        self.assertEqual(self.twice(CALLS, "syncs").facts["shim_calls"], 1)

    def test_neither_is_taken_for_mpi_or_the_driver(self) -> None:
        for name in ["MPI_Send", "cuInit"]:
            facts = self.twice(LOOKUPS, "probe", name).facts
            self.assert_fields(facts, found=0, error_names_it=1)
        self.assertEqual(self.twice(PROGRAMS / "weak").stdout, "0 0 0 0\n")
