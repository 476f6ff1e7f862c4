"""Lidars and cameras keep the world of their sample step, and cast only when first read."""

import threading
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Floats, Table
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.samples import CameraSample, LidarSample
from vdsim_ros.core.vectors import axes_of, out_of, plus, vector
from vdsim_ros.scene.model import NS_PER_S, Scene
from vdsim_ros.scene.optics import Camera, Lidar
from vdsim_ros.sensors.camera import Imager
from vdsim_ros.sensors.lidar import Scanner
from vdsim_ros.sensors.rig import SensorRig
from vdsim_ros.sensors.shading import Painter
from vdsim_ros.world.world import Moment, World


class Exposure:
    """One sample, which any thread may read, at any later time."""

    def __init__(self, moment: Moment, take: Callable[[], LidarSample | CameraSample]) -> None:
        self.moment = moment
        self._take = take
        self._sample: LidarSample | CameraSample | None = None
        self._lock = threading.Lock()

    def read(self) -> LidarSample | CameraSample:
        with self._lock:
            self._sample = self._sample or self._take()
            return self._sample


class _Mounted(NamedTuple):
    instrument: Scanner | Imager
    body_row: int
    eye_b: Floats


class RaySensors:
    """Sensors are named by their rows in the rig's table, which says when each is due."""

    def __init__(self, scene: Scene, rig: SensorRig, world: World, bodies: Table) -> None:
        self.moments: dict[int, Moment] = {}  # by step
        self._agents = scene.agents
        self._dt_ns = scene.timing.dt_ns
        self._sample_steps = rig.table["sample_step"]
        self._world = world
        self._bodies = bodies
        self._mounted: dict[int, _Mounted] = {}
        self._exposures: dict[int, Exposure] = {}
        painter = cache(partial(Painter, scene.driving_line))
        for body_row, agent in enumerate(scene.agents):
            for sensor in (sensor for sensor in agent.sensors if sensor.optics):
                row = rig.rows[agent.id, sensor.name]
                record = rig.table[row]
                instrument: Scanner | Imager
                if isinstance(sensor.optics, Lidar):
                    instrument = Scanner(sensor.optics, body_row, int(record["key"]))
                elif isinstance(sensor.optics, Camera):
                    instrument = Imager(sensor.optics, body_row, painter())
                eye_b = np.vstack([sensor.pos, instrument.GRID_AXES @ record["rot_b"].T])
                self._mounted[row] = _Mounted(instrument, body_row, eye_b)
        self._rows = np.array(list(self._mounted), np.intp)

    def compile(self) -> None:
        """Readies the kernels on one ray, for a caller that cannot wait at a first read."""
        if not self._mounted:
            return
        moment = Moment(self._world, self._world.agents.shapes(self._bodies), self._bodies)
        kinds, eye = (
            {type(mounted.instrument) for mounted in self._mounted.values()},
            np.empty((4, 3)),
        )
        _place_eye(np.eye(4, 3, -1), self._bodies, 0, eye)
        if Scanner in kinds:
            _ = Scanner(Lidar(beams=1), 0, 0).take(moment, eye, 0, 0.0).points
        if Imager in kinds:
            Imager(Camera(width=1, height=1), 0, Painter(None)).take(moment, eye, 0, 0.0)

    def capture(self, step: int) -> None:
        """At a step in which one of them is due."""
        in_use = set(self._sample_steps[self._rows].tolist())
        self.moments = {old: moment for old, moment in self.moments.items() if old in in_use}
        self.moments[step] = self._world.moment(self._bodies)

    def exposure(self, row: int) -> Exposure:
        """The sensor's latest."""
        step = int(self._sample_steps[row])
        moment = self.moments[step]
        if row not in self._exposures or self._exposures[row].moment is not moment:
            self._exposures[row] = Exposure(moment, partial(self._take, row, moment, step))
        return self._exposures[row]

    def _take(self, row: int, moment: Moment, step: int) -> LidarSample | CameraSample:
        instrument, body_row, eye_b = self._mounted[row]
        eye = np.empty((4, 3))
        _place_eye(eye_b, moment.bodies, body_row, eye)
        time_ns = self._agents[body_row].sample_time_ns(step * self._dt_ns)
        return instrument.take(moment, eye, step, time_ns / NS_PER_S)


@kernel
def _place_eye(eye_b: Floats, bodies: Table, row: int, eye: Floats) -> None:
    body = bodies[row]
    for k in range(4):
        turned = out_of(axes_of(body.base_rot_w), vector(eye_b[k]))
        eye[k, 0], eye[k, 1], eye[k, 2] = turned if k else plus(turned, vector(body.base_pos_w))
