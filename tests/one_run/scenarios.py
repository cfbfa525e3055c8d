"""What is staged, and the right answer to each. One victim process serves several scenarios."""

from dataclasses import dataclass
from typing import List, Optional, Sequence, Set, Tuple

Interval = Tuple[float, float]


@dataclass(frozen=True)
class Load:
    """What one neighbour does. Its strength is a count of threads, or of launches in a burst."""

    kind: str
    strength: int
    cause: str
    pause_ms: float = 0
    traced: bool = False


@dataclass(frozen=True)
class Scenario:
    name: str
    loads: Sequence[Load] = ()
    # When the loads are on, in seconds of the turn; with none, all through it.
    episodes: Sequence[Interval] = ()
    harmless: bool = False
    growth: Optional[str] = None
    # Of a steady turn; with none, a few.
    seconds: float = 0

    @property
    def cause(self) -> Optional[str]:
        return self.loads[0].cause if self.loads and not self.harmless else None


@dataclass(frozen=True)
class Victim:
    name: str
    program: str
    scenarios: Sequence[Scenario]
    level: str = "full"
    # Whether a busy thread of another process is there throughout, to be wrongly blamed.
    decoy: bool = False


def gpu(kind: str, count: int, pause_ms: float = 0, traced: bool = False) -> Load:
    return Load(kind, count, "gpu-time-slice", pause_ms, traced)


def copier(pause_ms: float = 0, traced: bool = False) -> Load:
    return Load("uploads", 4, "copy-contention", pause_ms, traced)


def build(jobs: int) -> Load:
    return Load("build", jobs, "cpu-wait")


def spinners(threads: int) -> Load:
    return Load("spinners", threads, "cpu-wait")


def readers(threads: int) -> Load:
    return Load("readers", threads, "disk-wait")


PRODUCTS = gpu("large-products", 6)
TRACED_PRODUCTS = gpu("large-products", 6, traced=True)
SMALL_KERNELS = gpu("small-kernels", 100)
PART_TIME = gpu("products", 20, pause_ms=9)
THREE_RIVALS = [PRODUCTS, gpu("products", 30), SMALL_KERNELS]
STREAMERS = Load("streamers", 12, "memory-bandwidth")
ONCE = [(2.0, 4.0)]
TWICE = [(1.5, 3.5), (5.2, 7.2)]

# The victims of a group warm up together, and those that compile come first.
GROUPS: List[List[Victim]] = [
    [
        Victim("jax", "jax_training jax", [
            Scenario("products", [PRODUCTS]),
            Scenario("part-time-traced", [gpu("products", 16, 10, traced=True)]),
            Scenario("control-spinners", [spinners(6)], harmless=True),
            Scenario("episode-small-kernels", [SMALL_KERNELS], ONCE),
        ]),
        Victim("jax-light", "jax_training jax", [
            Scenario("three-rivals", THREE_RIVALS),
            Scenario("products-traced", [TRACED_PRODUCTS]),
            Scenario("control-readers", [readers(3)], harmless=True),
        ], "light", decoy=True),
        Victim("queries", "queries queries", [
            Scenario("products", [PRODUCTS]),
            Scenario("small-kernels-traced", [gpu("small-kernels", 60, 4, traced=True)]),
            Scenario("build", [build(40)]),
            Scenario("control-larger", growth="step"),
        ], decoy=True),
        Victim("queries-light", "queries queries", [
            Scenario("products", [gpu("products", 30)]),
            Scenario("episode-spinners", [spinners(48)], ONCE),
        ], "light"),
        Victim("compiled", "plain_torch compiled", [
            Scenario("part-time", [PART_TIME]),
            Scenario("three-rivals", [TRACED_PRODUCTS, *THREE_RIVALS[1:]]),
            Scenario("control-copier", [copier()], harmless=True),
            Scenario("control-curriculum", growth="ramp"),
            Scenario("minute-part-time", [PART_TIME], seconds=60),
        ]),
    ],
    [
        Victim("generate", "language_model generate", [
            Scenario("products", [gpu("large-products", 4, 3)]),
            Scenario("build", [build(48)]),
            Scenario("part-time-traced", [gpu("products", 12, 8, traced=True)]),
            Scenario("episode-spinners", [spinners(40)], ONCE),
            Scenario("control-larger", growth="step"),
            Scenario("minute-part-time", [gpu("products", 12, 8)], seconds=60),
        ]),
        Victim("generate-light", "language_model generate", [
            Scenario("three-rivals", THREE_RIVALS),
            Scenario("build", [build(32)]),
            Scenario("control-spinners", [spinners(2)], harmless=True),
        ], "light"),
        Victim("trainer", "language_model trainer", [
            Scenario("episode-products", [PRODUCTS], ONCE),
            Scenario("small-kernels-traced", [gpu("small-kernels", 100, traced=True)]),
            Scenario("spinners", [spinners(24)]),
            Scenario("control-curriculum", growth="ramp"),
        ], decoy=True),
        Victim("trainer-light", "language_model trainer", [
            Scenario("episode-products-traced", [TRACED_PRODUCTS], ONCE),
            Scenario("control-curriculum", growth="ramp"),
        ], "light"),
        Victim("server", "language_model serve", [
            Scenario("products", [gpu("products", 20, 2)]),
            Scenario("build", [build(36)]),
            Scenario("control-readers", [readers(2)], harmless=True),
        ]),
        Victim("server-keep-alive", "language_model serve", [
            Scenario("part-time-traced", [gpu("products", 30, 12, traced=True)]),
            Scenario("episode-small-kernels", [SMALL_KERNELS], ONCE),
        ], decoy=True),
    ],
    [
        Victim("lightning", "vision lightning", [
            Scenario("two-episodes-traced", [TRACED_PRODUCTS], TWICE),
            Scenario("part-time", [gpu("products", 16, 8)]),
        ], decoy=True),
        Victim("loader", "plain_torch loader", [
            Scenario("build", [build(28)]),
            Scenario("episode-spinners", [spinners(32)], ONCE),
        ]),
        Victim("disk-loader", "plain_torch loader --file {disk}", [
            Scenario("readers", [readers(4)]),
            Scenario("episode-readers", [readers(6)], ONCE),
        ], decoy=True),
        Victim("allocate", "plain_torch allocate", [
            Scenario("monitor", [Load("monitor", 2, "driver-lock")]),
            Scenario("allocations-traced", [Load("allocations", 8, "driver-lock", traced=True)]),
        ], decoy=True),
        Victim("upload", "plain_torch upload", [
            Scenario("copier", [copier()]),
            Scenario("part-time-copier-traced", [copier(5, traced=True)]),
            Scenario("control-more-copies", growth="step"),
        ]),
        Victim("features-light", "plain_torch features", [
            Scenario("streamers", [STREAMERS]),
            Scenario("episode-streamers", [STREAMERS], ONCE),
        ], "light"),
        Victim("caffe", "caffe", [
            Scenario("products", [PRODUCTS]),
            Scenario("build", [build(40)]),
            Scenario("control-spinners", [spinners(2)], harmless=True),
        ]),
        Victim("caffe-light", "caffe other", [
            Scenario("part-time", [gpu("products", 30, 6)]),
        ], "light"),
    ],
]


def full_name(victim: Victim, scenario: Scenario) -> str:
    return f"{victim.name}-{scenario.name}"


def held_out() -> Set[str]:
    """Every third steady slowdown, episode and control, in the order above; not for tuning."""
    pairs = [(victim, one) for group in GROUPS for victim in group for one in victim.scenarios]
    pairs.sort(key=lambda pair: (not pair[1].cause, bool(pair[1].episodes)))
    return {full_name(*pair) for pair in pairs[::3]}
