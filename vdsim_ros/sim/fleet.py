"""The tables of one set of agents. An agent's share of them can be copied to another fleet."""

from dataclasses import replace
from math import cos, sin
from typing import TYPE_CHECKING, Any

import numpy as np

from vdsim_ros.agents.car.control.drivers import Drivers
from vdsim_ros.agents.car.control.maneuvers import Maneuvers, first_mu
from vdsim_ros.agents.car.system import Cars
from vdsim_ros.core.bodies import (
    BODY,
    BodyGroup,
    Floats,
    Share,
    Table,
    copy_views,
    joined,
    record_of_floats,
    views_of,
)
from vdsim_ros.scene.keys import Spawn
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.sensors.rig import SensorRig
from vdsim_ros.sim.expectations import Expectations
from vdsim_ros.sim.metrics import Metrics
from vdsim_ros.world.world import World

if TYPE_CHECKING:
    from vdsim_ros.multibody.system import MujocoSystem

_LEVEL_FRAME = record_of_floats(pos_w=3, yaw=1)


class Fleet:
    """Every agent at its spawn, at step 0."""

    def __init__(self, scene: Scene, world: World) -> None:
        self.bodies: Table = np.zeros(len(scene.agents), BODY)
        self.bodies["active"] = 1.0
        for body, mu in zip(self.bodies, map(first_mu, scene.agents), strict=True):
            body["has_own_mu"], body["own_mu"] = mu is not None, mu or 0.0
        self.cars = Cars(scene, world.surface, self.bodies)
        self.floor = _floor(scene, world, self.bodies)
        self.groups: list[BodyGroup] = [self.cars, *([self.floor] if self.floor else [])]
        self.drivers = Drivers(scene, self.bodies)
        self.maneuvers = Maneuvers(scene, self.bodies, self.drivers)
        self.sensors = SensorRig(scene, self.bodies)
        self.expectations = Expectations(scene, self.bodies)
        self.drivers.follow_routes(0.0)
        self.sensors.update(0)
        self.metrics = Metrics(self.bodies, self.drivers.tracks)
        # A ring of past body tables; the oldest is the measured one.
        self.past: Table = np.tile(self.bodies, (round(scene.sensor_delay / scene.timing.dt), 1))
        # Where each car's odometry has its origin, if it is not to jump when the car is moved.
        self.odom_frames: Table = np.zeros(len(scene.agents), _LEVEL_FRAME)

    @classmethod
    def of_one(cls, agent: Agent, spawn: Spawn, scene: Scene, world: World) -> "Fleet":
        """The agent alone on the ground, to be copied from."""
        alone = replace(
            scene, agents=(replace(agent, spawn=spawn),), occupancy_map=None, factory=None
        )
        return cls(alone, World(alone, (), world.surface))

    def compile(self) -> None:
        """The last kernels, so that the first step is as quick as the rest."""
        self.maneuvers.compile()
        self.drivers.compile()

    def tables(self) -> list[Table]:
        parts: list[Any] = [
            self.drivers,
            self.sensors,
            self.metrics,
            self.expectations,
            *self.groups,
        ]
        parts.append(self.maneuvers)
        return [self.bodies, self.past, self.odom_frames, *(t for p in parts for t in p.tables())]

    def physique(self, row: int) -> Share:
        """Of the parts that move an agent, without those that watch it."""
        own = [Share([self.bodies[row : row + 1]], []), self.drivers.share(row)]
        return joined([*own, self.maneuvers.share(row), self.machinery(row)])

    def machinery(self, row: int) -> Share:
        """Of its body group."""
        return joined(group.share(row) for group in self.groups)

    def share(self, row: int) -> Share:
        own = Share([self.past[:, row]], views_of(self.odom_frames, row))
        watchers = (self.sensors, self.metrics, self.expectations)
        return joined([self.physique(row), own, *(part.share(row) for part in watchers)])

    def totals(self, row: int) -> list[Table]:
        """Views of what its metrics and expectations have gathered."""
        return joined([self.metrics.share(row), self.expectations.share(row)]).memory

    def take_over(self, row: int, other: "Fleet", other_row: int) -> None:
        """Gives an agent all that it is in another fleet."""
        for own, others in zip(self.share(row), other.share(other_row), strict=True):
            copy_views(own, others)

    def restart(self, row: int, alone: "Fleet") -> None:
        """Gives an agent the motion that it has alone. Its odometry goes on without a jump."""
        pos_o, yaw_o = self.odometry(row)
        copy_views(self.share(row).motion, alone.share(0).motion)
        frame, body = self.odom_frames[row], self.bodies[row]
        frame["yaw"] = _heading(body) - yaw_o
        frame["pos_w"] = body["base_pos_w"] - _yawed(frame["yaw"]) @ pos_o
        if self.floor and row in self.floor.indices:
            self.floor.place_odom_frame(row)

    def odometry(self, row: int) -> tuple[Floats, float]:
        """A car's base_link and its yaw, in its odometry's frame."""
        frame, body = self.odom_frames[row], self.bodies[row]
        pos_o = (body["base_pos_w"] - frame["pos_w"]) @ _yawed(frame["yaw"])
        return pos_o, _heading(body) - float(frame["yaw"])

    def renumber_steps(self, before: int, after: int, dt_ns: int) -> None:
        """The present step gets another number, and what is on its way stays as late."""
        self.past[...] = np.roll(self.past, after - before, axis=0)
        self.sensors.shift_delays(after - before)
        self.drivers.tracks["lap_start"] += (after - before) * dt_ns * 1e-9
        if self.floor:
            self.floor.set_time(after * dt_ns)


def _heading(body: Table) -> float:
    """Unlike the state's yaw, it stays finite."""
    return float(np.arctan2(body["base_rot_w"][1, 0], body["base_rot_w"][0, 0]))


def _yawed(yaw: float) -> Floats:
    return np.array([[cos(yaw), -sin(yaw), 0.0], [sin(yaw), cos(yaw), 0.0], [0.0, 0.0, 1.0]])


def _floor(scene: Scene, world: World, bodies: Table) -> "MujocoSystem | None":
    """A scene without AMRs or a factory loads neither MuJoCo nor the autonomy."""
    if not (scene.factory or any(agent.amr for agent in scene.agents)):
        return None
    from vdsim_ros.multibody.system import MujocoSystem

    return MujocoSystem(scene, world, bodies)
