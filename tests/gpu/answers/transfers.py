"""The right answers for the runs of programs/transfers.cu."""

from unittest import TestCase

from tests.gpu.answers.kept import (
    TRANSFER_CAUSES,
    Kept,
    assert_near,
    assert_silent,
    assert_step,
    lost_seconds,
    ms,
    only,
    summary,
)
from tests.harness import Json

UP, DOWN = "host-to-device", "device-to-host"
STREAMS = 4
# The program times a launch and its sync, where the tool has the kernel alone.
LAUNCH_SECONDS = 50e-6


def row(process: Json, direction: str) -> Json:
    return only(process["transfers"], direction=direction)


def rate(bytes_per_second: float) -> str:
    return f"{bytes_per_second / 1e9:.1f} GB/s"


def copy_seconds(own: Json, memory: str) -> float:
    return float(own[f"{memory}_upload_seconds"] + own[f"{memory}_download_seconds"])


def check_pageable_against_pinned(test: TestCase, kept: Kept) -> None:
    (fast,), (slow,) = kept.own("pinned"), kept.own("pageable")
    (pinned,), (pageable,) = kept.report("pinned"), kept.report("pageable")
    (pair,) = kept.compare("pinned", "pageable")
    lost = copy_seconds(slow, "pageable") - copy_seconds(fast, "pinned")
    kept.show(
        f"own loss {ms(lost)}, compare has {summary(pair)}; pinned uploads, own "
        f"{rate(fast['bytes'] / fast['pinned_upload_seconds'])}, report {row(pinned, UP)}"
    )
    assert_step(test, pair, slow)
    assert_near(test, lost_seconds(pair, "pageable-copy"), lost, 0.2)
    test.assertEqual(pair["findings"][0]["cause"], "pageable-copy")
    # Alone, it has nothing against which to price them.
    test.assertRegex(only(pageable["notes"], cause="pageable-copy")["advice"], "(?i)pin|MallocHost")
    test.assertEqual(lost_seconds(pageable, "pageable-copy"), 0)
    assert_silent(test, pageable, TRANSFER_CAUSES, but="pageable-copy")
    assert_silent(test, pinned, TRANSFER_CAUSES)
    for direction, part in ((UP, "upload"), (DOWN, "download")):
        told = row(pinned, direction)
        test.assertEqual(told["count"], fast["steps"])
        test.assertEqual(told["bytes"], fast["steps"] * fast["bytes"])
        test.assertEqual((told["asynchronous"], told["unwaited"], told["failed"]), (0, 0, 0))
        own_rate = fast["bytes"] / fast[f"pinned_{part}_seconds"]
        assert_near(test, told["bytes_per_second"], own_rate, 0.15)
        test.assertLess(told["bytes_per_second"], told["link_bytes_per_second"])
        beside = told["beside_copies_seconds"] + told["beside_kernels_seconds"]
        test.assertLess(beside, 0.01 * told["seconds"])


def check_pageable_beside_pinned(test: TestCase, kept: Kept) -> None:
    (own,), (process,) = kept.own("both"), kept.report("both")
    lost = copy_seconds(own, "pageable") - copy_seconds(own, "pinned")
    kept.show(f"own loss {ms(lost)}, report has {summary(process)}")
    assert_step(test, process, own)
    assert_near(test, lost_seconds(process, "pageable-copy"), lost, 0.2)
    assert_silent(test, process, TRANSFER_CAUSES, but="pageable-copy")


def assert_broadcast(test: TestCase, kept: Kept, run: str, unwaited_streams: int) -> Json:
    (own,), (process,) = kept.own(run), kept.report(run)
    told = row(process, UP)
    copies = STREAMS * own["steps"]
    own_rate = STREAMS * own["bytes"] / own["step_seconds"]
    kept.show(f"{run}: own {copies} copies at {rate(own_rate)}, report {told}")
    test.assertEqual((told["count"], told["asynchronous"]), (copies, copies))
    test.assertEqual(told["bytes"], copies * own["bytes"])
    test.assertEqual(told["unwaited"], unwaited_streams * own["steps"])
    test.assertEqual((told["failed"], process["failed_calls"]), (0, []))
    if not unwaited_streams:  # else the program's timer does not see every copy
        assert_near(test, told["bytes_per_second"], own_rate, 0.2)
    return process


def check_streams_waited(test: TestCase, kept: Kept) -> None:
    for run in ("synced", "events"):
        with test.subTest(run):
            assert_silent(test, assert_broadcast(test, kept, run, 0), TRANSFER_CAUSES)


def check_streams_unwaited(test: TestCase, kept: Kept) -> None:
    for run in ("first-free", "first-exit"):
        with test.subTest(run):
            process = assert_broadcast(test, kept, run, STREAMS - 1)
            test.assertIn("unwaited-copy", [note["cause"] for note in process["notes"]])
            assert_silent(test, process, TRANSFER_CAUSES, but="unwaited-copy")


def check_failed_copy(test: TestCase, kept: Kept) -> None:
    (own,), (process,) = kept.own("failing"), kept.report("failing")
    calls = [(one["call"], one["result_name"], one["count"]) for one in process["failed_calls"]]
    kept.show(f"own {own['failed_copies']} failures, report {calls}")
    test.assertEqual(own["failed_copies"], own["steps"])
    failed = only(process["failed_calls"], runtime_name="cudaMemcpyAsync")
    test.assertEqual((failed["count"], failed["result"]), (own["failed_copies"], 1))
    test.assertRegex(failed["result_name"], "(?i)invalid.?value")
    test.assertTrue(failed["stack"])
    test.assertIn("send_buffer", failed["stack"][0]["function"])
    told = row(process, UP)
    test.assertEqual(told["failed"], own["failed_copies"])
    test.assertEqual(told["bytes"], (STREAMS - 1) * own["steps"] * own["bytes"])
    assert_silent(test, process, TRANSFER_CAUSES)


def check_overlap(test: TestCase, kept: Kept) -> None:
    (own,), (process,) = kept.own("all"), kept.report("all")
    kept.show(f"own {ms(own['copy_seconds'] * own['steps'])} in all, report {process['transfers']}")
    for direction in (UP, DOWN):
        told = row(process, direction)
        assert_near(test, told["beside_kernels_seconds"], told["seconds"], 0.1)
        assert_near(test, told["beside_copies_seconds"], told["seconds"], 0.5)
    longer = max(row(process, direction)["seconds"] for direction in (UP, DOWN))
    assert_near(test, longer / own["steps"], own["copy_seconds"], 0.2)
    assert_silent(test, process, TRANSFER_CAUSES)


def assert_priced(test: TestCase, kept: Kept, answer: Json, mapped: Json, device: Json) -> None:
    kept.show(
        f"own {ms(mapped['mapped_seconds'])} mapped, {ms(device['device_seconds'])} on the device "
        f"and {ms(device['copy_seconds'])} to copy; told {answer['mapped_kernels']}, "
        f"{summary(answer)}"
    )
    copy_wins = kept.truth["copy_wins"]
    slower_by = mapped["mapped_seconds"] - device["device_seconds"]
    test.assertEqual(slower_by > device["copy_seconds"], copy_wins, "it was not staged")
    (kernel,) = answer["mapped_kernels"]
    test.assertIn("blend", kernel["name"])
    test.assertEqual(kernel["buffer_bytes"], mapped["bytes"])
    assert_near(test, kernel["mapped_seconds"], mapped["mapped_seconds"], 0.1, LAUNCH_SECONDS)
    assert_near(test, kernel["device_seconds"], device["device_seconds"], 0.1, LAUNCH_SECONDS)
    assert_near(test, kernel["copy_seconds"], device["copy_seconds"], 0.25)
    test.assertIs(kernel["copy_wins"], copy_wins)
    assert_silent(test, answer, TRANSFER_CAUSES, but="mapped-memory")


def check_mapped_against_device(test: TestCase, kept: Kept) -> None:
    (on_host,), (on_device,) = kept.own("mapped"), kept.own("device")
    (pair,) = kept.compare("device", "mapped")
    assert_priced(test, kept, pair, on_host, on_device)
    assert_step(test, pair, on_host)
    if kept.truth["copy_wins"]:
        test.assertEqual(pair["findings"][0]["cause"], "mapped-memory")
        test.assertGreater(pair["findings"][0]["share"], 0.8)
    else:
        test.assertEqual(pair["verdict"], "faster")
    (mapped,), (device,) = kept.report("mapped"), kept.report("device")
    (kernel,) = mapped["mapped_kernels"]
    test.assertIsNone(kernel["device_seconds"])
    test.assertIn("blend", only(mapped["notes"], cause="mapped-memory")["evidence"])
    # Its buffer is mapped too, but only copies use it.
    test.assertEqual(device["mapped_kernels"], [])
    assert_silent(test, device, TRANSFER_CAUSES)


def check_mapped_beside_device(test: TestCase, kept: Kept) -> None:
    (own,), (process,) = kept.own("both"), kept.report("both")
    assert_priced(test, kept, process, own, own)
    assert_step(test, process, own)
    finding = only(process["findings"], cause="mapped-memory")
    test.assertIn("blend", finding["evidence"])
    slower_by = own["mapped_seconds"] - own["device_seconds"]
    assert_near(test, finding["seconds_per_step"], slower_by, 0.2)


def check_managed(test: TestCase, kept: Kept) -> None:
    (own,), (still,) = kept.own("turns"), kept.own("resident")
    (turns,), (resident,), (prefetched,) = map(kept.report, ("turns", "resident", "prefetched"))
    (pair,) = kept.compare("resident", "turns")
    lost = own["step_seconds"] - still["step_seconds"]
    moved = own["steps"] * own["bytes"]
    kept.show(
        f"own loss {ms(lost)} and {moved} bytes each way, compare has {summary(pair)}; in turns "
        f"{turns['migrations']}, resident {resident['migrations']}, prefetched "
        f"{prefetched['migrations']}"
    )
    assert_step(test, pair, own)
    assert_near(test, lost_seconds(pair, "managed-memory"), lost, 0.3)
    test.assertGreater(lost_seconds(turns, "managed-memory"), 0.5 * lost)
    assert_silent(test, turns, TRANSFER_CAUSES, but="managed-memory")
    for key in ("to_gpu_bytes", "to_host_bytes"):
        assert_near(test, turns["migrations"][key], moved, 0.25)
        test.assertLessEqual(resident["migrations"][key], 2 * still["bytes"])
    (ahead,) = kept.own("prefetched")
    for key in ("gpu_faults", "host_faults"):
        faults_a_step = turns["migrations"][key] / own["steps"]
        test.assertGreaterEqual(faults_a_step, 1)
        test.assertLess(prefetched["migrations"][key] / ahead["steps"], 0.25 * faults_a_step)
    assert_silent(test, resident, TRANSFER_CAUSES)
    # It asks for every move, so it hides nothing from itself.
    test.assertEqual(lost_seconds(prefetched, "managed-memory"), 0)
