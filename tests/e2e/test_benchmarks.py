"""The benchmarks run, and their arithmetic is right. Their figures are not judged here."""

import subprocess
import sys

from tests.bench import other_tools
from tests.bench.auto_turns import Switched, Turn, p99_change
from tests.bench.figures import Figure, added_percent, figure
from tests.bench.gpu_jobs import for_all, warm_up
from tests.bench.workers import Worker
from tests.e2e.support import environment, wait_until
from tests.harness import ASAN_RUNTIME, BUILD, LIBRARY, ROOT, ScratchTest, report
from tests.trace_format import RECORDER_PID_AT
from tests.windows import header_field

# Its steps take 1 ms by its own clock, or 2 ms when it is traced.
PRETENDER = """
import ctypes, itertools, os, sys, time
driver = ctypes.CDLL(sys.argv[1])
for step in itertools.count():
    driver.cuLaunchKernel(b"kernel", *[1] * 7, None, None, None)
    print("steps", step, step * (2 if "GPUI_DIR" in os.environ else 1) / 1000, flush=True)
    time.sleep(0.002)
"""

# Its steps take 1 ms by its own clock, or 2% more when its calls go through the library.
SWITCHED_PRETENDER = """
import ctypes, itertools, os, sys, time
driver, seconds = ctypes.CDLL(sys.argv[1]), 0
driver.cuInit(0)
for step in itertools.count():
    for _ in range(20):
        driver.cuLaunchKernel(b"kernel", *[1] * 7, None, None, None)
    time.sleep(0.003)
    with open(os.environ["BYPASS_FILE"], "rb") as switch:
        seconds += 0.001 if switch.read()[0] else 0.00102
    print("steps", step, f"{seconds:.9f}", flush=True)
"""


class Benchmarks(ScratchTest):
    def setUp(self) -> None:
        super().setUp()
        if ASAN_RUNTIME:
            self.skipTest("they preload the library into programs built with no sanitizer")

    def test_intervals(self) -> None:
        result = figure([2, 4, 4, 4, 5, 5, 7, 9])
        self.assertEqual(result.text("", 2), "5.00 ± 1.78")
        self.assertEqual(added_percent([11, 22], [10, 20]).text("%"), "10.0 ± 0.0%")
        verdicts = [Figure(5, 1).against(target) for target in (7, 5.5, 4.5, 3)]
        self.assertEqual(verdicts, ["met", "likely met", "likely missed", "missed"])

    def test_library_cost(self) -> None:
        options = ["--rounds", "2", "--calls", "16000", "--processes", "2"]
        command = [sys.executable, "-m", "tests.bench.library_cost", *options]
        table = subprocess.check_output(command, cwd=ROOT, encoding="utf-8")
        self.assertRegex(table, r"a launch, on 16 threads +[1-9]\d* ± \d+ ns")
        self.assertRegex(table, r"a process with no CUDA .* ms")

    def test_the_example_job_says_that_the_simulated_driver_refuses_its_kernel(self) -> None:
        done = subprocess.run([BUILD / "examples/job"], env=environment({"LD_PRELOAD": None}),
                              capture_output=True, encoding="utf-8")
        self.assertEqual((done.returncode, done.stderr),
                         (1, "job: cuModuleLoadData failed with CUDA error 200\n"))

    def test_job_cost(self) -> None:
        options = "--processes 2 --turns 1 --fork-ms 1 --starts 1 --first-batches 1".split()
        command = [sys.executable, "-m", "tests.bench.job_cost", *options, "--other", str(LIBRARY)]
        variables = environment({"LD_PRELOAD": None, "GPUI_TEST_BUILD": BUILD})
        table = subprocess.check_output(command, cwd=ROOT, env=variables, encoding="utf-8")
        self.assertRegex(table, r"threads +1 ± 0( +\+1 ± 0){4}")
        self.assertRegex(table, r"a process with no CUDA")

    def test_turns_give_each_tool_its_own_time(self) -> None:
        driver = BUILD / "tests" / "bench" / "idle" / "libcuda.so.1"
        command = [sys.executable, "-c", PRETENDER, str(driver)]
        workers = {name: Worker(command, name, self.scratch / name)
                   for name in ("bare", "light", "full")}
        try:
            for_all(warm_up, list(workers.values()))
            times = other_tools.take_turns(workers, 2)
            sizes = other_tools.size_cells(workers)
        finally:
            for_all(Worker.kill, list(workers.values()))
            for_all(Worker.wait, list(workers.values()))
        self.assertEqual(other_tools.cost_cells(times, False), [*["+100.0 ± 0.0%"] * 2, "", "", ""])
        self.assertRegex(sizes[0], r"^[1-9][\d.]+; [1-9][\d.]+$")

    def test_the_tail_is_compared_and_not_the_middle(self) -> None:
        pairs = [(Turn(False, 0, 0, 1, 3.0 if i % 20 == 0 else 1), Turn(True, 0, 0, 1, 2.0))
                 for i in range(2000)]
        self.assertEqual(p99_change(pairs), Figure(50, 0))

    def test_turns_inside_one_process(self) -> None:
        driver = BUILD / "tests" / "bench" / "idle" / "libcuda.so.1"
        command = [sys.executable, "-c", SWITCHED_PRETENDER, str(driver)]
        worker = Switched(command, self.scratch / "job")
        try:
            warm_up(worker)
            turns = worker.take_turns(2.2, 0)
            steps = worker.resume()[0]
        finally:
            worker.kill()
            worker.wait()
        wait_until(lambda: header_field(worker.trace, "<I", RECORDER_PID_AT) == [0])
        self.assertGreater(turns.counting_percent().mean, 0)
        self.assertLess(turns.counting_percent().mean, 2.01)
        seen = report(worker.trace)[0]["calls"]["launch"]
        self.assertTrue(0 < seen < 20 * (steps - len(turns.pairs) / 4), (seen, steps))
