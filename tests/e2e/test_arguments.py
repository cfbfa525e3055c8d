"""Host memory among a kernel's arguments, and the calls that set up streams and peers."""

from typing import Dict, Tuple

from tests.e2e.support import PROGRAMS, Run, TraceTest, columns, one, select

ARGUMENTS = PROGRAMS / "arguments"
BYTES = 1 << 16
NOTHING = (0, 0)


def buffers(run: Run) -> Dict[str, Tuple[int, int]]:
    """For each kernel, its largest buffer on the host, and the size of them all."""
    launches = run.events(kind="launch")
    return {
        row["name"]: (row["object"], row["bytes"]) if row["source"] == "pinned" else NOTHING
        for row in launches
    }


class ArgumentsTest(TraceTest):
    def test_a_kernel_that_turns_to_host_memory_late_is_soon_found_for_good(self) -> None:
        sources = columns(self.traced(ARGUMENTS, "late").events(kind="launch"), "source")
        first = sources.index("pinned")
        self.assertTrue(1000 <= first < 1600, first)
        self.assertEqual(set(sources[first:]), {"pinned"})

    def test_only_the_first_of_the_same_quick_look_up_is_recorded(self) -> None:
        run = self.traced(ARGUMENTS, "look-up-each-time")
        # One that loses its core is slow.
        self.assertIn(len(run.events(api="cuKernelGetFunction")), range(1, 20))
        self.assertEqual(columns(run.events(kind="launch"), "name"), ["product"] * 200)

    def test_each_way_to_pass_pinned_memory(self) -> None:
        run = self.traced(ARGUMENTS, "pinned")
        found = ["start", "inside", "struct", "extra", "ex", "cooperative"]
        self.assertEqual(
            buffers(run),
            {
                **dict.fromkeys(found, (run.facts["small"], BYTES)),
                **dict.fromkeys(["device", "unaligned", "freed"], NOTHING),
                "two": (run.facts["large"], 3 * BYTES),
            },
        )

    def test_with_no_layout_only_packed_arguments_are_read(self) -> None:
        found = buffers(self.traced(ARGUMENTS, "pinned", SIM_NO_PARAM_INFO=1))
        self.assertEqual([name for name in found if found[name] != NOTHING], ["extra"])

    def test_registered_memory_also_by_a_jetsons_second_address(self) -> None:
        for integrated in [0, 1]:
            with self.subTest(integrated=integrated):
                run = self.traced(ARGUMENTS, "registered", SIM_INTEGRATED=integrated)
                host = run.facts["host"]
                self.assertEqual(run.facts["alias"] != host, bool(integrated))
                self.assertEqual(
                    buffers(run),
                    {"alias": (host, BYTES), "past_end": NOTHING, "unregistered": NOTHING},
                )
                self.assertEqual(
                    columns(run.events(api="cuMemHostGetDevicePointer_v2"), "object", "result"),
                    [(host, 0), (host, run.facts["refusal"])],
                )

    def test_streams_peers_and_managed_memory(self) -> None:
        run = self.traced(ARGUMENTS, "setup", SIM_PEERS="all")
        calls = run.calls()
        self.assert_fields(
            one(calls, api="cuStreamCreate", device=0), object=run.facts["blocking"], non_blocking=0
        )
        self.assert_fields(
            one(calls, api="cuStreamCreateWithPriority"),
            object=run.facts["non_blocking"], non_blocking=1,
        )
        self.assert_fields(one(calls, managed=1), api="cuMemAllocManaged", bytes=BYTES)
        enabling = select(calls, api="cuCtxEnablePeerAccess")
        self.assertEqual(columns(enabling, "device", "result"), [(0, 0), (0, run.facts["again"])])
        self.assertEqual((enabling[0]["destination_device"], run.facts["again"]), (1, 704))
        self.assert_fields(
            one(calls, api="cuMemcpyPeerAsync"), source_device=1, destination_device=0, bytes=BYTES
        )
        self.assertEqual(one(calls, api="cuCtxSynchronize_v2")["device"], 1)
