"""What autoware.launch.py and nav2.launch.py include."""

from pathlib import Path

import pytest
import yaml
from builders import ROOT, write

from vdsim_ros import SceneError
from vdsim_ros.core.errors import RunError
from vdsim_ros.ros.launcher.plan import includes_for, read_launch_arguments, scene_for


def costmap(name, layer):
    keys = {
        "robot_radius": 0.22,
        "inflation_layer": {"inflation_radius": 0.7},
        layer: {"scan": {"topic": "/scan"}},
    }
    return {name: {name: {"ros__parameters": keys}}}


@pytest.fixture
def share(tmp_path, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "share"


def includes(name, **arguments):
    options, passed_on = read_launch_arguments([f"{k}:={v}" for k, v in arguments.items()])
    return includes_for(name, scene_for(options), options, passed_on)


def test_each_robot_gets_a_bringup_with_its_namespace_size_and_localisation(share, tmp_path):
    with pytest.raises(RunError, match="nav2_bringup is missing; install ros-"):
        includes("nav2", scene="nav2")
    stock = costmap("local_costmap", "voxel_layer") | costmap("global_costmap", "obstacle_layer")
    write(share / "nav2_bringup/params/nav2_params.yaml", stock)
    [alone] = includes("nav2", scene="nav2")
    assert (alone.arguments["use_namespace"], alone.arguments["use_localization"]) == (
        "False",
        "False",
    )
    robot = {"id": 0, "name": "b", "spawn": {"x": 2, "y": 1}, "vehicle": {"blueprint": "amr.heavy"}}
    robot["ros"] = {"profile": "nav2", "namespace": "b", "localization": "external"}
    scene = write(tmp_path / "scene.yaml", {"agents": [robot], "occupancy_map": "nav2/rooms.yaml"})
    [own] = includes("nav2", scene=scene)
    params, grid = (
        yaml.safe_load(Path(own.arguments[k]).read_text()) for k in ("params_file", "map")
    )
    local = params["local_costmap"]["local_costmap"]["ros__parameters"]
    assert local["voxel_layer"]["scan"] == {"topic": "/b/scan", "inf_is_valid": True}
    assert 0.5 < local["robot_radius"] < local["inflation_layer"]["inflation_radius"]
    assert params["amcl"]["ros__parameters"]["initial_pose"] == {"x": 2, "y": 1, "z": 0, "yaw": 0}
    assert Path(grid["image"]).is_file()
    assert includes("nav2", scene=scene, map="/maps/a.yaml")[0].arguments["map"] == "/maps/a.yaml"

    mine = write(tmp_path / "mine.yaml", 'a:\n  topic: "/scan"  # lidar\n  odom_topic: /scan_2\n')
    [own] = includes("nav2", scene=scene, params_file=mine)
    assert Path(own.arguments["params_file"]).read_text() == mine.read_text().replace(
        '"/scan"', '"/b/scan"'
    )


def test_autoware_runs_on_our_clock_without_its_own_car_unless_the_user_says_otherwise(share):
    shipped = ROOT / "config/autoware"
    write(
        share / "van_description/config/vehicle_info.param.yaml",
        (shipped / "vehicle_info.param.yaml").read_text(),
    )
    write(
        share / "kit_description/config/sensors_calibration.yaml",
        (shipped / "calibration.yaml").read_text(),
    )
    write(share / "kit_description/config/sensor_kit_calibration.yaml", {})
    given = {"scene": "autoware", "vehicle_model": "van", "sensor_model": "kit"}
    with pytest.raises(SceneError, match="map_path: missing"):
        includes("autoware", **given)
    with pytest.raises(RunError, match="autoware_launch is missing"):
        includes("autoware", map_path=shipped, **given)
    (share / "autoware_launch").mkdir()
    stack, simulator = includes("autoware", map_path=shipped, **given)
    assert (Path(stack.file).name, stack.arguments["use_sim_time"]) == (
        "autoware.launch.xml",
        "true",
    )
    assert (simulator.arguments["launch_dummy_vehicle"], simulator.group) == ("false", stack.group)

    own = {"launch_perception": "true", "sensing/visible_range": "50.0", "use_sim_time": "false"}
    changed = includes("autoware", map_path=shipped, data_path="/models", **given, **own)
    for before, after in zip((stack, simulator), changed, strict=True):
        wanted = {key: value for key, value in own.items() if key in before.arguments}
        assert wanted
        assert after.arguments == before.arguments | wanted
