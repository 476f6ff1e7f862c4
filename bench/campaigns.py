"""The example campaign as a user runs it, with its files and its report."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import yaml

_EXAMPLE = Path(__file__).resolve().parent.parent / "examples/campaign.yaml"
_BEFORE_MONTE_CARLO = 13


def timed(runs: int) -> tuple[float, float]:
    """Its wall time, and the most megabytes that its processes held together."""
    keys = yaml.safe_load(_EXAMPLE.read_text())
    keys["runs"][-1]["monte_carlo"]["n"] = max(runs - _BEFORE_MONTE_CARLO, 1)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "campaign.yaml").write_text(yaml.safe_dump(keys, sort_keys=False))
        command = [sys.executable, "-m", "vdsim_ros.cli", "batch", "run", f"{folder}/campaign.yaml"]
        began, most = time.perf_counter(), 0
        process = psutil.Popen([*command, f"--out={folder}/out"], stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                most = max(most, sum(p.memory_info().rss for p in (process, *process.children())))
            time.sleep(0.1)
        if process.returncode:
            raise RuntimeError("the campaign has failed")
        return time.perf_counter() - began, most / 1e6
