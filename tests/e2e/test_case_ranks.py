"""Case 3: two ranks, each bound to a core, train more slowly than one. Also late ranks."""

import unittest
from pathlib import Path
from typing import List, Optional

from tests.e2e.cases import CASES, CORES, LITTLE_MOVED, UNREAL_CORE, CaseTest, causes, lost, remark
from tests.e2e.ranks import OPEN_MPI, RECORD, UNBOUND, accounts, by_rank
from tests.e2e.support import Command, Run, columns, one
from tests.harness import Argument, Json, alone, compare, report, tool_json

TRAINING = CASES / "training_mpi"
# A core may have two hardware threads, and then there is room for the loaders.
BOUND: List[Argument] = ["--use-hwthread-cpus", "--bind-to", "hwthread"]
QUEUEING = ("narrow-affinity", "cpu-wait")
UNBINDING = "`mpirun --bind-to none`"
WORK_SECONDS = 5.6e-3
# As large as a batch. Small gradients on a slow link, since MPI really moves them.
GRADIENT_BYTES = 64 << 10
COPY_SECONDS = GRADIENT_BYTES / 100e6


def train(
    folder: Path, ranks: int, binding: Command, *options: Argument, **settings: Optional[Argument]
) -> Run:
    program: Command = [TRAINING, "--steps", 40, "--gradient-bytes", GRADIENT_BYTES]
    words = [*binding, *RECORD, *program, *options]
    return OPEN_MPI.launch(ranks, words, folder, SIM_LINK_MBPS=100, **LITTLE_MOVED, **settings)


@unittest.skipIf(len(CORES) < 2, "each rank needs a core")
@alone
class BoundRanksTest(CaseTest):
    loaders: List[Argument] = ["--loaders", 8, "--load-us", 2500]
    bound: Run

    @classmethod
    def setUpClass(cls) -> None:
        folder = cls.class_folder() / "bound"
        cls.bound = train(folder, 2, BOUND, *cls.loaders, SIM_IDLE_CORES=UNREAL_CORE)

    def assert_split(self, answer: Json, account: Json) -> None:
        ledger, step = answer["ledger"], account["step_seconds"]
        waited = account["peer_wait_seconds"]
        self.assert_near(answer["steps"]["seconds"], step, 0.2)
        self.assertAlmostEqual(ledger["peer_wait"], waited, delta=0.1 * step)
        self.assert_near(ledger["copy"], 3 * COPY_SECONDS, 0.1)
        self.assert_between(ledger["exchange"], 1e-5, 1.2 * account["collective_seconds"])
        # What the program cannot see is what remains of its step.
        known = WORK_SECONDS + 3 * COPY_SECONDS + ledger["peer_wait"] + ledger["exchange"]
        rest = answer["steps"]["seconds"] - known
        self.assert_between(lost(answer, *QUEUEING), 0.5 * rest, 1.15 * rest)

    def test_queueing_exchange_and_waiting_are_told_apart(self) -> None:
        for process, account in zip(by_rank(report(self.bound.folder)), accounts(self.bound)):
            self.assert_split(process, account)
            finding = one(process["findings"], cause="narrow-affinity")
            self.assertEqual(columns(finding["culprits"], "pid"), [account["pid"]])
            self.assertRegex(finding["evidence"], r"allowed on core \d+\b")
            self.assert_says(finding["advice"], UNBINDING, "`--map-by slot:PE=")

    def test_the_text_has_the_ranks_and_the_option(self) -> None:
        self.assert_says(
            self.prose_of("report", "--details", self.bound.folder),
            "2 ranks of training_mpi on 1 host, started by open-mpi, the worst first:",
            "step exchange peer-wait waited for", "narrow-affinity", UNBINDING,
        )

    def test_against_one_rank(self) -> None:
        # The lone rank of the story has cores for all its loaders, which here is to have no load.
        lone = train(self.new_folder(), 1, UNBOUND, "--loaders", 8, "--load-us", 0)
        pairs = by_rank(compare(lone.folder, self.bound.folder))
        self.assertEqual(columns(pairs, "rank"), [0, 1])
        for pair, account in zip(pairs, accounts(self.bound)):
            efficiency = accounts(lone)[0]["step_seconds"] / account["step_seconds"]
            self.assert_fields(pair["scaling"], ranks=2, baseline_ranks=1, kind="weak")
            self.assert_near(pair["scaling"]["efficiency"], efficiency, 0.3)
            self.assertGreater(lost(pair, "exchange", "no-peer-access"), 1.8 * COPY_SECONDS)
            self.assertIn(UNBINDING, one(pair["findings"], cause="narrow-affinity")["advice"])
            self.assertLess(pair["unexplained"], 0.25)
        text = self.prose_of("compare", lone.folder, self.bound.folder)
        self.assert_says(text, "Scaling efficiency:", "each does the same work as before")

    def test_with_no_idle_core_unbinding_is_not_promised_to_help(self) -> None:
        job = train(self.new_folder(), 2, BOUND, *self.loaders, SIM_IDLE_CORES="none")
        for process, account in zip(by_rank(report(job.folder)), accounts(job)):
            self.assert_split(process, account)
            self.assertNotIn("narrow-affinity", causes(process))
            finding = one(process["findings"], cause="cpu-wait")
            self.assertIn(account["pid"], columns(finding["culprits"], "pid"))
            self.assertIn("No core of the host was idle", finding["evidence"])


@alone
class LateRankTest(CaseTest):
    def late(self, *options: Argument, **settings: Optional[Argument]) -> Run:
        lateness: List[Argument] = ["--loaders", 0, "--steps", 30, "--late-sleep-us", 15000]
        return train(self.new_folder(), 2, UNBOUND, *lateness, *options, **settings)

    def assert_late(self, job: Run, late: int) -> Json:
        """Gives the process that waited."""
        document = tool_json("report", job.folder)
        waiter, truth = one(document["processes"], rank=1 - late), accounts(job)
        finding = one(waiter["findings"], cause="peer-wait")
        self.assert_near(finding["seconds_per_step"], truth[1 - late]["peer_wait_seconds"], 0.15)
        self.assertEqual(columns(finding["culprits"], "pid"), [truth[late]["pid"]])
        (summary,) = document["summaries"]
        self.assert_fields(summary, launcher="open-mpi", world_size=2, hosts=1)
        worst, other = summary["ranks"]
        self.assertEqual(worst["rank"], late)
        self.assert_near(worst["waited_for_seconds"], finding["seconds_per_step"])
        self.assertLess(worst["peer_wait_seconds"], other["peer_wait_seconds"] / 3)
        self.assert_says(
            self.prose_of("report", "--details", job.folder),
            f"100% of the waiting is for rank {late} (pid {truth[late]['pid']} on",
            "more of a step sleeping by the clock",
        )
        return waiter

    def test_in_a_collective_of_mpi(self) -> None:
        self.assertGreater(self.assert_late(self.late(), 1)["ledger"]["exchange"], 0)

    def test_a_rank_that_sleeps_unevenly_is_late_and_no_server(self) -> None:
        words = [*UNBOUND, *RECORD, CASES / "exchanges", "late-message", "uneven"]
        job = OPEN_MPI.launch(2, words, self.new_folder())
        waiter, late = by_rank(report(job.folder))
        self.assert_near(late["steps"]["seconds"], waiter["steps"]["seconds"], 0.2)
        self.assert_late(job, 1)

    def test_in_a_message(self) -> None:
        words = [*UNBOUND, *RECORD, CASES / "exchanges", "late-message"]
        self.assert_late(OPEN_MPI.launch(2, words, self.new_folder()), 1)

    def test_in_a_kernel_of_nccl(self) -> None:
        job = self.late("--collective", "nccl", "--transfer-us", 2000, "--late-rank", 0)
        ledger = self.assert_late(job, 0)["ledger"]
        self.assert_near(ledger["exchange"], 2e-3, 0.15)
        self.assert_near(ledger["kernel"], 5.1e-3)

    def test_at_the_light_level_mpi_is_still_split(self) -> None:
        self.assert_late(self.late(GPUI_LEVEL="light"), 1)

    def test_at_the_light_level_waiting_in_nccl_may_look_like_work(self) -> None:
        job = self.late("--collective", "nccl", "--steps", 10, GPUI_LEVEL="light")
        found = remark(one(report(job.folder), rank=0), "hidden-collectives")
        self.assert_says(found["evidence"], "NCCL's collectives", "may look like work")
