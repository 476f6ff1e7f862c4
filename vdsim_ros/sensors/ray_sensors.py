"""Lidars and cameras keep the world of their sample step, and cast only when first read."""

import threading
from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Floats, Table
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.vectors import axes_of, out_of, plus, vector
from vdsim_ros.core.samples import CameraSample, LidarSample
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.scene.agents.sensor_params import Camera, Lidar
from vdsim_ros.scene.model import Scene
from vdsim_ros.sensors.camera import CameraSensor
from vdsim_ros.sensors.lidar import LidarSensor
from vdsim_ros.sensors.rendering.shading import Painter
from vdsim_ros.sensors.rig import SensorRig
from vdsim_ros.world.world import World, WorldSnapshot

# In place of a row of the body table. It differs from the owner of what is nobody's.
ON_NO_BODY = -2


class Mounted(NamedTuple):
    """`eye_b` has its origin and its grid's axes, from base_link, or else in the world."""

    instrument: LidarSensor | CameraSensor
    body_row: int
    eye_b: Floats


class LazySample:
    """One sample, which any thread may read, at any later time."""

    def __init__(self, mounted: Mounted, moment: WorldSnapshot, step: int, time: float) -> None:
        self._mounted, self._moment, self._when = mounted, moment, (step, time)
        self._sample: LidarSample | CameraSample | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return LazySample, (self._mounted, self._moment, *self._when)

    def read(self) -> LidarSample | CameraSample:
        with self._lock:
            if self._sample is None:
                instrument, body_row, eye_b = self._mounted
                eye = eye_b.copy()
                if body_row != ON_NO_BODY:
                    _place_eye(eye_b, self._moment.bodies, body_row, eye)
                self._sample = instrument.take(self._moment, eye, *self._when)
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
        painter = cache(partial(Painter, scene.driving_line))
        for body_row, agent in enumerate(scene.agents):
            for sensor in (sensor for sensor in agent.sensors if sensor.optics):
                row = rig.rows[agent.id, sensor.name]
                record = rig.table[row]
                instrument: LidarSensor | CameraSensor
                if isinstance(sensor.optics, Lidar):
                    instrument = LidarSensor(sensor.optics, body_row, int(record["key"]))
                elif isinstance(sensor.optics, Camera):
                    instrument = CameraSensor(sensor.optics, body_row, painter())
                eye_b = np.vstack([sensor.pos, instrument.GRID_AXES @ record["rot_b"].T])
                self._mounted[row] = Mounted(instrument, body_row, eye_b)

    def compile(self) -> None:
        """Readies the kernels on one ray, for a caller that cannot wait at a first read."""
        if not self._mounted:
            return
        moment = WorldSnapshot(self._world, self._world.agents.shapes(self._bodies), self._bodies)
        kinds, eye = (
            {type(mounted.instrument) for mounted in self._mounted.values()},
            np.empty((4, 3)),
        )
        _place_eye(np.eye(4, 3, -1), self._bodies, 0, eye)
        if LidarSensor in kinds:
            _ = LidarSensor(Lidar(beams=1), 0, 0).take(moment, eye, 0, 0.0).points
        if CameraSensor in kinds:
            CameraSensor(Camera(width=1, height=1), 0, Painter(None)).take(moment, eye, 0, 0.0)

    def capture(self, step: int, among: Iterable[int] | None = None) -> None:
        """For those that the rig has sampled at this step."""
        sample_steps = self._sample_steps.tolist()
        rows = self._mounted if among is None else filter(self._mounted.__contains__, among)
        if due := [row for row in rows if sample_steps[row] == step]:
            moment = self._world.moment(self._bodies)
            for row in due:
                mounted = self._mounted[row]
                time_ns = self._agents[mounted.body_row].sample_time_ns(step * self._dt_ns)
                self.samples[row] = LazySample(mounted, moment, step, time_ns / NS_PER_S)

    def exposure(self, row: int) -> LazySample:
        return self.samples[row]

    def take_over(self, old: "RaySensors", old_rows: Mapping[int, int]) -> None:
        """`old_rows` has, by body row, where an agent was in the other's table."""
        kept = set(old_rows.values())
        own = [row for row, mounted in self._mounted.items() if mounted.body_row in old_rows]
        others = [row for row, mounted in old._mounted.items() if mounted.body_row in kept]
        self.samples = {row: old.samples[k] for row, k in zip(own, others, strict=True)}


@kernel
def _place_eye(eye_b: Floats, bodies: Table, row: int, eye: Floats) -> None:
    body = bodies[row]
    for k in range(4):
        turned = out_of(axes_of(body.base_rot_w), vector(eye_b[k]))
        eye[k, 0], eye[k, 1], eye[k, 2] = turned if k else plus(turned, vector(body.base_pos_w))
