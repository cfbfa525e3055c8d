"""The right answers for the runs of programs/ranks.cu and programs/torch_training.py."""

import json
from typing import List
from unittest import TestCase

from tests.gpu.answers.kept import (
    PLACEMENT_CAUSES,
    STEP_TOLERANCE,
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
from tests.harness import Json, share_blamed

HAZARDS = PLACEMENT_CAUSES + TRANSFER_CAUSES
# The tool and the program do not leave out the same steps.
SLACK_SECONDS = 0.3e-3


def exchange_seconds(own: Json) -> float:
    return float(own["allreduce_seconds"] - own["peer_wait_seconds"])


def show_split(kept: Kept, run: str, answers: List[Json]) -> None:
    for own, answer in zip(kept.own(run), answers):
        measured = f"a step of {ms(own['step_seconds'])}"
        if "allreduce_seconds" in own:
            measured += (
                f", load {ms(own['load_seconds'])}, exchange {ms(exchange_seconds(own))}, "
                f"wait {ms(own['peer_wait_seconds'])}"
            )
        kept.show(
            f"{run}, rank {own['rank']}: own {measured}; told {summary(answer)}, exchange "
            f"{ms(answer['ledger']['exchange'])}, wait {ms(answer['ledger']['peer_wait'])}"
        )


def assert_ranks(test: TestCase, kept: Kept, run: str, launcher: str) -> List[Json]:
    processes = kept.report(run)
    for own, process in zip(kept.own(run), processes):
        told = process["rank"], process["world_size"], process["launcher"]
        test.assertEqual(told, (own["rank"], len(processes), launcher))
        assert_step(test, process, own)
    return processes


def assert_split(test: TestCase, answer: Json, own: Json) -> None:
    assert_near(test, answer["ledger"]["exchange"], exchange_seconds(own), 0.2, SLACK_SECONDS)
    assert_near(test, answer["ledger"]["peer_wait"], own["peer_wait_seconds"], 0.2, SLACK_SECONDS)


def assert_scaling(test: TestCase, pair: Json, one: Json, own: Json) -> None:
    scaling = pair["scaling"]
    test.assertEqual((scaling["baseline_ranks"], scaling["ranks"], scaling["kind"]), (1, 2, "weak"))
    efficiency = one["step_seconds"] / own["step_seconds"]
    assert_near(test, scaling["efficiency"], efficiency, STEP_TOLERANCE)
    assert_near(test, scaling["speedup"], 2 * efficiency, STEP_TOLERANCE)


def assert_waits_for(test: TestCase, answer: Json, late: Json) -> Json:
    finding = answer["findings"][0] if answer["findings"] else {}
    test.assertEqual(finding.get("cause"), "peer-wait", summary(answer))
    culprit = only(finding["culprits"], rank=late["rank"])
    test.assertEqual((culprit["pid"], culprit["host"]), (late["pid"], late["host"]))
    return dict(finding)


def check_mpi_scaling(test: TestCase, kept: Kept) -> None:
    (one,), pairs = kept.own("one"), kept.compare("one", "free")
    show_split(kept, "free", pairs)
    kept.show(f"one rank's own step {ms(one['step_seconds'])}, compare {pairs[0]['scaling']}")
    for run in ("one", "free"):
        for process in assert_ranks(test, kept, run, "open-mpi"):
            assert_silent(test, process, HAZARDS)
    for own, pair in zip(kept.own("free"), pairs):
        assert_scaling(test, pair, one, own)
        assert_split(test, pair, own)
        grown = exchange_seconds(own) - exchange_seconds(one)
        assert_near(test, lost_seconds(pair, "exchange"), grown, 0.3, SLACK_SECONDS)
        assert_silent(test, pair, HAZARDS)


def assert_bound(test: TestCase, answer: Json) -> None:
    finding = only(answer["findings"][:1], cause="narrow-affinity")
    test.assertEqual([culprit["pid"] for culprit in finding["culprits"]], [answer["pid"]])
    test.assertRegex(finding["advice"], "--bind-to|--map-by")


def check_mpi_bound(test: TestCase, kept: Kept) -> None:
    """The loaders work before the step, so each part of the loss is known by itself."""
    (one,), pairs = kept.own("one"), kept.compare("one", "bound")
    show_split(kept, "one", kept.report("one"))
    show_split(kept, "bound", pairs)
    for own, pair in zip(kept.own("bound"), pairs):
        assert_bound(test, pair)
        queued = own["load_seconds"] - one["load_seconds"]
        assert_near(test, lost_seconds(pair, "narrow-affinity"), queued, 0.25)
        assert_split(test, pair, own)
        test.assertGreater(lost_seconds(pair, "exchange"), 0)
        assert_scaling(test, pair, one, own)
        test.assertLess(pair["unexplained"], 0.2)
    for process in assert_ranks(test, kept, "bound", "open-mpi"):
        assert_bound(test, process)


def check_mpi_bound_prefetching(test: TestCase, kept: Kept) -> None:
    """The loaders also take the core inside MPI calls, where the loss is still the binding's."""
    pairs = kept.compare("free", "bound")
    show_split(kept, "free", kept.report("free"))
    show_split(kept, "bound", pairs)
    for free, own, pair in zip(kept.own("free"), kept.own("bound"), pairs):
        assert_bound(test, pair)
        lost = own["step_seconds"] - free["step_seconds"]
        assert_near(test, lost_seconds(pair, "narrow-affinity"), lost, 0.4)
    for process in assert_ranks(test, kept, "free", "open-mpi"):
        assert_silent(test, process, HAZARDS)


def check_mpi_late(test: TestCase, kept: Kept) -> None:
    own, pairs = kept.own("late"), kept.compare("even", "late")
    show_split(kept, "late", pairs)
    processes = assert_ranks(test, kept, "late", "open-mpi")
    for first, last in (processes, pairs):
        finding = assert_waits_for(test, first, processes[1])
        assert_near(test, finding["seconds_per_step"], own[0]["peer_wait_seconds"], 0.15)
        assert_split(test, first, own[0])
        assert_split(test, last, own[1])
        assert_silent(test, first, HAZARDS)
        assert_silent(test, last, (*HAZARDS, "peer-wait"))


def check_mpi_late_for_a_neighbour(test: TestCase, kept: Kept) -> None:
    own, pairs = kept.own("late"), kept.compare("even", "late")
    show_split(kept, "late", pairs)
    neighbour = kept.truth["culprit_pid"]
    processes = assert_ranks(test, kept, "late", "open-mpi")
    for first, last in (processes, pairs):
        finding = assert_waits_for(test, first, processes[1])
        assert_near(test, finding["seconds_per_step"], own[0]["peer_wait_seconds"], 0.3)
        test.assertRegex(json.dumps(finding), rf"(?<![\d.]){neighbour}\b", "what held it up")
        test.assertGreater(share_blamed(last, "cpu-wait", neighbour), 0.3)
    test.assertGreater(share_blamed(pairs[1], "cpu-wait", neighbour), 0.7)


def check_ddp_scaling(test: TestCase, kept: Kept) -> None:
    (one,), pairs = kept.own("one"), kept.compare("one", "two")
    show_split(kept, "two", pairs)
    kept.show(f"one rank's own step {ms(one['step_seconds'])}, compare {pairs[0]['scaling']}")
    (alone,) = assert_ranks(test, kept, "one", "torchrun")
    assert_silent(test, alone, (*HAZARDS, "peer-wait"))
    for process in assert_ranks(test, kept, "two", "torchrun"):
        assert_silent(test, process, HAZARDS)
    for own, pair in zip(kept.own("two"), pairs):
        assert_scaling(test, pair, one, own)
        test.assertGreater(pair["ledger"]["exchange"], 0)


def check_ddp_late(test: TestCase, kept: Kept) -> None:
    show_split(kept, "late", kept.report("late"))
    first, last = assert_ranks(test, kept, "late", "torchrun")
    finding = assert_waits_for(test, first, last)
    # The first rank's collective spins on the GPU that they share, and delays the other further.
    test.assertGreater(finding["seconds_per_step"], 0.8 * kept.truth["late_seconds"])
    test.assertLess(finding["seconds_per_step"], 1.6 * kept.truth["late_seconds"])
    assert_silent(test, first, HAZARDS)
    assert_silent(test, last, (*HAZARDS, "peer-wait"))


def check_pinned_at_import(test: TestCase, kept: Kept) -> None:
    (free,), (own,) = kept.own("free"), kept.own("pinned")
    (pair,), (process,) = kept.compare("free", "pinned"), kept.report("pinned")
    lost = own["step_seconds"] - free["step_seconds"]
    kept.show(f"own loss {ms(lost)}, compare has {summary(pair)}; report {summary(process)}")
    assert_step(test, pair, own)
    for answer, tolerance in ((pair, 0.25), (process, 0.4)):
        finding = only(answer["findings"][:1], cause="narrow-affinity")
        assert_near(test, finding["seconds_per_step"], lost, tolerance)
        test.assertEqual([culprit["pid"] for culprit in finding["culprits"]], [own["pid"]])
        test.assertNotRegex(finding["advice"], "mpirun|mpiexec|srun")
    test.assertIsNone(process["launcher"])
    assert_silent(test, kept.report("free")[0], (*HAZARDS, "peer-wait"))


def check_healthy(test: TestCase, kept: Kept) -> None:
    (own,), (process,) = kept.own("healthy"), kept.report("healthy")
    kept.show(f"own step {ms(own['step_seconds'])}, report has {summary(process)}")
    assert_silent(test, process, (*HAZARDS, "peer-wait"))
    # Silence counts only if the uploads were seen.
    test.assertEqual(process["level"], "full")
    uploads = only(process["transfers"], direction="host-to-device")
    test.assertGreaterEqual(uploads["asynchronous"], 2 * own["steps"])
    test.assertEqual([row for row in process["transfers"] if row["failed"]], [])
    test.assertEqual(process["mapped_kernels"], [])
