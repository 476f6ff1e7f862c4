"""Small scenes, and the outside samples that some tests read."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from vdsim_ros import Simulation

G = 9.80665
ROOT = Path(__file__).resolve().parent.parent
# Each test runs in a folder of its own, so a relative path counts from the checkout.
SAMPLES = os.environ.get("VDSIM_SAMPLES") and ROOT / os.environ["VDSIM_SAMPLES"]
COMMAND = [sys.executable, "-m", "vdsim_ros.cli"]


def cli(*words, status=0, **options):
    result = subprocess.run(
        [*COMMAND, *map(str, words)], capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def sample(relative):
    """A file from outside the project. Without it, the test is skipped."""
    if not (SAMPLES and (SAMPLES / relative).exists()):
        pytest.skip(f"needs the sample {relative}; set VDSIM_SAMPLES to the folder that holds it")
    return SAMPLES / relative


def one_car(vx=0.0, overrides=None, agent=None, sensors=None, **top):
    vehicle = {"overrides": overrides or {}} | ({} if sensors is None else {"sensors": sensors})
    return {"agents": [{"id": 0, "spawn": {"vx": vx}, "vehicle": vehicle} | (agent or {})], **top}


def simulate(*args, **kwargs):
    return Simulation.load(one_car(*args, **kwargs), strict=True)


def run_for(sim, seconds, command=None):
    if command is not None:
        sim.set_input(0, command)
    sim.step(round(seconds / sim.dt))
    return sim.state(0)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else yaml.safe_dump(content, allow_unicode=True)
    path.write_text(text, encoding="utf-8")
    return path


def numbered(*agents, **top):
    """A scene whose agents get the ids 0, 1 and so on, unless they have one."""
    return {"agents": [{"id": k} | agent for k, agent in enumerate(agents)], **top}
