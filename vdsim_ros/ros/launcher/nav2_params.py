"""The parameter file that one robot's Nav2 gets."""

import re
from math import cos, hypot, sin
from pathlib import Path
from typing import Any

import yaml

from vdsim_ros.core.resources import config_dir
from vdsim_ros.formats.files import read_text
from vdsim_ros.formats.yaml_file import read_yaml
from vdsim_ros.scene.model import Agent

# Jazzy's own parameters name these from the root, which leaves a robot in a namespace blind.
_ROOT_TOPIC = re.compile(
    r"""^(\s*\w*topic: *["']?)(?=/(?:scan|odom|map|(?:local|global)_costmap/\w+)["']?\s*(?:#|$))""",
    re.MULTILINE,
)
_INFLATION_BEYOND_BODY_M = 0.3


def users_params(robot: Agent, file: Path) -> str:
    """As it is, but for those topics. Raises SceneError."""
    read_yaml(file).items()
    return _in_namespace(read_text(file), robot)


def fitted_params(robot: Agent, stock_file: Path) -> str:
    """Nav2's own, under our few changes, the robot's start and its size. Raises SceneError."""
    if not robot.amr:
        raise robot.error("Nav2's own parameters turn on the spot; for a car, give a params_file")
    params = yaml.safe_load(read_text(stock_file))
    _merge(params, yaml.safe_load(read_text(config_dir() / "nav2/params.yaml")))
    body, spawn = robot.amr.params, robot.spawn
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
    return _in_namespace(yaml.safe_dump(params, sort_keys=False), robot)


def _in_namespace(text: str, robot: Agent) -> str:
    return _ROOT_TOPIC.sub(rf"\g<1>{robot.namespace}", text)


def _merge(target: dict[str, Any], changes: dict[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, dict):
            _merge(target.setdefault(key, {}), value)
        else:
            target[key] = value
