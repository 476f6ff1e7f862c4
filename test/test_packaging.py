import os
import shutil
import subprocess
import sys

import pytest
from builders import ROOT
from rosbags.typesys import Stores, get_types_from_msg, get_typestore


def test_a_wheel_without_ros_finds_its_own_scenes_and_runs_them_headless(tmp_path):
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

    def output(*words):
        return subprocess.check_output(
            [next(prefix.rglob("vdsim-ros")), *words], env=environment, text=True
        )

    assert str(prefix) in output("check", "figure8").splitlines()[-1]
    assert "coupe" in output("run", "figure8", "--duration", "0.1", "--out", "out")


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


@pytest.mark.parametrize(
    ("name", "real_hash"),
    [
        (
            "tf2_msgs/msg/TFMessage",
            "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
        ),
        (
            "ackermann_msgs/msg/AckermannDriveStamped",
            "48ca7612a08d3bb72744fd98b71b7cf2ea24c6ad50fa4e1aa0bbad963c90d8cf",
        ),
    ],
)
def test_stand_ins_have_the_type_hashes_of_the_real_packages(name, real_hash):
    store = get_typestore(Stores.EMPTY)
    for type_name, definition in get_typestore(Stores.ROS2_JAZZY).fielddefs.items():
        if not type_name.startswith(("tf2_msgs", "ackermann_msgs")):
            store.fielddefs[type_name] = definition
    for file in ROOT.glob("resource/stand_ins/*/msg/*.msg"):
        store.fielddefs |= get_types_from_msg(file.read_text(), f"{file.parts[-3]}/msg/{file.stem}")
    assert store.hash_rihs01(name) == f"RIHS01_{real_hash}"
