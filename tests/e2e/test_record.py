"""gpuinterpose record, and the calls of the tool that are wrong."""

import shutil
import signal

from tests.e2e.support import CALLS, LIFETIME, PROGRAMS, Run, Started, TraceTest, preload
from tests.harness import LIBRARY, TOOL, Argument, Json, report, tool


class RecordTest(TraceTest):
    def record(self, *arguments: Argument, status: int = 0) -> Run:
        return self.traced(TOOL, "record", *arguments, status=status, LD_PRELOAD=preload())

    def only_process(self, folder: str) -> Json:
        (process,) = report(self.scratch / folder)
        return process

    def test_options_and_output(self) -> None:
        run = self.record("-o", "out", "--level", "light", "--label", "net", "--", CALLS, "start")
        self.assertEqual((run.facts["init"], run.stderr), (0, ""))
        self.assert_fields(
            self.only_process("out"), level="light", label="net", command=f"{CALLS} start"
        )

    def test_graphs_by_node(self) -> None:
        run = self.record("--graphs", "nodes", CALLS, "graph")
        self.assert_fields(run.report()["gpu"], graphs=0, kernels=8)

    def test_level_off(self) -> None:
        self.assertEqual(self.record("--level", "off", "--", CALLS, "start").facts["init"], 0)
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_a_command_that_changes_folder_still_writes_here(self) -> None:
        (self.scratch / "elsewhere").mkdir()
        self.record("-o", "out", "--", "sh", "-c", 'cd elsewhere && "$0" launches; true', CALLS)
        self.assertEqual(self.only_process("out")["calls"]["launch"], 4)

    def test_the_exit_status_is_the_commands(self) -> None:
        self.assertEqual(self.record("--", LIFETIME, "end", status=7).report()["ended"], "exit")

    def test_signals_reach_the_command(self) -> None:
        for number in [signal.SIGTERM, signal.SIGUSR1]:
            command = [str(TOOL), "record", "--", str(LIFETIME), "hang"]
            with Started(command, self.new_folder(), {"LD_PRELOAD": preload()}) as job:
                job.wait_for_report(lambda process: process["calls"]["launch"] == 6)
                job.process.send_signal(number)
                self.assertEqual(job.finish(-number).report()["ended"], "killed")

    def test_a_command_that_cannot_run(self) -> None:
        (self.scratch / "text").touch()
        for command, status in [("./missing", 127), ("./text", 126)]:
            self.assert_one_line(self.record("--", command, status=status).stderr, command)

    def test_an_unwritable_folder_stops_it_before_the_command(self) -> None:
        (self.scratch / "file").touch()
        run = self.record("-o", "file/out", "--", CALLS, "start", status=2)
        self.assert_one_line(run.stderr, "file/out")
        self.assertEqual(run.stdout, "")

    def test_another_preloaded_library_is_kept(self) -> None:
        run = self.traced(TOOL, "record", CALLS, "syncs", LD_PRELOAD=preload(PROGRAMS / "shim.so"))
        self.assertEqual((run.facts["shim_calls"], run.report()["calls"]["sync"]), (1, 6))

    def test_a_build_folder_with_a_space(self) -> None:
        folder = self.scratch / "my build"
        folder.mkdir()
        command = [shutil.copy(TOOL, folder), "record", "--", str(CALLS), "launches"]
        alone = self.traced(*command, status=2, LD_PRELOAD=preload())
        self.assert_one_line(alone.stderr, folder / LIBRARY.name)
        shutil.copy(LIBRARY, folder)
        run = self.traced(*command, LD_PRELOAD=preload())
        self.assertEqual((run.stderr, run.report()["gpu"]["kernels"]), ("", 3))


class UsageTest(TraceTest):
    def test_wrong_calls_get_one_line(self) -> None:
        for call, part in [
            ("frobnicate", "frobnicate"),
            ("record", "no command"),
            ("record --level loud true", "loud"),
            ("record -o", "-o needs a value"),
            ("merge a", "-o FILE"),
            ("merge -o a", "no input"),
            ("report", "no input"),
            ("report --jsno a", "--jsno"),
            ("compare a b c", "3 inputs"),
            ("compare --pair 1 a b", "ALONE=SHARED"),
            ("compare --fail-above 10% a b", "10%"),
        ]:
            with self.subTest(call):
                self.assert_refused(call.split(), part)

    def test_help(self) -> None:
        overview = self.text_of("--help")
        for command in ["record", "merge", "report", "compare"]:
            self.assertIn(f"\n  {command} ", overview)
            self.assertIn(f"example: gpuinterpose {command}", self.text_of(command, "--help"))
        bare = tool()
        self.assertEqual((bare.returncode, bare.stdout, bare.stderr), (2, "", overview))
