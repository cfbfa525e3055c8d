"""Case 2: molecular dynamics is no faster on two GPUs than on one."""

from typing import Optional

from tests.e2e.cases import CASES, LITTLE_MOVED, TWO_SOCKETS, CaseTest, causes, lost, remark
from tests.e2e.ranks import OPEN_MPI, RECORD, UNBOUND, accounts, by_rank
from tests.e2e.support import Command, Run, Settings, columns, one, run, select
from tests.harness import Argument, Json, compare, report

CAUSE = "no-peer-access"
STEPS = 80
ALL_STEPS = STEPS + 3
HALO_BYTES = 16 << 20
LINK_RATE = 10e9
APART: Settings = {**TWO_SOCKETS, **LITTLE_MOVED, "CUDA_VISIBLE_DEVICES": "1,2"}
PAIR = (
    "GPU 1 (GPU-b0b1b2b3) and GPU 2 (GPU-c0c1c2c3) of the host cannot reach each other.",
    "They are joined across the link between CPU sockets 0 and 1.",
)
OTHER_PAIR = (
    "Use GPUs 0 and 1, which have peer access through one PCIe switch:",
    "`CUDA_VISIBLE_DEVICES=GPU-a0a1a2a3,GPU-b0b1b2b3`",
    "Or run a separate job on each GPU.",
)


class OneProcessTest(CaseTest):
    apart: Run

    @classmethod
    def setUpClass(cls) -> None:
        folder = cls.class_folder() / "apart"
        cls.apart = run([CASES / "dynamics", "--steps", STEPS], folder, 0, **APART)

    def dynamics(self, *options: Argument, **settings: Optional[Argument]) -> Run:
        command: Command = [CASES / "dynamics", "--steps", STEPS, *options]
        return run(command, self.new_folder(), 0, **{**APART, **settings})

    def assert_priced(self, job: Run, *evidence: str, copies: int = 2 * ALL_STEPS) -> Json:
        finding = one(job.report()["findings"], cause=CAUSE)
        amount = f"{copies} copies, of {copies * HALO_BYTES / 1e9:.2f} GB"
        self.assert_says(finding["evidence"], amount, *evidence)
        # The program's own figure has its waits for a core too.
        least, most = 2 * HALO_BYTES / LINK_RATE, job.account["exchange_seconds"]
        self.assert_between(finding["seconds_per_step"], 0.95 * least, 1.05 * most)
        return finding

    def test_the_pair_its_path_the_cost_and_the_other_pair(self) -> None:
        self.assertEqual(self.apart.account["peers_enabled"], 0)
        finding = self.assert_priced(self.apart, *PAIR, "through the host, staged by the driver")
        self.assert_says(finding["advice"], *OTHER_PAIR)
        text = self.prose_of("report", "--details", self.apart.folder)
        self.assert_says(text, *PAIR, *OTHER_PAIR, "GPU 0 to GPU 1 by the host")

    def test_no_gpu_that_a_scheduler_withheld_is_advised(self) -> None:
        advice = remark(self.dynamics(SLURM_JOB_ID=7).report(), CAUSE)["advice"]
        self.assertRegex(advice, "^Run a separate job.*no pair of GPUs that was free for this job")

    def test_no_busy_gpu_is_advised(self) -> None:
        advice = remark(self.dynamics(SIM_NVML_BUSY=100).report(), CAUSE)["advice"]
        self.assertRegex(advice, "^Use GPUs 2 and 3")

    def test_the_transfers_that_went_through_the_host(self) -> None:
        routes = self.apart.report()["transfers"]
        self.assertEqual(columns(routes, "device", "peer_device"), [(0, 1), (1, 0)])
        for route in routes:
            self.assert_fields(
                route, direction="peer-to-peer", count=ALL_STEPS, bytes=ALL_STEPS * HALO_BYTES,
                unwaited=0, failed=0, link_bytes_per_second=15.76e9,
            )
            self.assert_near(route["bytes_per_second"], LINK_RATE / 2)

    def test_against_one_gpu_it_is_no_faster(self) -> None:
        lone = self.dynamics("--gpus", 1)
        self.assertNotIn(CAUSE, causes(lone.report()))
        (pair,) = compare(lone.folder, self.apart.folder)
        self.assert_near(pair["steps"]["seconds"], self.apart.account["step_seconds"], 0.3)
        self.assert_fields(pair["scaling"], gpus=2, baseline_gpus=1, kind="strong")
        speedup = lone.account["step_seconds"] / self.apart.account["step_seconds"]
        self.assert_near(pair["scaling"]["speedup"], speedup, 0.3)
        self.assertGreater(lost(pair, CAUSE), 2e-3)
        self.assertNotIn("different-work", causes(pair))
        self.assert_says(remark(pair, CAUSE)["evidence"], *PAIR)

    def test_the_advised_pair_copies_at_the_full_rate_and_has_no_finding(self) -> None:
        advice = remark(self.apart.report(), CAUSE)["advice"]
        job = self.dynamics(CUDA_VISIBLE_DEVICES=advice.split("=")[1].split("`")[0])
        process = job.report()
        self.assertEqual(job.account["peers_enabled"], 2)
        self.assertNotIn(CAUSE, causes(process))
        for route in process["transfers"]:
            self.assert_near(route["bytes_per_second"], LINK_RATE)

    def test_access_that_is_possible_but_never_enabled(self) -> None:
        job = self.dynamics("--enable", "never", CUDA_VISIBLE_DEVICES="0,1")
        finding = self.assert_priced(job, "can reach each other, but peer access is not enabled")
        self.assert_says(finding["advice"], "cudaDeviceEnablePeerAccess")

    def test_halos_staged_by_hand(self) -> None:
        job = self.dynamics("--exchange", "by-hand")
        self.assert_priced(job, *PAIR, "by way of the program's own buffer", copies=4 * ALL_STEPS)

    def test_a_refusal_to_enable_on_a_machine_with_no_good_pair(self) -> None:
        job = self.dynamics("--enable", "regardless", "--exchange", "unified", SIM_PEERS="none")
        self.assertRegex(self.assert_priced(job, *PAIR)["advice"], "^Run a separate job.*no pair")
        failed = select(job.report()["failed_calls"], call="cuCtxEnablePeerAccess")
        self.assertEqual(columns(failed, "result_name"), ["CUDA_ERROR_PEER_ACCESS_UNSUPPORTED"] * 2)

    def test_at_the_light_level_it_is_a_note(self) -> None:
        found = one(self.dynamics(GPUI_LEVEL="light").report()["notes"], cause=CAUSE)
        self.assert_says(found["evidence"] + found["advice"], *PAIR, *OTHER_PAIR)


class RanksTest(CaseTest):
    """The ranks stage their halos through MPI, and never call a peer copy."""

    def dynamics(self, ranks: int, *options: Argument) -> Run:
        # A small halo on a slow link, since MPI really moves it.
        program: Command = [CASES / "dynamics_mpi", "--steps", STEPS, "--halo-bytes", 1 << 18]
        words = [*UNBOUND, *RECORD, *program, *options]
        return OPEN_MPI.launch(ranks, words, self.new_folder(), SIM_LINK_MBPS=150, **APART)

    def assert_staged(self, job: Run) -> None:
        for process, account in zip(by_rank(report(job.folder)), accounts(job)):
            self.assertNotIn("peer-to-peer", columns(process["transfers"], "direction"))
            finding = one(process["findings"], cause=CAUSE)
            self.assert_says(
                finding["evidence"], "cannot reach each other", PAIR[1],
                f"{2 * ALL_STEPS} copies", "on their way to or from MPI",
            )
            self.assert_says(finding["advice"], *OTHER_PAIR)
            least, most = 2 * (1 << 18) / 150e6, account["exchange_seconds"]
            self.assert_between(finding["seconds_per_step"], 0.95 * least, 1.1 * most)

    def test_two_ranks_against_one(self) -> None:
        lone, both = self.dynamics(1), self.dynamics(2)
        self.assert_staged(both)
        self.assertNotIn(CAUSE, causes(one(report(lone.folder), rank=0)))
        speedup = accounts(lone)[0]["step_seconds"] / accounts(both)[0]["step_seconds"]
        pairs = compare(lone.folder, both.folder)
        self.assertEqual(sorted(columns(pairs, "rank")), [0, 1])
        for pair in pairs:
            self.assert_fields(pair["scaling"], ranks=2, baseline_ranks=1, kind="strong")
            self.assert_near(pair["scaling"]["efficiency"], speedup / 2, 0.25)
            self.assertGreater(lost(pair, CAUSE), 2e-3)
        text = self.prose_of("compare", lone.folder, both.folder)
        self.assert_says(text, "Scaling efficiency:", "they share the same work", *PAIR)

    def test_with_calls_that_do_not_block(self) -> None:
        self.assert_staged(self.dynamics(2, "--exchange", "nonblocking"))
