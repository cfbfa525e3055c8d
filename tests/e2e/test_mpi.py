"""MPI's calls give what they would untraced, and are recorded. The program checks each result."""

import re
from typing import List

from tests.e2e.ranks import MPICH, OPEN_MPI, RECORD, UNBOUND, Mpi, accounts, printed
from tests.e2e.support import (
    LOOKUPS, Command, Run, TraceTest, columns, events, one, preload, select,
)
from tests.harness import LIBRARY, ROOT, Json, prefers_quiet, report

RANKS = [0, 1, 2]
TABLE = (ROOT / "common/format/exchanges.def").read_text()
RECORDED = set(re.findall(r"^MPI\((\w+), +(?!FREE| )", TABLE, re.MULTILINE))


@prefers_quiet
class OpenMpiTest(TraceTest):
    mpi: Mpi = OPEN_MPI
    job: Run
    exchanges: List[Json]

    @classmethod
    def setUpClass(cls) -> None:
        words = [*UNBOUND, *RECORD, cls.mpi.programs / "exchanges", "every-call"]
        cls.job = cls.mpi.launch(3, words, cls.class_folder() / "traces")
        cls.exchanges = cls.job.events(kind="exchange")

    def launch(self, words: Command) -> Run:
        return self.mpi.launch(3, [*UNBOUND, *words], self.new_folder())

    def on_each_rank(self, **wanted: object) -> List[Json]:
        return [one(self.exchanges, rank=rank, **wanted) for rank in RANKS]

    def assert_same_calls(self, job: Run) -> None:
        rows = select(events(job.folder), kind="exchange")
        keys = ("call", "bytes", "to", "from", "number", "group")
        for rank in RANKS:
            self.assertEqual(
                columns(select(rows, rank=rank), *keys),
                columns(select(self.exchanges, rank=rank), *keys),
            )

    def test_every_wrapped_call_is_made_and_recorded(self) -> None:
        self.assertEqual(columns(accounts(self.job), "rank"), RANKS)
        for rank in RANKS:
            self.assertEqual(set(columns(select(self.exchanges, rank=rank), "call")), RECORDED)

    def test_collectives_have_the_same_numbers_on_all_their_ranks(self) -> None:
        world = self.exchanges[0]["group"]
        rows = [row for row in select(self.exchanges, group=world) if row["number"]]
        first, *others = [columns(select(rows, rank=rank), "number", "call") for rank in RANKS]
        self.assertEqual(others, [first, first])
        self.assertEqual([number for number, _ in first], list(range(1, 24)))
        self.assertEqual(set(columns(rows, "group_size")), {3})

    def test_bytes_and_peers(self) -> None:
        for call, size in [("Reduce", 12), ("Alltoall", 4), ("Scan", 4), ("Gather", 0)]:
            self.assertEqual(columns(self.on_each_rank(call=f"MPI_{call}"), "bytes"), [size] * 3)
        for call in ["MPI_Send", "MPI_Rsend", "MPI_Bsend", "MPI_Issend"]:
            self.assertEqual(columns(self.on_each_rank(call=call, bytes=4), "to"), [1, 2, 0])
        for call, size in [("MPI_Recv", 4), ("MPI_Probe", 0), ("MPI_Mprobe", 0)]:
            self.assertEqual(columns(self.on_each_rank(call=call, bytes=size), "from"), [2, 0, 1])
        swaps = self.on_each_rank(call="MPI_Sendrecv", bytes=4)
        self.assertEqual(columns(swaps, "to", "from"), [(2, 1), (0, 2), (1, 0)])

    def test_special_buffers_and_ranks(self) -> None:
        for row in self.on_each_rank(call="MPI_Allreduce", bytes=20):
            self.assertEqual((row["sent"], row["received"] > 0), (0, True))
        nobody = self.on_each_rank(call="MPI_Sendrecv", bytes=24)
        self.assertEqual(columns(nobody, "to", "from"), [("", "")] * 3)
        self.assertEqual(columns(self.on_each_rank(call="MPI_Recv", bytes=28), "from"), ["any"] * 3)

    def test_peers_in_other_communicators_are_ranks_of_the_world(self) -> None:
        # In the world, its copy, its reverse, and a part of it.
        peers = [[1, 1, 2, 2], [2, 2, 0, 1], [0, 0, 1, 0]]
        groups = []
        for rank in RANKS:
            swaps = select(self.exchanges, rank=rank, call="MPI_Sendrecv_replace")
            self.assertEqual(columns(swaps, "to"), peers[rank])
            self.assertEqual(columns(swaps, "group_size"), [3, 3, 3, 1 if rank == 1 else 2])
            groups.append(swaps[-1]["group"])
        self.assertEqual((groups[0] == groups[2], groups[0] == groups[1]), (True, False))

    def test_calls_between_two_groups_are_matched_with_none(self) -> None:
        for rank in RANKS:
            self.assertEqual(
                columns(select(self.exchanges, rank=rank)[-2:], "call", "group", "number"),
                [("MPI_Allreduce", 0, 0), ("MPI_Bcast", 0, 0)],
            )

    def test_a_failed_call_is_reported(self) -> None:
        for process in report(self.job.folder):
            (failure,) = process["failed_calls"]
            self.assert_fields(failure, call="MPI_Ssend", count=1, result_name=None)

    def test_an_mpi_that_a_plugin_has_to_itself(self) -> None:
        plugin = self.mpi.programs / "exchanges.so"
        self.assert_same_calls(self.launch([*RECORD, LOOKUPS, "plugin", plugin]))

    def test_a_pmpi_tool_sees_each_call_once_and_so_does_the_trace(self) -> None:
        tool, program = self.mpi.programs / "pmpi_tool.so", self.mpi.programs / "exchanges"
        barriers = len(select(self.exchanges, rank=0, call="MPI_Barrier"))
        for libraries in [preload(tool, LIBRARY), preload(LIBRARY, tool)]:
            with self.subTest(libraries):
                job = self.launch(["env", f"LD_PRELOAD={libraries}", program, "every-call"])
                self.assertEqual(len(select(printed(job), barriers=barriers)), 3)
                self.assert_same_calls(job)

    def test_with_no_cuda_there_is_no_trace(self) -> None:
        command: Command = [self.mpi.programs / "exchanges", "every-call", "no-cuda"]
        job = self.launch(["env", f"LD_PRELOAD={preload(LIBRARY)}", *command])
        self.assertEqual(columns(accounts(job), "rank"), RANKS)
        self.assertNotIn("gpuinterpose", job.stderr)
        self.assertFalse(job.folder.exists())


class MpichTest(OpenMpiTest):
    mpi = MPICH
