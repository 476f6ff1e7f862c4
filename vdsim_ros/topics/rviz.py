"""An rviz configuration that shows one scene's lidars and cameras."""

from typing import Any

import numpy as np
import yaml

from vdsim_ros.core.kinds import SYSTEMS
from vdsim_ros.core.resources import config_dir
from vdsim_ros.scene.model import Scene
from vdsim_ros.topics.naming import (
    GOAL_TOPIC,
    has_own_topics,
    has_own_tree,
    sensor_topics,
    topic_name,
)

_LIDAR = ("scan", "points")
_POINTS = {"Style": "Points", "Size (Pixels)": 3}
# By topic, the display's class and settings.
_DISPLAYS: dict[str, tuple[str, dict[str, Any]]] = {
    "scan": ("LaserScan", {**_POINTS, "Color Transformer": "FlatColor", "Color": "255; 70; 70"}),
    "points": ("PointCloud2", {**_POINTS, "Color Transformer": "AxisColor", "Axis": "Z"}),
    "map": ("Map", {"Alpha": 0.4, "Draw Behind": True}),
    "hits": ("PointCloud2", {**_POINTS, "Color Transformer": "RGB8"}),
    "route": ("Path", {"Color": "40; 220; 80", "Offset": {"X": 0, "Y": 0, "Z": 0.03}}),
    "range": ("Range", {}),
    "image_raw": ("Image", {}),
}


def sensor_displays(scene: Scene) -> list[dict[str, Any]]:
    """Only the first agent's are switched on, because what rviz reads must be computed."""
    displays: list[dict[str, Any]] = []
    for agent in (agent for agent in scene.agents if has_own_topics(agent, scene)):
        enabled = not displays
        leaves = [leaf for sensor in agent.sensors for leaf in sensor_topics(agent, sensor)]
        if has_own_tree(agent):
            # Its sensors' frames are not those of /tf.
            leaves = []
        if agent.navigates:
            leaves += agent.model.topic_names(agent)
        for leaf in leaves:
            if (last := leaf.rpartition("/")[2].removeprefix("own_")) in _DISPLAYS:
                (kind, settings), topic = _DISPLAYS[last], topic_name(agent, leaf)
                # A robot's hits stand for its scans, and every robot's route is shown.
                shown = last == "route" or (enabled and not (agent.navigates and last in _LIDAR))
                # rviz switches on every image whose panel the window's layout does not hide.
                if shown or kind != "Image":
                    displays.append(_display(kind, topic, is_shown=shown) | settings)
    for name in scene.settings:
        topics = SYSTEMS[name].displays(scene)
        displays += [_display(kind, topic, is_shown=True) for topic, kind in topics.items()]
    return displays


def _display(kind: str, topic: str, *, is_shown: bool) -> dict[str, Any]:
    return {
        "Class": f"rviz_default_plugins/{kind}",
        "Name": topic[1:].replace("/", " "),
        "Enabled": is_shown,
        "Topic": {"Value": topic, "Depth": 5, "Reliability Policy": "Reliable"},
    }


def rviz_configuration(scene: Scene) -> str:
    """The shipped one, with this scene's sensors, and its view on the first agent that has any."""
    config = yaml.safe_load((config_dir() / "scene.rviz").read_text(encoding="utf-8"))
    manager = config["Visualization Manager"]
    displays = {display["Name"]: display for display in manager["Displays"]}
    displays["Map"]["Enabled"] = bool(scene.occupancy_map)
    displays["Sensors"]["Displays"] = sensor_displays(scene)
    view = manager["Views"]["Current"]
    sensing = [agent for agent in scene.agents if any(s.ray_pattern for s in agent.sensors)]
    for watched in (sensing or scene.agents)[:1]:
        view["Focal Point"] = {"X": watched.spawn.x, "Y": watched.spawn.y, "Z": scene.ground.height}
    if grid := scene.occupancy_map:
        view["Distance"] = min(
            view["Distance"], 1.3 * grid.resolution * max(grid.width, grid.height)
        )
    if all(agent.model.is_indoors for agent in scene.agents):
        places = np.array(
            [(a.spawn.x, a.spawn.y) for a in scene.agents]
            + [(goal.x, goal.y) for a in scene.agents for goal in a.goals]
            + [obstacle.pos[:2] for obstacle in scene.obstacles if obstacle.is_equipment]
            or [(0.0, 0.0)]
        )
        x, y = ((places.min(axis=0) + places.max(axis=0)) / 2).tolist()
        view["Focal Point"] = {"X": x, "Y": y, "Z": scene.ground.height}
        view["Distance"], view["Pitch"] = 1.2 * float(np.ptp(places, axis=0).max()) + 10, 1.1
    if any(a.profile.takes_goals or a.navigates for a in scene.agents):
        manager["Tools"].append(
            {"Class": "rviz_default_plugins/SetGoal", "Topic": {"Value": GOAL_TOPIC}}
        )
    return yaml.safe_dump(config, sort_keys=False)
