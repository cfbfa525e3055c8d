"""CUDA calls need no more of the program's stack than they do without the library."""

import subprocess
import unittest

from tests.checks.test_library_symbols import MOST_THREAD_LOCAL_BYTES
from tests.e2e.support import PROGRAMS, Started, TraceTest, one, preload
from tests.harness import ASAN_RUNTIME, plain_only

SMALL_STACK = PROGRAMS / "small_stack"


class SmallStackTest(TraceTest):
    def most_that_may_be_used(self, scenario: str) -> int:
        """In bytes, by the program without the library, and with no help from the loader."""
        for used in range(16 << 10, 0, -512):
            settings = {"LD_PRELOAD": preload(), "LD_BIND_NOW": "1"}
            command = ["sh", "-c", 'ulimit -c 0; exec "$@"', "sh", str(SMALL_STACK), scenario]
            with Started([*command, used], self.new_folder(), dict(settings)) as bare:
                bare.process.communicate()
                if bare.process.returncode == 0:
                    return used
        raise subprocess.SubprocessError("it does not run on such a stack at all")

    @plain_only
    def test_first_and_later_calls_on_a_stack_that_is_all_but_full(self) -> None:
        for scenario in ["thread", "coroutine", "coroutine-in-array"]:
            with self.subTest(scenario):
                used = self.most_that_may_be_used(scenario)
                used -= MOST_THREAD_LOCAL_BYTES * (scenario == "thread")  # they lie on its stack
                run = self.traced(SMALL_STACK, scenario, used)
                process = run.report()
                self.assertEqual((process["gpu"]["kernels"], process["dropped"]), (5000, 0))
                site = one(process["call_sites"], call="cuStreamSynchronize")
                functions = [frame["function"] for frame in site["stack"][:2]]
                self.assertEqual(functions, ["launch_and_wait", "call_cuda"])

    @unittest.skipIf(ASAN_RUNTIME, "the sanitizer does not follow a cancellation")
    def test_a_thread_can_be_cancelled_in_such_a_call(self) -> None:
        self.assertEqual(self.traced(SMALL_STACK, "cancelled").facts, {"cancelled": 1})
