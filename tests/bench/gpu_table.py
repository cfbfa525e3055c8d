"""Prints what each tool added in the rounds of the GPU benchmark, and holds it to the targets."""

from typing import Dict, Iterator, List, Optional, Tuple

from tests.bench.figures import Figure, added, added_percent, figure, print_table

# By what is measured, then by tool: one value for each round.
Results = Dict[str, Dict[str, List[float]]]

TOOLS = {
    "light": "light",
    "full": "full",
    "nsys": "Nsight Systems",
    "profiler": "torch.profiler",
    "cupti": "CUPTI alone",
}
STEPS = {
    "resnet18": "ResNet-18 at batch 8",
    "caffe": "Caffe",
    "resnet50": "ResNet-50 at batch 64",
    "graph": "a graph of 500 nodes",
}
STARTS = {"start": "start-up, past the driver's own", "first kernel": "until the first kernel"}
# At the light level and at the full level. None: no more than any peer adds.
MOST_PERCENT = {
    "resnet18": (2, None),
    "caffe": (2, None),
    "resnet50": (0.5, 1),
    "graph": (1, None),
}
MOST_OF_NSYS = {"light": 1 / 6, "full": 0.9}
MOST_START_MS = {"light": 5, "full": 30}
MOST_MB = {"light": 8, "full": 32}
MOST_BYTES = {"trace": {"light": 32, "full": 56}, "merged": {"light": 8, "full": 14}}
TRAININGS = ("resnet18", "caffe")

Check = Tuple[str, Figure, str, float]


def cost_row(results: Results, key: str, title: str, unit: str, scale: float) -> List[str]:
    """With the unit %, `scale` is for the bare time alone."""
    bare = results[key]["bare"]
    cells = [title, f"{figure(bare).mean * scale:.4g} {'ms' if unit == '%' else unit}"]
    for tool in TOOLS:
        values = results[key].get(tool)
        if not values:
            cells.append("")
        elif unit == "%":
            cells.append(added_percent(values, bare).text("%", 1, "+"))
        else:
            cells.append(added(values, bare, scale).text(f" {unit}", 0 if unit == "ns" else 1, "+"))
    return cells


def step_checks(tools: Dict[str, List[float]], job: str) -> Iterator[Check]:
    for level, most in zip(("light", "full"), MOST_PERCENT[job]):
        title = f"{STEPS[job]}, {level}"
        if most:
            yield title, added_percent(tools[level], tools["bare"]), "%", most
        for peer in ("nsys", "profiler"):
            if not most and peer in tools:
                over_peer = added_percent(tools[level], tools[peer])
                yield f"{title}, over {TOOLS[peer]}", over_peer, "%", 0


def share_of_nsys(tools: Dict[str, List[float]], level: str) -> Optional[Figure]:
    rounds = zip(tools[level], tools.get("nsys", []), tools["bare"])
    shares = [(ours - bare) / (nsys - bare) for ours, nsys, bare in rounds]
    return figure(shares) if shares else None


def level_checks(results: Results, level: str) -> Iterator[Check]:
    if "launch" in results:
        share = share_of_nsys(results["launch"], level)
        if share:
            yield f"a launch, {level}, as a share of Nsight's", share, "", MOST_OF_NSYS[level]
        memory = results["launch memory"]
        floor = memory["bare" if level == "light" else "cupti"]
        yield f"memory beyond CUPTI's, {level}", added(memory[level], floor), " MB", MOST_MB[level]
    if "start" in results:
        cost = added(results["start"][level], results["start"]["bare"], 1e3)
        yield f"start-up, {level}", cost, " ms", MOST_START_MS[level]
    for job in (job for job in TRAININGS if job in results):
        for form, most in MOST_BYTES.items():
            size = figure(results[f"{job} {form}"][level])
            yield f"{form}, a launch of {STEPS[job]}, {level}", size, " bytes", most[level]


def print_results(results: Results) -> None:
    rows = [
        ("launch", "a launch", "ns", 1e9),
        *((job, title, "%", 1e3) for job, title in STEPS.items()),
        *((key, title, "ms", 1e3) for key, title in STARTS.items()),
        ("launch memory", "memory of the launches' job", "MB", 1),
    ]
    costs = [cost_row(results, *row) for row in rows if row[0] in results]
    print_table([["", "bare", *TOOLS.values()], *costs])
    checks = [check for job in STEPS if job in results for check in step_checks(results[job], job)]
    checks += [check for level in ("light", "full") for check in level_checks(results, level)]
    verdicts = [
        [title, value.text(unit, 2), f"{most:.3g}{unit}", value.against(most)]
        for title, value, unit, most in checks
    ]
    print_table([["", "measured", "at most", ""], *verdicts])
