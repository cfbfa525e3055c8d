"""What a trace keeps through a kill, a hang, and a run far longer than its bound."""

import os
import struct
import time
import unittest

from tests.gpu.promises import built
from tests.gpu.support import GpuTest, finish, print_figure, start
from tests.gpu.test_other_profilers import CUPTIS
from tests.harness import Json, report

# Well over the second that GPU records may be behind, so that a trace with none of it fails.
BUSY_SECONDS = 2.6
# Never ends within the test, but does end should the kill fail.
ENDLESS_US = 20000000
SOAK_KERNELS = 10000000
MIB = 1 << 20


class Endurance(GpuTest):
    def killed(self, mode: str, kernel_us: int) -> Json:
        """Kills a busy program, and checks that every call that had returned is in its trace."""
        tally = self.scratch / "tally"
        with start([built("endurance.cu"), mode, kernel_us, tally], self.alone) as running:
            try:
                assert running.stdout
                started = running.stdout.readline()
                time.sleep(BUSY_SECONDS)
                killed_at = time.clock_gettime(time.CLOCK_MONOTONIC)
            finally:
                running.kill()
            _, errors = running.communicate()
        self.assertEqual((running.returncode, errors), (-9, ""))
        self.keep({})
        launches, syncs = struct.unpack("2Q", tally.read_bytes())
        (process,) = report(self.alone)
        life_seconds = killed_at - float(started)
        print_figure(
            f"{process['calls']['launch']} of {launches} launches, {process['calls']['sync']} of "
            f"{syncs} syncs; killed at {life_seconds:.2f} s, trace until {process['seconds']:.2f}, "
            f"GPU until {process['gpu_until_seconds']}; open {process['open_calls']}"
        )
        self.assertEqual((process["ended"], process["level"]), ("killed", "full"))
        # The kill may fall between the record of a call and the program's count of it.
        self.assertIn(process["calls"]["launch"] - launches, (0, 1))
        self.assertIn(process["calls"]["sync"] - syncs, (0, 1))
        # The trace's clock starts a little later, when the driver has been loaded.
        self.assertAlmostEqual(process["seconds"], life_seconds, delta=0.5)
        return process

    def check_kill(self, mode: str, kernel_us: int) -> None:
        process = self.killed(mode, kernel_us)
        self.assertIsNotNone(process["gpu_until_seconds"], "no GPU record was kept")
        self.assertLessEqual(process["seconds"] - process["gpu_until_seconds"], 1)
        self.assertEqual(process["dropped"], 0)
        self.assertLessEqual(process["gpu"]["kernels"], process["calls"]["launch"])
        # One long stream, so what is timed must cover the time up to its last record.
        timed_seconds = sum(kernel["total_seconds"] for kernel in process["kernels"])
        self.assertGreater(timed_seconds, 0.5 * (BUSY_SECONDS - 1))

    def test_kill_unsynced_20_us(self) -> None:
        self.check_kill("unsynced", 20)

    def test_kill_unsynced_5_ms(self) -> None:
        self.check_kill("unsynced", 5000)

    def test_kill_unsynced_200_ms(self) -> None:
        self.check_kill("unsynced", 200000)

    def test_kill_in_a_deep_queue_after_short_kernels(self) -> None:
        self.check_kill("after-short", 200000)

    def test_work_read_from_an_overdue_buffer_is_there_once(self) -> None:
        for number, cupti in enumerate(["", *CUPTIS]):
            with self.subTest(cupti):
                folder = self.scratch / f"cupti-{number}"
                command = [built("endurance.cu"), "after-short", "50000", self.scratch / "tally"]
                with start(list(map(str, command)), folder, GPUI_CUPTI=cupti) as running:
                    assert running.stdout
                    running.stdout.readline()
                    time.sleep(1.7)
                    (midway,) = report(folder)
                    finish(running)
                (process,) = report(folder)
                behind = midway["seconds"] - midway["gpu_until_seconds"]
                print_figure(f"CUPTI {process['cupti_version']}: {behind:.2f} s behind midway")
                self.assertLess(behind, 1)
                gpu = process["gpu"]
                self.assertEqual((gpu["kernels"], gpu["untimed"]), (process["calls"]["launch"], 0))

    def test_kill_one_behind_20_us(self) -> None:
        self.check_kill("one-behind", 20)

    def test_kill_one_behind_5_ms(self) -> None:
        self.check_kill("one-behind", 5000)

    def test_kill_one_behind_200_ms(self) -> None:
        self.check_kill("one-behind", 200000)

    def test_a_hang_shows_as_an_open_call(self) -> None:
        process = self.killed("hang", ENDLESS_US)
        (call,) = process["open_calls"]
        self.assertEqual(
            (call["call"], call["runtime_name"], call["tid"]),
            ("cuStreamSynchronize", "cudaStreamSynchronize", process["pid"]),
        )
        self.assertAlmostEqual(call["seconds"], BUSY_SECONDS, delta=0.5)
        self.assertIn("open-call", [note["cause"] for note in process["notes"]])

    @unittest.skipUnless(os.environ.get("GPUI_TEST_SOAK") == "1", "GPUI_TEST_SOAK is not 1")
    def test_soak(self) -> None:
        soak = start([built("endurance.cu"), "soak", SOAK_KERNELS], self.alone, GPUI_MAX_MB="32")
        resident_mib = [int(line) // MIB for line in finish(soak).stdout.split()]
        (trace,) = self.alone.glob("*.gpui")
        (process,) = report(self.alone)
        print_figure(
            f"{trace.stat().st_size / MIB:.1f} MiB; {process['calls']}, CUPTI {process['gpu']}; "
            f"detail from {process['detail_from_seconds']:.1f} of {process['seconds']:.1f} s; "
            f"resident MiB after each tenth {resident_mib}"
        )
        self.assertLessEqual(trace.stat().st_size, 32 * MIB)
        self.assertEqual(
            (process["calls"]["launch"], process["gpu"]["kernels"], process["calls"]["sync"]),
            (SOAK_KERNELS, SOAK_KERNELS, SOAK_KERNELS // 1000),
        )
        self.assertTrue(0 < process["detail_from_seconds"] < process["seconds"])
        # A leak of two bytes a kernel fails.
        self.assertLessEqual(max(resident_mib[3:]) - resident_mib[3], 8)
