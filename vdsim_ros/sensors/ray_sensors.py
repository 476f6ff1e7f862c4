"""Sensors that keep the world of their sample's step, and measure only when it is first read."""

import threading
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.core.bodies import Floats, Table
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.vectors import axes_of, out_of, plus, vector
from vdsim_ros.core.state import NS_PER_S, Vector
from vdsim_ros.scene.model import Scene
from vdsim_ros.sensors.context import ON_NO_BODY, SensorContext
from vdsim_ros.sensors.rig import SensorRig
from vdsim_ros.sensors.sensor_type import SensorType
from vdsim_ros.world.world import World, WorldSnapshot


def pose_of(pos: Vector, rpy: Vector) -> Floats:
    """Four rows: the position, and the x, y and z axes."""
    return np.array([pos, *euler2mat(*rpy).T])


class Mounted(NamedTuple):
    """A sensor on a body. `pose_b` is from its base_link, or with no body, in the world."""

    sensor: SensorType
    pose_b: Floats
    body_row: int = ON_NO_BODY
    noise_key: int = 0

    def context(self, snapshot: WorldSnapshot, step: int, time: float) -> SensorContext:
        pose = self.pose_b.copy()
        if self.body_row != ON_NO_BODY:
            _to_world(self.pose_b, snapshot.bodies, self.body_row, pose)
        return SensorContext(snapshot, pose, self.body_row, self.noise_key, step, time)


class LazySample:
    """One sample, which any thread may read, at any later time."""

    def __init__(self, mounted: Mounted, snapshot: WorldSnapshot, step: int, time: float) -> None:
        self._mounted, self._taken = mounted, (snapshot, step, time)
        self._sample: Any = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return LazySample, (self._mounted, *self._taken)

    def read(self) -> Any:
        with self._lock:
            if self._sample is None:
                self._sample = self._mounted.sensor.measure(self._mounted.context(*self._taken))
            return self._sample


class RaySensors:
    """Sensors are named by their rows in the rig's table, which says when each is due."""

    def __init__(self, scene: Scene, rig: SensorRig, world: World, bodies: Table) -> None:
        self.samples: dict[int, LazySample] = {}  # each one's latest
        self._agents = scene.agents
        self._dt_ns = scene.timing.dt_ns
        self._sample_steps = rig.table["sample_step"]
        self._world = world
        self._bodies = bodies
        self._mounted: dict[int, Mounted] = {}
        for body_row, agent in enumerate(scene.agents):
            for sensor in (sensor for sensor in agent.sensors if not sensor.quantities):
                row, pose_b = rig.rows[agent.id, sensor.name], pose_of(sensor.pos, sensor.rpy)
                self._mounted[row] = Mounted(sensor, pose_b, body_row, int(rig.table["key"][row]))

    def compile(self) -> None:
        """Readies each type's kernels, for a caller that cannot wait at a first read."""
        for mounted in {m.sensor.type: m for m in self._mounted.values()}.values():
            # The agents stand in for obstacles, of which there may be none yet.
            shapes = self._world.agents.shapes(self._bodies)
            snapshot = WorldSnapshot(self._world, shapes, self._bodies)
            mounted.sensor.warm_up(mounted.context(snapshot, 0, 0.0))

    def capture(self, step: int, among: Iterable[int] | None = None) -> None:
        """For those that the rig has sampled at this step."""
        sample_steps = self._sample_steps.tolist()
        rows = self._mounted if among is None else filter(self._mounted.__contains__, among)
        if due := [row for row in rows if sample_steps[row] == step]:
            snapshot = self._world.snapshot(self._bodies)
            for row in due:
                mounted = self._mounted[row]
                time_ns = self._agents[mounted.body_row].sample_time_ns(step * self._dt_ns)
                self.samples[row] = LazySample(mounted, snapshot, step, time_ns / NS_PER_S)

    def latest(self, row: int) -> LazySample:
        return self.samples[row]

    def take_over(self, old: "RaySensors", old_rows: Mapping[int, int]) -> None:
        """`old_rows` has, by body row, where an agent was in the other's table."""
        kept = set(old_rows.values())
        own = [row for row, mounted in self._mounted.items() if mounted.body_row in old_rows]
        others = [row for row, mounted in old._mounted.items() if mounted.body_row in kept]
        self.samples = {row: old.samples[k] for row, k in zip(own, others, strict=True)}


@kernel
def _to_world(pose_b: Floats, bodies: Table, row: int, pose: Floats) -> None:
    body = bodies[row]
    for k in range(4):
        turned = out_of(axes_of(body.base_rot_w), vector(pose_b[k]))
        pose[k, 0], pose[k, 1], pose[k, 2] = turned if k else plus(turned, vector(body.base_pos_w))
