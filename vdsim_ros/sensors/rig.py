"""Every sensor of a scene: truth, then delay, lag, bias, random walk and noise, at its rate."""

import logging
from collections.abc import Collection, Mapping
from math import exp, floor, hypot, isclose, sqrt

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.core.bodies import Bodies, Body, Floats, Indices, Record, Table
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.core.tables import Pool, ShallowDict
from vdsim_ros.scene.agents.sensors import NO_NOISE, Noise, NoiseModel
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.sensors.noise import jitter, normal, stream_key
from vdsim_ros.sensors.sensor_type import SensorType
from vdsim_ros.sensors.signal_sensor import (
    CHANNELS,
    LEAST_VARIANCE,
    NOISE_GROUPS,
    NOISY_CHANNELS,
    ORIENTATION_VARIANCE,
    VARIANCES,
    Quantity,
    SignalSensor,
)
from vdsim_ros.sensors.signals import average_impacts, feels_impact, write_truth
from vdsim_ros.sensors.wheel_speed import WheelSpeedSensor

log = logging.getLogger(__name__)

# Every field is 8 bytes wide, so topics can read samples through a flat view.
SENSOR = np.dtype(
    [
        ("sample", "f8", ORIENTATION_VARIANCE + 1),
        ("sample_step", "i8"),
        ("enabled", "i8"),
        # Parameters
        ("quantity_count", "i8"),  # 0 for a lazy sensor, which has only its schedule here
        ("quantities", "i8", 4),
        ("first_channels", "i8", 4),  # of each quantity
        ("body_row", "i8"),
        ("key", "u8"),
        ("samples_per_step", "f8"),
        ("pos_b", "f8", 3),
        ("rot_b", "f8", (3, 3)),
        ("quat_b", "f8", 4),
        ("noise_std", "f8", NOISY_CHANNELS),
        ("bias", "f8", NOISY_CHANNELS),
        ("walk_std", "f8", NOISY_CHANNELS),  # per step
        ("lag", "f8", NOISY_CHANNELS),  # the share of the remaining error that one step leaves
        ("orientation_std", "f8"),
        ("orientation_key", "u8"),
        ("coverage", "f8", 3),  # x, y and radius
        ("delay_steps", "i8"),
        ("delay_line", "i8"),  # its first row in the history
        ("has_memory", "i8"),
        # State
        ("signal", "f8", CHANNELS),
        ("lagged", "f8", NOISY_CHANNELS),
        ("walk", "f8", NOISY_CHANNELS),
        ("walk_variance", "f8", NOISY_CHANNELS),
        ("impact_sum", "f8", 3),  # of the accelerations since its last sample
        ("impact_mean", "f8", 3),
        ("holds_impact", "i8"),
        ("awaits_lost_fix", "i8"),  # until its position first leaves the coverage
    ]
)
# For how long an IMU's own filter follows its gyro.
_GYRO_MEMORY_S = 0.1


class _Onboard(SignalSensor):
    quantities = (Quantity.ONBOARD,)


# No ROS name looks like these, so no mounted sensor shares their noise.
_ONBOARD = _Onboard("m_*", "onboard", None, "m_*")
ENCODERS = WheelSpeedSensor("odom*", "wheel_speed", None, "odom*")


class SensorRig(System):
    """The sensors of all agents. `rows` maps (agent id, sensor name) into `table`, for life."""

    phases = (Phase.SENSE,)
    saved = ("rows", "_sensors", "_history")

    def setup(self) -> None:
        self.rows = ShallowDict[tuple[int, str], int]()
        self._sensors, self._history = Pool(SENSOR), Pool((np.float64, CHANNELS))
        # Whether a lazy sensor, such as a lidar, has taken a sample in this step.
        self.are_rays_due = False

    @property
    def table(self) -> Table:
        return self._sensors.table

    def add(self, row: int, agent: Agent) -> None:
        for sensor in _mounted(agent):
            self._mount(row, sensor)

    def place(self, placements: Mapping[int, Placement]) -> None:
        rows = self._rows_of(placements)
        self._settle(rows)
        self._sample_now(rows)

    def remove(self, _row: int, agent: Agent) -> None:
        for sensor in _mounted(agent):
            self._unmount(agent, sensor)

    def replace(self, row: int, before: Agent, _placement: Placement) -> None:
        """A sensor that is as it was keeps its switch, its drift and its delay."""
        agent, old, new = self.agents[row], _mounted(before), _mounted(self.agents[row])
        kept = [sensor for sensor in new if sensor in old and agent.noise == before.noise]
        for sensor in old:
            if sensor not in kept:
                self._unmount(before, sensor)
        self._settle([self._mount(row, sensor) for sensor in new if sensor not in kept])
        self._sample_now(self._rows_of([row]))

    def step(self, _phase: Phase) -> None:
        engine, tables = self.engine, (self._sensors.table, self._history.table)
        self.are_rays_due, is_fix_lost = _update(*tables, engine.bodies, engine.steps)
        if is_fix_lost:
            self._report_lost_fixes(np.arange(len(self.table)))

    def shift_clock(self, steps: int, _seconds: float) -> None:
        """What is on its way stays as late, and every sensor takes a sample at the new time."""
        for start, count in self.table[["delay_line", "delay_steps"]].tolist():
            line = self._history.table[start : start + count]
            line[...] = np.roll(line, steps, axis=0)
        self._sample_now(list(self.rows.values()))

    def _mount(self, body_row: int, sensor: SensorType) -> int:
        agent = self.agents[body_row]
        key = (agent.id, sensor.name)
        row = self.rows[key] = self._sensors.reserve(1, key)
        record = self.table[row]
        record["body_row"] = body_row
        _configure(record, agent, sensor, self.engine.scene)
        if steps := int(record["delay_steps"]):
            record["delay_line"] = self._history.reserve(steps, key)
        return row

    def _unmount(self, agent: Agent, sensor: SensorType) -> None:
        del self.rows[key := (agent.id, sensor.name)]
        self._sensors.release(key)
        self._history.release(key)

    def _rows_of(self, body_rows: Collection[int]) -> list[int]:
        agents = map(self.agents.__getitem__, body_rows)
        return [self.rows[agent.id, sensor.name] for agent in agents for sensor in _mounted(agent)]

    def _settle(self, rows: list[int]) -> None:
        """Fills these sensors' delays and lags with the present truth, as at step 0."""
        sensors = self.table.take(rows)
        sensors["impact_sum"] = 0.0
        _update(sensors, self._history.table, self.engine.bodies, 0)
        self.table.put(rows, sensors)

    def _sample_now(self, rows: list[int]) -> None:
        indices = np.array(rows, np.int64)
        _sample_now(self.table, indices, self.engine.bodies, self.engine.steps)
        self._report_lost_fixes(indices)

    def _report_lost_fixes(self, rows: Indices) -> None:
        table, coverage = self.table, self.engine.scene.georeference.coverage
        rows = rows[table["awaits_lost_fix"][rows] != 0]
        distances = np.hypot(*(table["sample"][rows, :2] - coverage[:2]).T)
        for row in rows[distances > coverage.radius]:
            table["awaits_lost_fix"][row] = False
            agent = self.agents[table["body_row"][row]]
            log.warning("%s: %s", agent.label, coverage.no_fix_reason(*table["sample"][row, :2]))


def _mounted(agent: Agent) -> tuple[SensorType, ...]:
    return (_ONBOARD, *agent.sensors, *[ENCODERS] * agent.has_wheel_odometry)


def _configure(record: Record, agent: Agent, sensor: SensorType, scene: Scene) -> None:
    dt = scene.timing.dt
    groups: list[str] = []
    for k, quantity in enumerate(sensor.quantities):
        record["quantities"][k], record["first_channels"][k] = quantity, len(groups)
        groups += NOISE_GROUPS[quantity]
    record["quantity_count"] = len(sensor.quantities)
    record["enabled"] = True
    identity = (scene.seed, agent.noise.seed, agent.id, sensor.name)
    record["key"] = stream_key(*identity)
    if Quantity.ORIENTATION in sensor.quantities:
        record["orientation_std"] = _orientation_std(sensor, agent.noise)
        record["orientation_key"] = stream_key(*identity, "orientation")
    if sensor.needs_fix:
        coverage = scene.georeference.coverage
        record["coverage"] = coverage[:3]
        # A spawn outside it has had its warning.
        record["awaits_lost_fix"] = coverage.has(agent.spawn.x, agent.spawn.y)
    period = max(1 / sensor.rate / dt, 1.0) if sensor.rate else 1.0
    # dt is rounded to a nanosecond, which must not unsettle a rate that divides the scene's.
    divides = period < 1e15 and isclose(period, round(period), rel_tol=1 / scene.timing.dt_ns)
    record["samples_per_step"] = 1 / (round(period) if divides else period)
    record["pos_b"] = sensor.pos
    record["rot_b"] = euler2mat(*sensor.rpy)
    record["quat_b"] = quaternion_from_rpy(sensor.rpy)
    record["delay_steps"] = round(sensor.delay_s / dt)
    for channel, group in enumerate(groups):
        noise = _noise_of(sensor, group, agent.noise)
        record["noise_std"][channel] = noise.noise_std
        record["bias"][channel] = noise.bias
        record["walk_std"][channel] = max(noise.bias_rw, 0.0) * sqrt(dt)
        record["lag"][channel] = exp(-dt / noise.lag_tau_s) if noise.lag_tau_s else 0.0
    record["has_memory"] = record["delay_steps"] or record["lag"].any() or record["walk_std"].any()


def _noise_of(sensor: SensorType, group: str, model: NoiseModel) -> Noise:
    """The noise on one signal group of a sensor: its own if it has any, else its agent's."""
    if not model.enabled:
        return NO_NOISE
    return sensor.noise if sensor.noise and group in sensor.noise_groups else getattr(model, group)


def _orientation_std(sensor: SensorType, model: NoiseModel) -> float:
    """Unless the model names it, it follows from the accelerometer's and the gyro's noise."""
    if model.enabled and model.imu_orientation and not sensor.noise:
        return model.imu_orientation.noise_std
    accel, gyro = (_noise_of(sensor, group, model).noise_std for group in ("imu_accel", "imu_gyro"))
    return hypot(accel / GRAVITY, gyro * _GYRO_MEMORY_S)


@kernel
def _update(sensors: Table, history: Floats, bodies: Bodies, step: int) -> tuple[bool, bool]:
    rays_due = is_fix_lost = False
    for sensor in sensors:
        body = bodies[sensor.body_row]
        due = sensor.enabled and _samples_by(sensor, step) > _samples_by(sensor, step - 1)
        if feels_impact(sensor, body):
            average_impacts(sensor, body, max(step - sensor.sample_step, 1) if due else 0)
        if not (due or sensor.has_memory):
            continue
        if not sensor.quantity_count:
            if due:
                sensor.sample_step, rays_due = step, True
            continue
        write_truth(sensor, body)
        if sensor.has_memory:
            _delay(sensor, history, step)
            _lag_and_walk(sensor, step)
        if due:
            _sample(sensor, step)
            is_fix_lost |= _has_left_coverage(sensor)
        _show_onboard(sensor, body)
    return rays_due, is_fix_lost


@inlined
def _has_left_coverage(sensor: Record) -> bool:
    if not sensor.awaits_lost_fix:
        return False
    distance = hypot(sensor.sample[0] - sensor.coverage[0], sensor.sample[1] - sensor.coverage[1])
    return bool(distance > sensor.coverage[2])


@inlined
def _show_onboard(sensor: Record, body: Body) -> None:
    if sensor.quantities[0] == Quantity.ONBOARD:
        out = sensor.sample
        body.m_ax, body.m_ay, body.m_wz = out[0], out[1], out[2]
        body.m_steer, body.m_gnss_x, body.m_gnss_y = out[3], out[4], out[5]


@inlined
def _samples_by(sensor: Record, step: int) -> int:
    """Counted from the start, so that no rounding adds up and the rate is exact on average."""
    return -1 if step < 0 else floor(step * sensor.samples_per_step * (1 + 1e-12))


@inlined
def _delay(sensor: Record, history: Floats, step: int) -> None:
    if sensor.delay_steps == 0:
        return
    for channel in range(CHANNELS):
        if step == 0:
            for slot in range(sensor.delay_steps):
                history[sensor.delay_line + slot, channel] = sensor.signal[channel]
        row = sensor.delay_line + step % sensor.delay_steps
        late = history[row, channel]
        history[row, channel], sensor.signal[channel] = sensor.signal[channel], late


@inlined
def _lag_and_walk(sensor: Record, step: int) -> None:
    for channel in range(NOISY_CHANNELS):
        if step > 0 and sensor.lag[channel]:
            behind = sensor.lagged[channel] - sensor.signal[channel]
            sensor.signal[channel] += sensor.lag[channel] * behind
        sensor.lagged[channel] = sensor.signal[channel]
        if step > 0 and sensor.walk_std[channel]:
            draw = normal(sensor.key, 2 * _slot(step, channel))
            sensor.walk[channel] += sensor.walk_std[channel] * draw
            sensor.walk_variance[channel] += sensor.walk_std[channel] ** 2


@inlined
def _sample(sensor: Record, step: int) -> None:
    sensor.sample_step = step
    for channel in range(CHANNELS):
        sensor.sample[channel] = sensor.signal[channel]
    for channel in range(NOISY_CHANNELS):
        sensor.sample[channel] += sensor.bias[channel] + sensor.walk[channel]
        if sensor.noise_std[channel]:
            draw = normal(sensor.key, 2 * _slot(step, channel) + 1)
            sensor.sample[channel] += sensor.noise_std[channel] * draw
        variance = sensor.noise_std[channel] ** 2 + sensor.walk_variance[channel]
        sensor.sample[VARIANCES + channel] = max(variance, LEAST_VARIANCE)
    std = sensor.orientation_std
    if std:
        jitter(sensor.sample[NOISY_CHANNELS:CHANNELS], std, sensor.orientation_key, step)
    sensor.sample[ORIENTATION_VARIANCE] = max(std**2, LEAST_VARIANCE)


@inlined
def _slot(step: int, channel: int) -> int:
    """Each channel owns two draws per step: one for its walk and one for its noise."""
    return step * NOISY_CHANNELS + channel


@kernel
def _sample_now(sensors: Table, rows: Indices, bodies: Bodies, step: int) -> None:
    for row in rows:
        sensor = sensors[row]
        if not sensor.quantity_count:
            sensor.sample_step = step
            continue
        if not sensor.has_memory:
            write_truth(sensor, bodies[sensor.body_row])
        _sample(sensor, step)
        _show_onboard(sensor, bodies[sensor.body_row])
