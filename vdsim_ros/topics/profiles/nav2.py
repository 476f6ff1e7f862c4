"""The topics and frames that Nav2's own parameters name."""
# ruff: noqa: ARG002

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from vdsim_ros.core.names import TOPIC
from vdsim_ros.formats.schema import OneOf, Text, key
from vdsim_ros.messages.diagnostics import OK, WARN, Status
from vdsim_ros.messages.sensor_topic import Fields, SensorTopic
from vdsim_ros.messages.topic import Input
from vdsim_ros.messages.types import POSE_TYPE, SCAN_TYPE, TWIST_TYPES
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.sensors.sensor_type import SensorType
from vdsim_ros.topics.profiles.base import Profile, StockSensor

if TYPE_CHECKING:
    from vdsim_ros.sim.live.loop import LiveLoop

log = logging.getLogger(__name__)

_TOPICS = ("cmd_vel", "odom", "joint_states", "robot_description", "initialpose", "map")
# Nav2 clears along a ray that ends this much short of the scanner's range.
_SHORT_OF_RANGE_M = 0.01


class Nav2(Profile):
    """An AMR or a car with the topics and frames that Nav2's own parameters name."""

    localization: Annotated[str, OneOf("ground_truth", "external", "none")] = key(
        "ground_truth",
        "",
        "With ground_truth we publish map to odom, and initialpose puts the robot there. The "
        "others leave both to AMCL or SLAM, and turn publish_map off unless it is given.",
    )
    scan_use_inf: bool = key(
        True,
        "",
        "False reports no return as range_max less 0.01 m, for costmaps without inf_is_valid, "
        "which otherwise keep what has moved away.",
    )
    namespace: Text | None = key(
        None,
        "",
        "Where the robot's topics lie, with a tf and a tf_static of its own; / is none. By default "
        "a lone robot has none, and several have their names.",
    )

    stack = "Nav2"
    command_topic = ("cmd_vel", TWIST_TYPES["stamped"])
    clash_cure = "give each robot its own ros.namespace"
    supports_lockstep = False
    takes_goals = True
    root_frame = "base_footprint"
    prefixes_frames = False
    has_continuous_odometry = True
    stock_sensors = {
        "imu": StockSensor("imu", "imu_link", {"data": "imu"}),
        "lidar": StockSensor("scan", "base_scan", {"scan": "scan"}, lambda s: "scan" in s.topics()),
    }

    def resolved(self, agent: Agent, *, is_alone: bool) -> Profile:
        default = "" if is_alone else agent.name
        namespace = (default if self.namespace is None else self.namespace).strip("/")
        if namespace and not (TOPIC.fullmatch(namespace) and len(namespace) <= 100):
            expected = "expected a ROS namespace such as robot1, or / for none"
            raise agent.entry.error_at("ros.namespace", f"{expected}; found '{self.namespace}'")
        keys: dict[str, Any] = {"namespace": f"/{namespace}"}
        if "publish_map" not in self.model_fields_set:
            # With its localisation, Nav2 starts its map server too.
            keys["publish_map"] = self.publishes_localization
        return self.model_copy(update=keys)

    def default_sensors(self, scene_rate: float) -> list[dict[str, Any]]:
        return [{"type": "lidar"}]

    def topic_names(self, agent: Agent) -> dict[str, str]:
        return {name: name for name in _TOPICS}

    @property
    def own_namespace(self) -> str:
        return (self.namespace or "").rstrip("/")

    @property
    def publishes_localization(self) -> bool:
        return self.localization == "ground_truth"

    def sensor_topics(self, sensor: SensorType) -> dict[str, SensorTopic]:
        topics = sensor.topics()
        for leaf, topic in topics.items():
            if topic.type == SCAN_TYPE and not self.scan_use_inf:
                topics[leaf] = replace(topic, fields=partial(_finite_scan, topic.fields))
        return topics

    def inputs(self, loop: "LiveLoop", agent: Agent) -> Iterator[Input]:
        from vdsim_ros.topics.poses import read_map_pose

        def place(message: Any) -> None:
            pose = read_map_pose(message.header, message.pose.pose).planar
            loop.sim.place_agent(agent.id, pose)
            loop.note_change()
            log.info("%s is put at (%.2f, %.2f)", agent.name, *pose[:2])

        if self.publishes_localization:
            yield Input("initialpose", (POSE_TYPE,), place)

    def launch_warnings(self, scene: Scene, agent: Agent) -> Iterator[str]:
        if not agent.internal and (problem := _pace_problem(scene.timing.time_scale)):
            yield problem

    def status(self, loop: "LiveLoop", agents: Sequence[Agent]) -> Status | None:
        if all(agent.internal for agent in agents):
            return None
        problem = _pace_problem(loop.time_scale)
        return Status(self.name, WARN if problem else OK, problem or "in real time", {})

    @classmethod
    def findings(cls, status: Status) -> Iterator[tuple[str, str, str]]:
        if status.level != OK:
            problem = status.message[0].upper() + status.message[1:]
            yield "time_scale", problem, "Run `ros2 param set /sim time_scale 1.0`"


def _finite_scan(fields_of: Callable[[Any], Fields], sample: Any) -> Fields:
    scan = fields_of(sample)
    return scan | {"ranges": np.minimum(scan["ranges"], scan["range_max"] - _SHORT_OF_RANGE_M)}


def _pace_problem(time_scale: float) -> str | None:
    """Nav2's controller, costmaps and smoother run on the wall clock up to version 1.4."""
    if time_scale == 1:
        return None
    return (
        f"the time scale is {time_scale:g}, but Nav2's loops run on the wall clock, so it may "
        "abort on a free path; keep time_scale at 1, or scale Nav2's frequencies with it"
    )
