"""numba's cache must never outlive a change to anything that a kernel is compiled from."""

import os
import shutil
import subprocess
import sys

import pytest
from builders import ROOT, write

from vdsim_ros.core.resources import FRONT_ENDS

KERNEL = """
from vdsim_ros.core.jit import kernel
from vdsim_ros.{home} import FACTOR

@kernel
def scaled(x):
    return FACTOR * x
"""
CALL = """
from vdsim_ros.plant.scaling import scaled
print(scaled(2), len(scaled.stats.cache_hits))
"""


@pytest.mark.parametrize("home", ["scene.factor", "plant.deep.er.factor"])
def test_a_kernel_follows_a_constant_from_any_folder(tmp_path, home):
    package = tmp_path / "vdsim_ros"
    shutil.copytree(ROOT / "vdsim_ros", package, ignore=shutil.ignore_patterns("__pycache__"))
    write(package / "plant/scaling.py", KERNEL.format(home=home))
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path)}

    def result_and_cache_hits(factor):
        write(package / f"{home.replace('.', '/')}.py", f"FACTOR = {factor}")
        return subprocess.check_output([sys.executable, "-c", CALL], env=environment).split()

    assert result_and_cache_hits(3) == [b"6", b"0"]
    assert result_and_cache_hits(3) == [b"6", b"1"]
    assert result_and_cache_hits(50) == [b"100", b"0"]


def test_the_folders_that_the_key_leaves_out_have_no_kernels():
    sources = [file for name in FRONT_ENDS for file in (ROOT / "vdsim_ros" / name).rglob("*.py")]
    assert sources
    assert [file for file in sources if "core.jit" in file.read_text()] == []
