"""Where the agents are, from /vdsim/fleet."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from viser.transforms import SO3

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.state import FIELD_INDEX, NS_PER_S, STATE_WIDTH, State, Vector, state_from_row
from vdsim_ros.messages.types import FLEET_TYPE
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.topics.naming import FLEET_TOPIC
from vdsim_ros.topics.states import fleet_template
from vdsim_ros.view.link import Feed, Link
from vdsim_ros.world.ground.surface import Surface

_HALF_CAR_M = 1.0


class Poses(NamedTuple):
    """One, or one in each row."""

    pos: Floats
    rot: SO3

    def then(self, pos: Floats, rot: SO3 | None = None) -> "Poses":
        """Of frames that are given in these."""
        return Poses(self.pos + self.rot.apply(pos), self.rot @ rot if rot else self.rot)

    def rows(self, index: int | Sequence[int]) -> "Poses":
        return Poses(self.pos[index], SO3(self.rot.wxyz[index]))


def cg_in_base(agent: Agent) -> Vector:
    """Its centre of gravity, from base_link."""
    if agent.amr:
        return agent.amr.params.cg
    return agent.vehicle.params.cg_to_rear, 0.0, agent.vehicle.params.cg_height


def road_attitudes(surface: Surface, places: Floats, yaws: Floats) -> tuple[Floats, Floats]:
    """The roll and the pitch of cars that lie in the road, from their x and y and their yaws."""
    ahead = _HALF_CAR_M * np.column_stack([np.cos(yaws), np.sin(yaws)])
    climb, rise_to_left = (
        (surface.heights(places + way) - surface.heights(places - way)) / (2 * _HALF_CAR_M)
        for way in (ahead, ahead[:, ::-1] * (-1, 1))
    )
    pitch = -np.arctan(climb)
    return np.arctan(rise_to_left * np.cos(pitch)), pitch


class Fleet:
    """An agent that has diverged stays where it was last seen."""

    def __init__(self, link: Link, scene: Scene) -> None:
        self.agents = scene.agents
        self.rows = {agent.name: row for row, agent in enumerate(scene.agents)}
        self.stamp_ns: int | None = None
        self._feed = Feed(link, FLEET_TOPIC, FLEET_TYPE)
        self._incoming, self._states = np.zeros((2, len(scene.agents), STATE_WIDTH))
        self._template = fleet_template(dict(enumerate(scene.agents)), self._incoming)
        self._cg_b = np.array([cg_in_base(agent) for agent in scene.agents]).reshape(-1, 3)
        # A planar car's lean shows only in its state; its base_link lies in the road.
        self._is_planar = np.array([not (a.amr or a.is_sprung) for a in scene.agents], bool)
        is_sloping = self._is_planar.any() and not scene.ground.is_level
        self._slopes = Surface(scene.ground) if is_sloping else None

    @property
    def time(self) -> float:
        return (self.stamp_ns or 0) / NS_PER_S

    def update(self) -> bool:
        """Whether anything has changed. A message about other agents than ours is skipped."""
        raw = self._feed.raw()
        if not raw or (stamp_ns := self._template.absorb(raw[-1])) is None:
            return False
        sound = np.isfinite(self._incoming).all(axis=1)
        is_new = stamp_ns != self.stamp_ns or (self._states[sound] != self._incoming[sound]).any()
        self.stamp_ns, self._states[sound] = stamp_ns, self._incoming[sound]
        return bool(is_new)

    def field(self, name: str) -> Floats:
        """Of all agents."""
        return self._states[:, FIELD_INDEX[name]]

    def state(self, name: str) -> State:
        return state_from_row(tuple(self._states[self.rows[name]].tolist()))

    def bodies(self) -> Poses:
        """base_link, if it leaned with the body."""
        return self._poses(self.field("roll"), self.field("pitch"), 0.0)

    def bases(self, stamp_ns: int | None = None) -> Poses:
        """base_link, now or at a time near to now."""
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
