"""The simulation that is running, as its topics describe it."""

from dataclasses import replace
from typing import Any

import yaml

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.source_value import Report, source_value_of
from vdsim_ros.messages.types import STRING_TYPE
from vdsim_ros.scene.factory.arms import ArmKeys
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.world.obstacles import Obstacle, ObstacleReader
from vdsim_ros.scene.world.parts import as_vector
from vdsim_ros.topics.naming import SCENE_TOPIC
from vdsim_ros.view.ros_client import RosClient, Subscription

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# These show nothing, may name agents that are gone, and `controller` would import the user's code.
_NOT_SHOWN = ("comms", "expect", "controller")
# Blanks those of an obstacle's keys that change as it moves.
NO_POSE = dict.fromkeys(("pos", "rpy", "velocity", "angular_velocity"))


class ObstacleCache:
    """Obstacles from their resolved keys. One that has only moved is not read again."""

    def __init__(self) -> None:
        self._reader = ObstacleReader(Finder(None), Report())
        self._read: dict[str, tuple[dict[str, Any], Obstacle]] = {}

    def get(self, keys: dict[str, Any]) -> Obstacle:
        """Raises SceneError."""
        name, build = keys["id"], keys | NO_POSE
        if name not in self._read or self._read[name][0] != build:
            self._read[name] = build, self._reader.read(source_value_of(keys), name)
        return replace(self._read[name][1], pos=as_vector(keys["pos"]), rpy=as_vector(keys["rpy"]))


class LiveScene:
    """The running scene. It stays when the simulation ends, so that edits can still be saved."""

    # Both are there once `update` has returned True.
    scene: Scene
    keys: dict[str, Any]

    def __init__(self, ros: RosClient) -> None:
        self.ros, self.problem, self._text = ros, "", ""
        self._subscription = Subscription(ros, SCENE_TOPIC, STRING_TYPE, latched=True)
        # The id of the scene's publisher, which tells one simulation from the next.
        self.simulation_id = b""
        self._senders: set[bytes] = set()
        self.obstacles = ObstacleCache()
        # All keys but the obstacles, and their scene.
        self._rest: tuple[dict[str, Any], Scene] | None = None

    @property
    def is_running(self) -> bool:
        return self.simulation_id in self._senders

    def update(self) -> bool:
        """Reads the topic, and tells whether there is a new scene."""
        found = self.ros.node.get_publishers_info_by_topic(SCENE_TOPIC)
        senders = {bytes(sender.endpoint_gid) for sender in found}
        if newcomers := senders - self._senders:
            # Its scene may have been read already, and may equal the last one's.
            self.simulation_id, self._text = newcomers.pop(), ""
            self._subscription = Subscription(self.ros, SCENE_TOPIC, STRING_TYPE, latched=True)
            # Its files may have been edited.
            self.obstacles, self._rest = ObstacleCache(), None
        self._senders = senders
        if not (message := self._subscription.new()) or message.data == self._text:
            return False
        self._text = message.data
        try:
            # It was written by PyYAML, whose own reader is the exact inverse.
            keys = dict(yaml.load(message.data, _Loader))
            self.scene = self._scene_of(keys)
        except (SceneError, yaml.YAMLError, TypeError, ValueError) as error:
            self.problem = f"The scene cannot be shown: {error}"
            return False
        self.keys, self.problem = keys, ""
        return True

    def _scene_of(self, keys: dict[str, Any]) -> Scene:
        rest = keys | {"obstacles": None}
        if not self._rest or self._rest[0] != rest:
            self._rest = rest, shown_scene(keys)
        listed, scene = map(self.obstacles.get, keys.get("obstacles", ())), self._rest[1]
        return replace(scene, obstacles=(*listed, *scene.obstacles))


def arms_of(scene: Scene) -> dict[str, ArmKeys]:
    """The factory's arms by their ids."""
    return {arm.id: arm for arm in scene.factory.keys.arms} if scene.factory else {}


def shown_scene(keys: dict[str, Any]) -> Scene:
    """The scene of these keys, less `obstacles` and what is not shown. Raises SceneError."""
    shown = {key: value for key, value in keys.items() if key not in (*_NOT_SHOWN, "obstacles")}
    # The markers draw the paths. One that many agents share would be read anew for each.
    firsts = {id(agent.get("path")): agent for agent in reversed(keys.get("agents", []))}
    shown["agents"] = [
        agent if firsts[id(agent.get("path"))] is agent else agent | {"path": None}
        for agent in keys.get("agents", [])
    ]
    # A running scene may have lost all of its agents, which a file may not.
    return load_scene(shown if keys.get("agents") else {"factory": {}} | shown)
