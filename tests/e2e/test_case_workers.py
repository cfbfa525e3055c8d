"""Case 8: a library pins the main thread, and the workers started later inherit that."""

import re
import unittest

from tests.e2e.cases import CASES, CORES, SIM_HOST, CaseTest, causes, lost
from tests.e2e.support import Run, columns, one, preload
from tests.harness import LIBRARY, alone

LOAD_SECONDS = 4e-3


@unittest.skipIf(len(CORES) < 2, "there is nothing to narrow")
class WorkersTest(CaseTest):
    def train(self, pin: str, workers: int) -> Run:
        return self.traced(
            CASES / "workers", "--pin", pin, "--workers", workers, "--steps", 80,
            LD_PRELOAD=preload(SIM_HOST, LIBRARY), SIM_IDLE_CORES=CORES[1],
        )

    @alone
    def test_the_cause_its_cost_and_the_remedy(self) -> None:
        job = self.train("yes", 4)
        process, account = job.report(), job.account
        self.assertEqual(account["cores"], 1)
        finding = one(process["findings"], cause="narrow-affinity")
        self.assertEqual(columns(finding["culprits"], "pid"), [job.pid])
        # With a core each, the workers would take as long as one of them.
        queued = account["step_seconds"] - LOAD_SECONDS
        found = lost(process, "narrow-affinity", "cpu-wait")
        self.assert_between(found, 0.6 * queued, 1.1 * queued)
        self.assertGreater(finding["seconds_per_step"], LOAD_SECONDS)
        text = self.prose_of("report", job.folder)
        self.assert_says(
            text, "It waits for its worker processes", f"allowed on core {CORES[0]}.",
            f"It started on {len(CORES)} cores and then bound itself", "Workers inherit a binding",
        )
        (cores,) = re.findall(r"more cores, such as (\S+)\.", finding["advice"])
        self.assertNotIn("taskset", finding["advice"])  # the job has ended
        self.assertEqual(re.split("[-,]", cores), [str(core) for core in CORES[:2]])

    def test_without_the_pinning_there_is_no_such_finding(self) -> None:
        job = self.train("no", 1)
        self.assertEqual(job.account["cores"], len(CORES))
        self.assertNotIn("narrow-affinity", causes(job.report()))
