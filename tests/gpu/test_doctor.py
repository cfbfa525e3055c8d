"""What `doctor` says of this machine, against nvidia-smi."""

import subprocess

from tests.gpu.staging import StagedTest
from tests.gpu.support import finish, start
from tests.harness import TIMEOUT_SECONDS, TOOL, Json, clean_environment

FIELDS = ("uuid", "name", "pci.bus_id", "pcie.link.gen.max", "pcie.link.width.max")


def doctor(*options: str, **variables: str) -> Json:
    done = subprocess.run(
        [str(TOOL), "doctor", *options],
        env={**clean_environment(), **variables},
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT_SECONDS,
    )
    return {"status": done.returncode, "stdout": done.stdout, "stderr": done.stderr}


class Doctor(StagedTest):
    def test_doctor(self) -> None:
        query = ["nvidia-smi", f"--query-gpu={','.join(FIELDS)}", "--format=csv,noheader"]
        lines = finish(start(query, None)).stdout.splitlines()
        listed = [dict(zip(FIELDS, line.split(", "))) for line in lines]
        self.check("doctor", nvidia_smi=listed, json=doctor("--json"), text=doctor())

    def test_doctor_with_no_gpu(self) -> None:
        self.check("doctor_with_no_gpu", json=doctor("--json", CUDA_VISIBLE_DEVICES=""))
