"""The right answers of `doctor`. It reads no recording, so the truth holds what it printed."""

import json
from unittest import TestCase

from tests.gpu.answers.kept import Kept, only

PARTS = ("driver", "library", "cupti", "stacks", "signals", "nvml", "hwloc")


def check_doctor(test: TestCase, kept: Kept) -> None:
    listed, printed = kept.truth["nvidia_smi"], kept.truth["json"]
    kept.show(f"nvidia-smi {listed}, doctor {' '.join(printed['stdout'].split())}")
    test.assertEqual((printed["status"], kept.truth["text"]["status"]), (0, 0), printed["stderr"])
    answer = json.loads(printed["stdout"])
    test.assertEqual(answer["schema"], 1)
    for name in PARTS:
        part = only(answer["checks"], name=name)
        test.assertTrue(part["ok"], part)
    machine = answer["machine"]
    test.assertTrue(machine["nodes"])
    test.assertEqual(len(machine["gpus"]), len(listed))
    test.assertEqual(bool(machine["pairs"]), len(listed) > 1)
    for gpu in listed:
        told = only(machine["gpus"], uuid=gpu["uuid"])
        test.assertEqual(told["name"], gpu["name"])
        test.assertIn(gpu["name"], kept.truth["text"]["stdout"])
        # The PCI domain is written with four digits or with eight.
        test.assertEqual(told["address"] + ".0", gpu["pci.bus_id"].lower()[-12:])
        test.assertTrue(told["cores"])
        # An idle link may slow down, so what counts is the most that it can do.
        for key, field in (("link_generation", "gen"), ("link_width", "width")):
            most = gpu[f"pcie.link.{field}.max"]
            test.assertEqual(told[key], int(most) if most.isdigit() else None)


def check_doctor_with_no_gpu(test: TestCase, kept: Kept) -> None:
    checks = json.loads(kept.truth["json"]["stdout"])["checks"]
    driver = only(checks, name="driver")
    kept.show(f"no GPU is visible, doctor {driver}")
    test.assertFalse(driver["ok"])
    test.assertIn("CUDA_VISIBLE_DEVICES", f"{driver['detail']} {driver['remedy']}")
    test.assertEqual([part for part in checks if not part["ok"] and not part["remedy"]], [])
