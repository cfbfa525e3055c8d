"""The table of wrapped MPI calls agrees with the prototypes in Open MPI's mpi.h."""

import re
import shutil
import subprocess
import unittest

from tests.checks.calls_table import read_exchange_rows
from tests.checks.test_abi_calls import parameter
from tests.harness import ROOT

# The parameter that each role may be on, then those after it that the library reads with it.
FITS = {
    "SENT": [r"(const )?void\* (sendbuf|i?buf)"],
    "RECEIVED": [r"void\* (recvbuf|buf|buffer)"],
    "COUNT": [r"int (send|recv)?count", r"MPI_Datatype \w+"],
    "TO": [r"int dest"],
    "FROM": [r"int source"],
    "COMMUNICATOR": [r"MPI_Comm comm"],
    "IGNORED": [r".*"],
}
MUST_HAVE_A_ROLE = {"MPI_Comm comm": "COMMUNICATOR", "int dest": "TO", "int source": "FROM"}


class AbiMpi(unittest.TestCase):
    def setUp(self) -> None:
        # The names of the parameters are Open MPI's, so another MPI's header will not do.
        compiler = shutil.which("mpicc.openmpi") or shutil.which("mpicc") or "false"
        done = subprocess.run(
            [compiler, "-E", "-P", "-x", "c", "-"],
            input="#include <mpi.h>\n",
            capture_output=True,
            encoding="utf-8",
        )
        if "ompi_communicator_t" not in done.stdout:
            self.skipTest("no mpi.h of Open MPI's: install libopenmpi-dev")
        self.rows = read_exchange_rows()
        self.prototypes = {
            name: [parameter(each) for each in parameters.split(",")]
            for name, parameters in re.findall(r"\bint (P?MPI_\w+)\s*\(([^()]*)\)", done.stdout)
        }

    def test_every_row_is_declared_under_both_names(self) -> None:
        names = {prefix + name for name in self.rows for prefix in ("", "P")}
        self.assertEqual(names - set(self.prototypes), set())

    def test_the_wrapper_can_pass_every_argument_on(self) -> None:
        header = (ROOT / "common/format/exchanges.h").read_text(encoding="utf-8")
        (most,) = re.findall(r"GPUI_MAX_MPI_ARGUMENTS = (\d+)", header)
        for name, roles in self.rows.items():
            with self.subTest(name):
                self.assertLessEqual(len(roles), len(self.prototypes[name]))
                self.assertLessEqual(len(self.prototypes[name]), int(most))

    def test_roles_are_on_fitting_parameters(self) -> None:
        for name, roles in self.rows.items():
            for at, role in enumerate(roles):
                with self.subTest(name, argument=at, role=role):
                    for distance, pattern in enumerate(FITS[role]):
                        self.assertRegex(self.prototypes[name][at + distance], f"^({pattern})$")

    def test_every_communicator_and_peer_is_read(self) -> None:
        for name, roles in self.rows.items():
            for at, text in enumerate(self.prototypes[name]):
                if text in MUST_HAVE_A_ROLE:
                    with self.subTest(name, argument=at):
                        self.assertEqual(roles[at:at + 1], [MUST_HAVE_A_ROLE[text]])
