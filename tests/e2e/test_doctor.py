"""gpuinterpose doctor: the drawing of the machine, and the checks."""

import json
import shutil
from pathlib import Path
from typing import Dict, List, Optional

from tests.e2e.cases import SIM_HOST, TWO_SOCKETS, CaseTest
from tests.e2e.support import (
    CALLS, CUDA_PATH, JOB, UUIDS, Settings, columns, one, preload, run, select,
)
from tests.harness import TOOL, TRACED_BUILD, Argument, Json, tool, tool_json

CHECKS = ["driver", "library", "cupti", "stacks", "signals", "nvml", "hwloc"]
FIRST_BUS = 0x10


def element(kind: str, *children: str, **attributes: object) -> str:
    words = " ".join(f'{name}="{value}"' for name, value in attributes.items())
    return f'<object type="{kind}" {words}>\n{"".join(children)}</object>\n'


def part(kind: str, index: int, cores: int, nodes: int, *children: str) -> str:
    sets = {"cpuset": hex(cores), "nodeset": hex(nodes)}
    complete = {f"complete_{name}": value for name, value in sets.items()}
    return element(kind, *children, os_index=index, **sets, **complete)


def socket(index: int, *host_bridges: str) -> str:
    numbers, cores, node = [2 * index, 2 * index + 1], 3 << 2 * index, 1 << index
    units = [part("Core", n, 1 << n, node, part("PU", n, 1 << n, node)) for n in numbers]
    memory = part("NUMANode", index, cores, node)
    return part("Package", index, cores, node, memory, *units, *host_bridges)


def host_bridge(*children: str) -> str:
    return element("Bridge", *children, bridge_type="0-1", depth=0, bridge_pci="0000:[00-ff]")


def bridge(bus: int, device: int, *children: str) -> str:
    return element(
        "Bridge", *children, bridge_type="1-1", depth=1, bridge_pci="0000:[00-ff]",
        pci_busid=f"0000:{bus:02x}:{device:02x}.0", pci_type="0604 [10b5:8747] [0000:0000] ca",
    )


def gpu(index: int) -> str:
    address = f"0000:{FIRST_BUS + index:02x}:00.0"
    return element("PCIDev", pci_busid=address, pci_type="0302 [10de:2330] [0000:0000] a1")


def switch(bus: int, *below: str) -> str:
    return bridge(bus, 0, *[bridge(bus + 1, port, child) for port, child in enumerate(below)])


def topology() -> str:
    """GPU 0 has one more GPU at each distance: 1 is at its switch, and 5 at the other socket."""
    switches = bridge(0, 1, switch(1, gpu(0), gpu(1), switch(3, gpu(2))))
    near = socket(
        0, host_bridge(switches, bridge(0, 2, gpu(3))), host_bridge(bridge(8, 1, gpu(4)))
    )
    machine = part("Machine", 0, 0xF, 3, near, socket(1, host_bridge(bridge(9, 1, gpu(5)))))
    return f'<?xml version="1.0"?>\n<topology version="2.0">\n{machine}</topology>\n'


class DoctorCase(CaseTest):
    def doctor(self, *options: str, program: Path = TOOL, **settings: Optional[Argument]) -> str:
        variables: Settings = {"LD_PRELOAD": preload(), "TMPDIR": self.scratch, **settings}
        done = run([program, "doctor", *options], self.new_folder(), 0, **variables)
        self.assertLessEqual(max(map(len, done.stdout.splitlines())), 1000 if options else 100)
        return done.stdout

    def machine(self, **settings: Optional[Argument]) -> Json:
        return dict(json.loads(self.doctor("--json", program=TOOL, **settings))["machine"])

    def drawing(self, **settings: Optional[Argument]) -> str:
        return " ".join(self.doctor(program=TOOL, **settings).split())


class MachineTest(DoctorCase):
    def test_the_matrix_the_best_pair_and_the_cores(self) -> None:
        self.assert_says(
            self.drawing(SIM_PCIE_GENERATION="4,3", **TWO_SOCKETS),
            "2 sockets, 8 cores, 8 hardware threads.", "NUMA node 1: 8.00 GB, cores 4-7",
            "0 Simulated GPU GPU-a0a1a2a3 0000:10:00 4.0 x16 0 0-3",
            "3 Simulated GPU GPU-d0d1d2d3 0000:13:00 3.0 x16 1 4-7",
            "0 - PIX SYS* SYS* 1 PIX - SYS* SYS* 2 SYS* SYS* - PHB 3 SYS* SYS* PHB -",
            "*: no peer access.", "Best pairs, with peer access through one PCIe switch: 0+1.",
        )

    def test_the_same_as_json(self) -> None:
        machine = self.machine(**TWO_SOCKETS)
        self.assert_fields(machine, sockets=2, cores=8, hardware_threads=8)
        self.assertEqual(columns(machine["nodes"], "socket", "cores"), [(0, "0-3"), (1, "4-7")])
        self.assertEqual(columns(machine["gpus"], "uuid")[:2], UUIDS)
        self.assertEqual(
            columns(machine["gpus"], "nodes", "cores"), [("0", "0-3")] * 2 + [("1", "4-7")] * 2
        )
        self.assertEqual(
            columns(select(machine["pairs"], peer_access=True), "gpus", "path", "best"),
            [([0, 1], "switch", True), ([2, 3], "host-bridge", False)],
        )
        apart = select(machine["pairs"], peer_access=False)
        self.assertEqual(columns(apart, "path"), ["system"] * 4)

    def test_the_most_nvlinks_make_the_best_pair(self) -> None:
        links: Settings = {**TWO_SOCKETS, "SIM_NVLINKS": "0-1,1-2,1-2"}
        self.assertEqual(columns(self.machine(**links)["pairs"], "nvlinks"), [1, 0, 0, 2, 0, 0])
        self.assert_says(self.drawing(**links), "1 NV1 - NV2 SYS*", "by 2 NVLinks: 1+2.")

    def test_pairs_that_are_all_alike(self) -> None:
        text = self.drawing(SIM_GPUS=8, SIM_NVLINKS="switch")
        self.assertIn("All pairs are alike, with peer access by 18 NVLinks.", text)
        self.assertIn("No pair has peer access", self.drawing(SIM_PEERS="none"))

    def test_a_jetson_has_no_link_and_no_matrix(self) -> None:
        text = self.drawing(SIM_GPUS=1, SIM_INTEGRATED=1)
        self.assertIn("integrated", text)
        self.assertNotIn("pair", text)

    def test_without_nvml_hwlocs_tree_gives_bridges_paths_and_cores(self) -> None:
        file = self.scratch / "topology.xml"
        file.write_text(topology())
        machine = self.machine(HWLOC_XMLFILE=file, SIM_GPUS=6, SIM_NVML_REFUSE=9)
        self.assertEqual(
            columns(machine["pairs"][:5], "path"),
            ["switch", "switches", "host-bridge", "node", "system"],
        )
        self.assertEqual(columns(select(machine["pairs"], best=True), "gpus"), [[0, 1]])
        gpus = machine["gpus"]
        self.assertEqual(gpus[1]["bridges"], ["0000:00:01", "0000:01:00", "0000:02:01"])
        self.assertEqual([len(row["bridges"]) for row in gpus], [3, 3, 5, 1, 1, 1])
        self.assertEqual(columns(gpus, "nodes", "cores"), [("0", "0-1")] * 5 + [("1", "2-3")])

    def test_a_merged_file_carries_the_machine(self) -> None:
        settings: Settings = {**TWO_SOCKETS, "SIM_NVLINKS": "2-3", "CUDA_VISIBLE_DEVICES": 2}
        command: List[Argument] = [JOB, "--steps", 70, "--kernels", 1, "--kernel-us", 10000]
        job, merged = run(command, self.new_folder(), 0, **settings), self.scratch / "run.gpuim"
        self.assertEqual(tool("merge", job.folder, "-o", merged).returncode, 0)
        live = self.machine(**settings)
        self.assertEqual(len(live["gpus"]), 4)
        for source in [job.folder, merged]:
            self.assertEqual(tool_json("doctor", source)["machines"], [live])
        self.assertIn(self.prose_of("doctor", merged), self.drawing(**settings))

    def test_inputs_with_no_machine_are_refused(self) -> None:
        job = self.traced(CALLS, "start", GPUI_LEVEL="light", SIM_GPUS=1)
        self.assert_refused(["doctor", job.folder], "do not hold their machine's topology")
        self.assert_refused(["doctor", self.scratch / "missing"], "missing")


class ChecksTest(DoctorCase):
    def failures(self, program: Path = TOOL, **settings: Optional[Argument]) -> Dict[str, str]:
        """The detail and the remedy of each check that fails, which the text must have too."""
        checks = json.loads(self.doctor("--json", program=program, **settings))["checks"]
        self.assertEqual(columns(checks, "name"), CHECKS)
        failed = {
            row["name"]: f"{row['detail']} {row['remedy']}" for row in select(checks, ok=False)
        }
        text = " ".join(self.doctor(program=program, **settings).split())
        for name in CHECKS:
            self.assertIn(f"{name} NO {failed[name]}" if name in failed else f"{name} ok", text)
        return failed

    def without(self, library: str) -> str:
        """A search path on which the loader stops at an empty file of that name."""
        (self.scratch / library).touch()
        return f"{self.scratch}:{CUDA_PATH}:{TRACED_BUILD}/tests/sim/nvml"

    def test_all_is_well_and_nothing_is_left_behind(self) -> None:
        self.assertEqual(self.failures(), {})
        self.assertEqual(list(self.scratch.iterdir()), [])
        driver = one(json.loads(self.doctor("--json"))["checks"], name="driver")
        self.assert_fields(driver, detail="CUDA 13.0, with 2 GPUs.", remedy=None)

    def test_no_driver(self) -> None:
        failed = self.failures(LD_LIBRARY_PATH=self.without("libcuda.so.1"))
        self.assertEqual(list(failed), ["driver", "cupti"])
        self.assert_says(failed["driver"], "libcuda.so.1 was not found.", "`--gpus all`")

    def test_every_gpu_is_hidden(self) -> None:
        failed = self.failures(CUDA_VISIBLE_DEVICES="")
        self.assert_says(failed["driver"], "CUDA_ERROR_NO_DEVICE", "CUDA_VISIBLE_DEVICES may hide")

    def test_the_library_is_not_beside_the_tool(self) -> None:
        failed = self.failures(Path(shutil.copy(TOOL, self.scratch)))
        self.assert_says(failed["library"], "could not be preloaded", "keep it beside the tool")

    def test_no_room_for_the_trial(self) -> None:
        self.assertIn("Set TMPDIR", self.failures(TMPDIR=self.scratch / "missing")["library"])

    def test_a_cupti_that_the_default_level_does_not_use(self) -> None:
        self.assertIn("Only --level full", " ".join(self.doctor(SIM_CUPTI_VERSION=24).split()))
        self.assertNotIn("Only --level full", " ".join(self.doctor().split()))

    def test_cupti_refuses(self) -> None:
        failed = self.failures(SIM_CUPTI_REFUSE=35)
        self.assertEqual(list(failed), ["cupti"])
        self.assert_says(failed["cupti"], "GPUI_CUPTI", "no GPU times")

    def test_a_missing_library(self) -> None:
        for name, library, remedy in [
            ("stacks", "libunwind.so.8", "Install libunwind"),
            ("nvml", "libnvidia-ml.so.1", "NVIDIA_DRIVER_CAPABILITIES"),
            ("hwloc", "libhwloc.so.15", "Install hwloc 2"),
        ]:
            with self.subTest(name):
                failed = self.failures(LD_LIBRARY_PATH=self.without(library))
                (self.scratch / library).unlink()
                self.assertEqual(list(failed), [name])
                self.assertIn(remedy, failed[name])

    def test_a_kernel_that_lacks_a_signal(self) -> None:
        for file in ["schedstat", "io", "syscall"]:
            with self.subTest(file):
                failed = self.failures(LD_PRELOAD=preload(SIM_HOST), SIM_PROC_LACKS=file)
                self.assertEqual(list(failed), ["signals"])
                self.assert_says(failed["signals"], f"/proc has no {file},", "Use a kernel with")
