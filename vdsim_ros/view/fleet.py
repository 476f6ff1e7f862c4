"""Where the agents are, from /vdsim/fleet."""

from typing import Any, NamedTuple

import numpy as np
from viser.transforms import SO3

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.state import FIELD_INDEX, NS_PER_S, STATE_WIDTH, State, state_from_row
from vdsim_ros.messages.types import FLEET_TYPE
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.topics.naming import FLEET_TOPIC
from vdsim_ros.topics.states import FleetReader
from vdsim_ros.view.ros_client import RosClient, Subscription
from vdsim_ros.world.ground.surface import Surface

_HALF_CAR_M = 1.0


class Place(NamedTuple):
    """An upright pose in the world. An edit leaves `z` to the simulation."""

    x: float
    y: float
    yaw: float
    z: float = 0.0


class Poses(NamedTuple):
    """One pose, or one in each row."""

    pos: Floats
    rot: SO3

    def then(self, pos: Floats, rot: SO3 | None = None) -> "Poses":
        """The poses of child frames, which are given relative to these."""
        return Poses(self.pos + self.rot.apply(pos), self.rot @ rot if rot else self.rot)

    def rows(self, index: Any) -> "Poses":
        return Poses(self.pos[index], SO3(self.rot.wxyz[index]))


def road_attitudes(surface: Surface, places: Floats, yaws: Floats) -> tuple[Floats, Floats]:
    """The roll and the pitch of cars that lie in the road, from their x and y and their yaws."""
    ahead = _HALF_CAR_M * np.column_stack([np.cos(yaws), np.sin(yaws)])
    climb, rise_to_left = (
        (surface.heights(places + way) - surface.heights(places - way)) / (2 * _HALF_CAR_M)
        for way in (ahead, ahead[:, ::-1] * (-1, 1))
    )
    pitch = -np.arctan(climb)
    return np.arctan(rise_to_left * np.cos(pitch)), pitch


class FleetState:
    """The newest states of one set of agents. A diverged one stays where it was last seen."""

    def __init__(self, ros: RosClient, scene: Scene) -> None:
        self.agents = scene.agents
        self.rows = {agent.name: row for row, agent in enumerate(scene.agents)}
        self.stamp_ns: int | None = None
        self._subscription = Subscription(ros, FLEET_TOPIC, FLEET_TYPE)
        self._states = np.zeros((len(scene.agents), STATE_WIDTH))
        self._reader, self._members = FleetReader(), [(a.id, a.name) for a in scene.agents]
        self._cg_b = np.array([agent.model.cg for agent in scene.agents]).reshape(-1, 3)
        # A planar car's lean shows only in its state; its base_link lies in the road.
        self._is_planar = np.array([a.model.lies_in_road for a in scene.agents], bool)
        is_sloping = self._is_planar.any() and not scene.ground.is_level
        self._slopes = Surface(scene.ground) if is_sloping else None

    @property
    def time(self) -> float:
        return (self.stamp_ns or 0) / NS_PER_S

    def update(self) -> bool:
        """Tells whether anything has changed. A message about other agents is skipped."""
        if not (raw := self._subscription.raw()):
            return False
        try:
            stamp_ns, incoming = self._reader.read(raw[-1])
        except ValueError:
            return False
        if self._reader.members != self._members:
            return False
        finite = np.isfinite(incoming).all(axis=1)
        states = incoming[finite]
        is_new = stamp_ns != self.stamp_ns or not np.array_equal(self._states[finite], states)
        self.stamp_ns, self._states[finite] = stamp_ns, states
        return is_new

    def agent(self, name: str) -> Agent | None:
        return self.agents[self.rows[name]] if name in self.rows else None

    def field(self, name: str) -> Floats:
        """One field of the state, with a row for each agent."""
        return self._states[:, FIELD_INDEX[name]]

    def state(self, name: str) -> State:
        return state_from_row(tuple(self._states[self.rows[name]].tolist()))

    def place(self, name: str) -> Place:
        """Where the agent's base_link is."""
        x, y, z = self.bases().pos[self.rows[name]].tolist()
        return Place(x, y, float(self.field("yaw")[self.rows[name]]), z)

    def bodies(self) -> Poses:
        """The poses that base_link would have if it leaned with the body."""
        return self._poses(self.field("roll"), self.field("pitch"), 0.0)

    def bases(self, stamp_ns: int | None = None) -> Poses:
        """The poses of base_link, now or at a time near to now."""
        ahead_ns = 0 if stamp_ns is None else stamp_ns - (self.stamp_ns or 0)
        of_road = np.zeros((2, len(self.agents)))
        if self._slopes:
            places = np.column_stack([self.field("x"), self.field("y")])
            of_road[:] = road_attitudes(self._slopes, places, self.field("yaw"))
        roll, pitch = np.where(self._is_planar, of_road, [self.field("roll"), self.field("pitch")])
        return self._poses(roll, pitch, ahead_ns / NS_PER_S)

    def _poses(self, roll: Floats, pitch: Floats, ahead_s: float) -> Poses:
        yaw = self.field("yaw") + self.field("yaw_rate") * ahead_s
        rot = SO3.from_rpy_radians(roll, pitch, yaw)
        cg_w, vel_b = (
            np.column_stack([self.field(prefix + axis) for axis in "xyz"]) for prefix in ("", "v")
        )
        return Poses(cg_w, rot).then(vel_b * ahead_s - self._cg_b)
