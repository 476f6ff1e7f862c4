import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from builders import ROOT
from packaging.requirements import Requirement

from vdsim_ros import Simulation
from vdsim_ros.messages.template import typestore


def test_a_wheel_without_ros_avx_or_a_cache_runs_its_own_scenes_to_the_same_bits(tmp_path):
    source, prefix = tmp_path / "source", tmp_path / "prefix"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
    ]
    environment = os.environ | {"VDSIM_ROS_DISTRO": "none"}
    subprocess.run(
        [*pip, "--ignore-installed", "--prefix", prefix, source], env=environment, check=True
    )
    shutil.rmtree(source)
    environment["PYTHONPATH"] = str(next(prefix.rglob("*-packages")))
    environment |= {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": f"{os.devnull}/cache"}

    def output(*words):
        return subprocess.check_output(words, env=environment, text=True)

    where = "from vdsim_ros.core.resources import config_dir; print(config_dir())"
    assert output(sys.executable, "-c", where).startswith(str(prefix))
    assert "coupe" in output(
        next(prefix.rglob("vdsim-ros")), "run", "figure8", "--duration=2", "--out=out"
    )
    sim = Simulation.load("figure8")
    sim.step(400)
    assert json.loads(Path("out/summary.json").read_text())["state_hash"] == sim.state_hash()


def test_set_up_says_which_tool_is_missing():
    program = "import make_env; make_env.require_tools(compiles=True)"
    environment = os.environ | {"CXX": "no-such-compiler", "PYTHONPATH": str(ROOT / "tools")}
    result = subprocess.run(
        [sys.executable, "-c", program],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    assert "a C++ compiler: 'no-such-compiler' was not found" in result.stderr


REAL_HASHES = yaml.safe_load((ROOT / "test/real_type_hashes.yaml").read_text())
STAND_INS = [f"{f.parts[-3]}/{f.parts[-2]}/{f.stem}" for f in ROOT.glob("resource/stand_ins/*/*/*")]


def test_stand_ins_are_built_with_the_type_hashes_of_the_real_packages():
    def built_hash(name):
        description = Path(sys.prefix, "share", f"{name}.json")
        if not description.exists():
            pytest.skip("this installation has no stand-ins")
        listed = json.loads(description.read_text())["type_hashes"]
        return next(item["hash_string"] for item in listed if item["type_name"] == name)

    assert {name: built_hash(name) for name in STAND_INS} == REAL_HASHES


def test_bags_carry_the_type_hashes_of_the_real_packages():
    for name in STAND_INS:
        if "/msg/" in name:
            assert typestore(name).hash_rihs01(name) == REAL_HASHES[name]


@pytest.mark.parametrize(
    "requirements",
    [
        "make_env.system_requirements()",
        "make_env.pinned_packages(ros_route.SOURCED)",
        "ros_route.run_requirements(ros_route.SOURCED)",
    ],
)
def test_an_environment_on_the_systems_packages_shuts_out_a_coverage_that_breaks_numba(
    requirements,
):
    program = f"import make_env, ros_route; print(*{requirements})"
    words = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT / "tools", text=True)
    [wanted] = [Requirement(word) for word in words.split() if word.startswith("coverage")]
    assert list(wanted.specifier.filter(["7.4.4", "7.6.0", "7.6.1"])) == ["7.6.1"]
