"""Untraced processes are named. The machine's other work may be named beside them, and rightly."""

import os
import pwd
import unittest

from tests.e2e.neighbours import CORE, HOST_BOUND_JOB, SPIN, culprits, hog
from tests.e2e.support import PROGRAMS, TraceTest, columns, one, run
from tests.harness import alone, compare

NOBODY = 65534


@alone
class StrangerTest(TraceTest):
    def test_a_hog_with_its_user_command_and_job(self) -> None:
        with hog("etl", "--password", "hunter2", "db://ann:sesame@db", SLURM_JOB_ID="4711") as pid:
            job = self.traced(*HOST_BOUND_JOB)
        culprit = one(culprits(job.report(), "cpu-wait"), pid=pid)
        user = pwd.getpwuid(os.getuid()).pw_name
        self.assert_fields(culprit, id=None, user=user, job="slurm job 4711", suspected=False)
        self.assertEqual(culprit["command"], "sh")
        self.assertNotRegex(job.trace.read_bytes(), b"hunter2|sesame")

    def test_forked_workers_count_as_their_parent(self) -> None:
        with hog("pool", script=f"{SPIN} & {SPIN} & wait") as pid:
            job = self.traced(*HOST_BOUND_JOB, GPUI_COMMANDS="full")
        named = culprits(job.report(), "cpu-wait")
        self.assertEqual([row["pid"] for row in named if row["command"].endswith("pool")], [pid])

    @unittest.skipUnless(os.getuid() == 0, "only root can start another user's process")
    def test_another_users_process_shows_only_its_program(self) -> None:
        with hog("private-argument", uid=NOBODY, SLURM_JOB_ID="private-job") as pid:
            job = self.traced(*HOST_BOUND_JOB)
        culprit = one(culprits(job.report(), "cpu-wait"), pid=pid)
        self.assert_fields(culprit, command="sh", user=pwd.getpwuid(NOBODY).pw_name)
        self.assertNotRegex(job.trace.read_bytes(), b"private-(argument|job)")

    def test_a_sleeping_job_is_followed_to_its_starved_worker(self) -> None:
        with hog() as pid:
            process = self.traced(PROGRAMS / "waiter", "worker", CORE).report()
        self.assertIn(pid, columns(culprits(process, "cpu-wait"), "pid"))
        self.assertGreater(one(process["findings"], cause="cpu-wait")["share"], 0.2)

    def test_one_folder_with_a_run_alone_and_one_beside_a_hog(self) -> None:
        folder = self.new_folder()
        alone = run(HOST_BOUND_JOB, folder)
        with hog() as pid:
            shared = run(HOST_BOUND_JOB, folder)
        if alone.account["step_seconds"] > 0.013:
            self.skipTest("the core was not free for the run alone")
        pair = one(compare(folder))
        self.assert_fields(pair, baseline_pid=alone.pid, pid=shared.pid, verdict="slower")
        self.assertIn(pid, columns(culprits(pair, "cpu-wait"), "pid"))
