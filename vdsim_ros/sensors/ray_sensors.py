"""Sensors that keep the world of their sample's step, and measure only when it is first read."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.core.bodies import Bodies, Floats
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.vectors import axes_of, out_of, plus, vector
from vdsim_ros.core.state import NS_PER_S, Vector
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.core.tables import ShallowDict
from vdsim_ros.scene.model import Agent
from vdsim_ros.sensors.context import ON_NO_BODY, SensorContext
from vdsim_ros.sensors.rig import SensorRig
from vdsim_ros.sensors.sensor_type import SensorType
from vdsim_ros.world.world import WorldSnapshot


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


class RaySensors(System):
    """Sensors are named by their rows in the rig's table, which says when each is due."""

    phases = (Phase.SENSE,)
    saved = ("_samples", "_mounted")

    def setup(self) -> None:
        self._rig: SensorRig = self.engine.system("sensors")
        self._samples = ShallowDict[int, LazySample]()
        self._mounted = ShallowDict[int, dict[int, Mounted]]()  # by body row, then by sensor row

    def latest(self, row: int) -> LazySample:
        return self._samples[row]

    def compile(self) -> None:
        """Readies each type's kernels, for a caller that cannot wait at a first read."""
        world, bodies = self.engine.world, self.engine.bodies
        for mounted in {m.sensor.type: m for _, m in self._of(self._mounted)}.values():
            # The agents stand in for obstacles, of which there may be none yet.
            stand_ins = world.agents.shapes(bodies)
            snapshot = WorldSnapshot(world, world.obstacles.shapes, bodies, stand_ins)
            mounted.sensor.warm_up(mounted.context(snapshot, 0, 0.0))

    def add(self, body_row: int, agent: Agent) -> None:
        for sensor in (sensor for sensor in agent.sensors if not sensor.quantities):
            row, pose_b = self._rig.rows[agent.id, sensor.name], pose_of(sensor.pos, sensor.rpy)
            mounted = Mounted(sensor, pose_b, body_row, int(self._rig.table["key"][row]))
            self._mounted.setdefault(body_row, {})[row] = mounted

    def place(self, placements: Mapping[int, Placement]) -> None:
        self._capture(list(self._of(placements)))

    def remove(self, body_row: int, _agent: Agent) -> None:
        for row in self._mounted.pop(body_row, ()):
            self._samples.pop(row, None)

    def step(self, _phase: Phase) -> None:
        if self._rig.are_rays_due:
            sample_steps, step = self._rig.table["sample_step"].tolist(), self.engine.steps
            mounted = self._of(self._mounted)
            self._capture([pair for pair in mounted if sample_steps[pair[0]] == step])

    def shift_clock(self, _steps: int, _seconds: float) -> None:
        self._capture(list(self._of(self._mounted)))

    def _of(self, body_rows: Iterable[int]) -> Iterator[tuple[int, Mounted]]:
        return (pair for row in body_rows for pair in self._mounted.get(row, {}).items())

    def _capture(self, sensors: list[tuple[int, Mounted]]) -> None:
        if not sensors:
            return
        engine = self.engine
        snapshot, step = engine.world.snapshot(engine.bodies), engine.steps
        worlds = {self.agents[mounted.body_row].world for _, mounted in sensors}
        by_world = {world: snapshot.of_world(world) for world in worlds}
        for row, mounted in sensors:
            agent = self.agents[mounted.body_row]
            time = agent.sample_time_ns(step * engine.scene.timing.dt_ns) / NS_PER_S
            self._samples[row] = LazySample(mounted, by_world[agent.world], step, time)


@kernel
def _to_world(pose_b: Floats, bodies: Bodies, row: int, pose: Floats) -> None:
    body = bodies[row]
    for k in range(4):
        turned = out_of(axes_of(body.base_rot_w), vector(pose_b[k]))
        pose[k, 0], pose[k, 1], pose[k, 2] = turned if k else plus(turned, vector(body.base_pos_w))
