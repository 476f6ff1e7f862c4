"""What nav2.launch.py includes, and the parameter file that each robot's Nav2 gets."""

import re
from math import cos, hypot, sin
from pathlib import Path
from typing import Any

import yaml

from vdsim_ros.agents.robot.model import Amr
from vdsim_ros.core.errors import RunError
from vdsim_ros.core.resources import cached_file, config_dir
from vdsim_ros.formats.files import read_text
from vdsim_ros.formats.yaml_file import read_yaml
from vdsim_ros.ros.launcher.stacks import Include, driven_agents, required_share
from vdsim_ros.ros.options import Options, whole_path
from vdsim_ros.ros.packages import install_hint
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.topics.naming import map_topics, topic_name

# Jazzy's own parameters name these from the root, which leaves a robot in a namespace blind.
_ROOT_TOPIC = re.compile(
    r"""^(\s*\w*topic: *["']?)(?=/(?:scan|odom|map|(?:local|global)_costmap/\w+)["']?\s*(?:#|$))""",
    re.MULTILINE,
)
_INFLATION_BEYOND_BODY_M = 0.3


def includes(scene: Scene, _options: Options, passed_on: dict[str, str]) -> list[Include]:
    """A bringup for each robot, with its localisation unless it has the ground truth."""
    robots = driven_agents(scene, "nav2")
    share = required_share("nav2_bringup", install_hint("nav2_bringup"))
    params_file, bringups = passed_on.pop("params_file", ""), []
    for robot in robots:
        if params_file:
            read_yaml(whole_path(params_file)).items()  # refuses what is no YAML map
            params = read_text(whole_path(params_file))
        else:
            params = _fitted_params(robot, share / "params/nav2_params.yaml")
        is_localised = not robot.profile.publishes_localization
        arguments = {
            "namespace": robot.namespace[1:],
            "use_namespace": str(bool(robot.namespace)),
            "use_sim_time": "True",
            "use_localization": str(is_localised),
            "params_file": _written(
                "nav2.yaml", _ROOT_TOPIC.sub(rf"\g<1>{robot.namespace}", params)
            ),
        }
        if is_localised:
            if not scene.occupancy_map or topic_name(robot, "map") in map_topics(scene):
                raise robot.error("AMCL needs an occupancy_map, left to Nav2's own map server")
            arguments["map"] = _written("map.yaml", yaml.safe_dump(scene.occupancy_map.keys))
        bringups.append(Include(str(share / "launch/bringup_launch.py"), arguments, robot.name))
    return bringups


def _written(name: str, text: str) -> str:
    if not (file := cached_file(name, text)):
        raise RunError(f"{name} cannot be written; set XDG_CACHE_HOME to a writable folder")
    return str(file)


def _fitted_params(robot: Agent, stock_file: Path) -> str:
    """Nav2's own, under our few changes, the robot's start and its size. Raises SceneError."""
    if not Amr.is_model_of(robot):
        cure = f"for {robot.model.noun}, give a params_file"
        raise robot.error(f"Nav2's own parameters turn on the spot; {cure}")
    params = yaml.safe_load(read_text(stock_file))
    _merge(params, yaml.safe_load(read_text(config_dir() / "nav2/params.yaml")))
    body, spawn = robot.model.params, robot.spawn
    (ahead, left, _), c, s = body.cg, cos(spawn.yaw), sin(spawn.yaw)
    start = {"x": spawn.x - c * ahead + s * left, "y": spawn.y - s * ahead - c * left}
    amcl = {"initial_pose": start | {"z": 0.0, "yaw": float(spawn.yaw)}}
    _merge(params, {"amcl": {"ros__parameters": amcl}})
    radius = round(hypot(body.length, body.width) / 2, 3)
    for name in ("local_costmap", "global_costmap"):
        costmap = params[name][name]["ros__parameters"]
        if radius > costmap.get("robot_radius", 0):
            layer = costmap.setdefault("inflation_layer", {})
            reach = max(layer.get("inflation_radius", 0), radius + _INFLATION_BEYOND_BODY_M)
            costmap["robot_radius"], layer["inflation_radius"] = radius, reach
    return yaml.safe_dump(params, sort_keys=False)


def _merge(target: dict[str, Any], changes: dict[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, dict):
            _merge(target.setdefault(key, {}), value)
        else:
            target[key] = value
