"""A program does the same traced as bare, whatever it does with signals, children and libraries."""

import shutil
import signal
import unittest
from typing import List, Optional

from tests.e2e.support import LOOKUPS, PROGRAMS, Run, Started, TraceTest, columns, one, preload
from tests.harness import ASAN_RUNTIME, LIBRARY, Argument, prefers_quiet, report

CONDUCT = PROGRAMS / "conduct"
FAMILY = PROGRAMS / "family"
UNLOADER = PROGRAMS / "unloader"
HOOK = PROGRAMS / "dlsym_hook.so"
STATUS = 7
CHILDREN = 40


class HarmlessTest(TraceTest):
    def unchanged(self, *command: Argument, status: int = 0, **settings: Optional[Argument]) -> Run:
        """The traced run, whose output and status are those of the bare one."""
        with Started(command, self.new_folder(), {**settings, "LD_PRELOAD": preload()}) as started:
            run = self.traced(*command, status=status, **settings)
            bare = started.finish(status)
        self.assertEqual((run.stdout, run.stderr), (bare.stdout, bare.stderr))
        return run

    def assert_launches(self, run: Run, launches: int) -> None:
        process = run.report()
        self.assertEqual(
            (process["calls"]["launch"], process["gpu"]["kernels"], process["dropped"]),
            (launches, launches, 0),
        )


class SignalTest(HarmlessTest):
    def test_dispositions_mask_and_pending_signals(self) -> None:
        for then in ["print", "exec"]:
            with self.subTest(then):
                run = self.unchanged(CONDUCT, "signal-state", then)
                self.assertEqual(run.facts[f"signal_{signal.SIGPIPE.value}"], 10011)
                self.assert_launches(run, 1)

    def test_delivery_by_sigwait_sigchld_and_eintr(self) -> None:
        run = self.unchanged(CONDUCT, "receive-signals")
        self.assert_fields(
            run.facts, children_ended=0, has_no_child=1, awaited=signal.SIGTERM, its_own_child=1,
            interrupted=50, handled_elsewhere=0,
        )
        self.assert_launches(run, 101)

    def test_a_warning_into_a_closed_pipe_raises_no_signal(self) -> None:
        run = self.unchanged(CONDUCT, "closed-pipe", GPUI_MAX_MB="bad")
        self.assertEqual(run.facts[f"signal_{signal.SIGPIPE.value}"], 10000)


class DescriptorTest(HarmlessTest):
    def test_the_same_numbers_and_none_leaks_over_exec(self) -> None:
        for closed, lowest in [("none", 3), ("stdin", 0)]:
            with self.subTest(closed):
                run = self.unchanged(CONDUCT, "descriptors", closed)
                self.assert_fields(run.facts, next_at_first=lowest, next_later=lowest, open_2=1)
                self.assert_launches(run, 1)

    def test_closing_all_of_them(self) -> None:
        run = self.unchanged(CONDUCT, "close-everything", 100000, status=STATUS)
        self.assert_launches(run, 100001)


class FamilyTest(HarmlessTest):
    def start_children(self, how: str) -> Run:
        run = self.traced(FAMILY, "children", how)
        self.assertEqual((run.facts["children"], run.stderr), (CHILDREN, ""))
        self.assert_launches(run, run.facts["launches"])
        return run

    def test_children_started_under_load(self) -> None:
        for how in ["fork", "fork-and-exec", "vfork", "vfork-and-fail", "posix_spawn"]:
            with self.subTest(how):
                self.assertEqual(one(report(self.start_children(how).folder))["ended"], "exit")

    @unittest.skipIf(ASAN_RUNTIME, "the program's threads can leave the sanitizer's malloc locked")
    def test_children_forked_under_load_that_call_cuda(self) -> None:
        run = self.start_children("fork-and-call")
        children = [process for process in report(run.folder) if process["pid"] != run.pid]
        self.assertEqual(columns(columns(children, "calls"), "launch"), [1] * CHILDREN)

    def test_a_child_forked_by_a_thread_ends_with_it(self) -> None:
        run = self.unchanged(FAMILY, "fork-from-a-thread")
        self.assertEqual(run.facts, {"child_status": 0})
        self.assertEqual(columns(report(run.folder), "ended"), ["exit", "exit"])

    def test_a_signal_handler_that_forks_inside_a_fork_is_not_held_up(self) -> None:
        self.assertLess(self.traced(PROGRAMS / "nested_fork").facts["slowest_ms"], 2500)

    @prefers_quiet
    @unittest.skipIf(ASAN_RUNTIME, "the sanitizer makes any fork slow")
    def test_a_thread_that_is_stuck_in_taking_a_stack_holds_a_fork_up_for_under_10_ms(self) -> None:
        runs = [self.traced(PROGRAMS / "fork_in_walk", "fork") for _ in range(3)]
        self.assertEqual([run.facts["child_status"] for run in runs], [0] * 3)
        self.assertLess(min(run.facts["fork_ms"] for run in runs), 10)

    def test_thousands_of_brief_threads(self) -> None:
        run = self.unchanged(FAMILY, "brief-threads")
        self.assert_launches(run, 8000)
        self.assertLess(run.trace.stat().st_size, 4 << 20)  # a chunk for each would take 125 MiB


@unittest.skipIf(ASAN_RUNTIME, "the sanitizer's allocator cannot be replaced")
class OwnAllocatorTest(TraceTest):
    def test_no_child_inherits_a_lock_that_the_librarys_thread_holds(self) -> None:
        facts = self.traced(PROGRAMS / "own_allocator", "fork").facts
        self.assertGreater(facts["visits"], 1)
        self.assertEqual(facts["locked_out"], 0)

    @prefers_quiet
    def test_a_stuck_thread_holds_a_fork_up_for_under_10_ms(self) -> None:
        facts = self.traced(PROGRAMS / "own_allocator", "stuck").facts
        self.assertIn(facts["fastest_ms"], range(5, 10))


class ExitTest(HarmlessTest):
    def test_calls_from_exit_handlers_and_destructors(self) -> None:
        for first_call_in, launches in [("main", 4), ("handler", 2), ("destructor", 1)]:
            with self.subTest(first_call_in):
                process = self.unchanged(CONDUCT, "at-exit", first_call_in, status=STATUS).report()
                self.assertEqual((process["ended"], process["calls"]["launch"]), ("exit", launches))

    def test_the_trace_grows_in_the_exit_of_the_last_thread(self) -> None:
        run = self.unchanged(FAMILY, "last-thread")
        self.assert_launches(run, run.facts["launches"])

    def test_underscore_exit_runs_no_handler_and_flushes_no_output(self) -> None:
        run = self.unchanged(CONDUCT, "_exit", status=STATUS)
        self.assertEqual(run.stdout, "written 1\n")
        self.assert_launches(run, 1)


class DriverStateTest(HarmlessTest):
    def test_stream_capture(self) -> None:
        run = self.unchanged(CONDUCT, "capture")
        self.assertEqual(run.facts, {"ended": 0, "launched": 0})
        self.assertEqual(len(run.events(kind="launch", captured=1)), 2)
        process = run.report()
        is_whole = process["level"] == "full"  # else the graph's two nodes are timed
        self.assert_fields(process["gpu"], kernels=1 if is_whole else 3, graphs=int(is_whole))

    def test_device_reset(self) -> None:
        run = self.unchanged(CONDUCT, "reset")
        self.assert_fields(run.facts, reset=0, same_handle=1)
        names = ["kernel", "after_reset", "after_reset"]
        self.assertEqual(columns(run.events(kind="launch", result=0), "name"), names)
        self.assertEqual(columns(run.events(kind="gpu-kernel"), "name"), names)


class LibraryTest(HarmlessTest):
    def test_exceptions_pass_and_recording_goes_on(self) -> None:
        run = self.unchanged(PROGRAMS / "exceptions")
        self.assert_fields(run.facts, before=2, after=2, through_the_driver=2, through_mpi=2)
        self.assertEqual(columns(run.calls(), "api"), ["cuInit", "cuStreamSynchronize"])
        self.assertEqual(columns(run.events(kind="exchange"), "call"), ["MPI_Barrier"])
        self.assert_fields(run.report(), dropped=2, open_calls=[])

    @unittest.skipIf(ASAN_RUNTIME, "the sanitizer does not follow an exception to another stack")
    def test_exceptions_on_small_stacks_leak_no_memory(self) -> None:
        run = self.traced(PROGRAMS / "exceptions", "often")
        self.assertEqual(run.report()["dropped"], 102 * 4)
        self.assertLess(run.facts["grown_bytes"], 128e6)  # a stack for each thread takes 200 MB

    @unittest.skipIf(ASAN_RUNTIME, "the sanitizer has thread-local data too")
    def test_the_loaders_room_for_thread_local_data_is_left_to_the_program(self) -> None:
        for number in range(64):
            shutil.copy(PROGRAMS / "static_tls.so", self.scratch / f"{number}.so")
        command: List[Argument] = [PROGRAMS / "recorded", "load-all", self.scratch]
        bare = self.untraced(*command).facts["loaded"]
        traced = self.traced(*command).facts["loaded"]
        self.assertIn(bare, range(1, 64))
        self.assertGreaterEqual(traced, bare - 1)  # the loader rounds that room up to 64 bytes

    def test_dlclose_of_a_plugin(self) -> None:
        run = self.unchanged(UNLOADER, "plugin", PROGRAMS / "plugin.so")
        self.assertEqual(run.facts["still_loaded"], 0)
        self.assert_launches(run, 9)

    def test_dlclose_of_the_library_itself(self) -> None:
        run = self.untraced(UNLOADER, "tracer", LIBRARY)
        self.assertEqual((run.facts, run.stderr), ({"result": 0}, ""))
        self.assertEqual(run.report()["ended"], "exit")

    def test_another_hook_of_dlsym_and_ours_both_work(self) -> None:
        bare = self.traced(LOOKUPS, "dlsym", LD_PRELOAD=preload(HOOK))
        self.assertEqual(bare.facts["hooked_syncs"], 1)
        for order, chains in [([LIBRARY, HOOK], None), ([LIBRARY, HOOK], 1), ([HOOK, LIBRARY], 1)]:
            with self.subTest(first=order[0].name, chains=chains):
                run = self.traced(LOOKUPS, "dlsym", LD_PRELOAD=preload(*order), HOOK_CHAINS=chains)
                self.assertEqual((run.stdout, run.stderr), (bare.stdout, ""))
                self.assert_fields(run.report()["calls"], launch=1, copy=1, sync=2)

    def test_an_earlier_hook_of_dlsym_that_skips_ours_is_named(self) -> None:
        bare = self.traced(LOOKUPS, "dlsym", LD_PRELOAD=preload(HOOK))
        run = self.traced(LOOKUPS, "dlsym", LD_PRELOAD=preload(HOOK, LIBRARY))
        self.assertEqual(run.stdout, bare.stdout)
        self.assert_one_line(run.stderr, HOOK, "LD_PRELOAD")
        self.assertEqual(self.traced("true", LD_PRELOAD=preload(HOOK, LIBRARY)).stderr, "")
