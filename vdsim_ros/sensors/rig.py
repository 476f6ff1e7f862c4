"""Every sensor of a scene: truth, then delay, lag, bias, random walk and noise, at its rate."""

import logging
from math import exp, floor, hypot, isclose, sqrt

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.core.bodies import Floats, Record, Share, Table, joined
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.scene.agents.sensors import NO_NOISE, Noise, NoiseModel
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.sensors.noise import jitter, normal, stream_key
from vdsim_ros.sensors.odometer import Odometers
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
from vdsim_ros.sensors.signals import write_truth
from vdsim_ros.sensors.wheel_speed import WheelSpeedSensor
from vdsim_ros.world.geometry.shapes import Indices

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
        ("awaits_lost_fix", "i8"),  # until its position first leaves the coverage
    ]
)
# For how long an IMU's own filter follows its gyro.
_GYRO_MEMORY_S = 0.1


class _Onboard(SignalSensor):
    quantities = (Quantity.ONBOARD,)


# No ROS name looks like these, so no mounted sensor shares their noise.
_ONBOARD = _Onboard("m_*", "onboard", None, "m_*")
_ENCODERS = WheelSpeedSensor("odom*", "wheel_speed", None, "odom*")


class SensorRig:
    """The sensors of all agents. `rows` maps (agent id, sensor name) into `table`."""

    def __init__(self, scene: Scene, bodies: Table) -> None:
        self._scene, self._bodies = scene, bodies
        mounted = [
            (row, agent, sensor)
            for row, agent in enumerate(scene.agents)
            for sensor in (_ONBOARD, *agent.sensors, *[_ENCODERS] * bool(agent.amr))
        ]
        self.table: Table = np.zeros(len(mounted), SENSOR)
        self.rows = {(agent.id, sensor.name): k for k, (_, agent, sensor) in enumerate(mounted)}
        for record, (row, agent, sensor) in zip(self.table, mounted, strict=True):
            record["body_row"] = row
            _configure(record, agent, sensor, scene)
        delays = self.table["delay_steps"]
        self.table["delay_line"] = np.cumsum(delays) - delays
        self._history = np.zeros((delays.sum(), CHANNELS))
        encoders = [self.rows[agent.id, _ENCODERS.name] for agent in scene.agents if agent.amr]
        self.odometers = Odometers(scene, bodies, self.table, encoders)

    def update(self, step: int) -> bool:
        """Takes the samples due after this many steps. Returns whether a lazy sensor's is."""
        rays_due, is_fix_lost = _update(self.table, self._history, self._bodies, step)
        self.odometers.update(self._scene.timing.dt if step else 0.0)
        if is_fix_lost:
            self._report_lost_fixes()
        return rays_due

    def sample_now(self, body_rows: list[int], step: int) -> list[int]:
        """Has these agents' sensors take a sample out of turn. Returns the sensors' rows."""
        rows = np.flatnonzero(np.isin(self.table["body_row"], body_rows))
        _sample_now(self.table, rows, self._bodies, step)
        self.odometers.update(0.0)
        self._report_lost_fixes()
        return list(rows.tolist())

    def shift_delays(self, steps: int) -> None:
        """For a jump of the step's number."""
        for line in self._lines(self.table):
            line[...] = np.roll(line, steps, axis=0)

    def tables(self) -> list[Table]:
        return [self.table, self._history, self.odometers.table]

    def share(self, row: int) -> Share:
        own = self.table[slice(*np.searchsorted(self.table["body_row"], [row, row + 1]))]
        motion = [own[name] for name in ("sample", "sample_step", "signal", "lagged")]
        memory = [own[name] for name in ("enabled", "walk", "walk_variance", "awaits_lost_fix")]
        return joined([Share([*motion, *self._lines(own)], memory), self.odometers.share(row)])

    def _report_lost_fixes(self) -> None:
        table, coverage = self.table, self._scene.georeference.coverage
        distances = np.hypot(*(table["sample"][:, :2] - coverage[:2]).T)
        for row in np.flatnonzero(table["awaits_lost_fix"] & (distances > coverage.radius)):
            table["awaits_lost_fix"][row] = False
            agent = self._scene.agents[table["body_row"][row]]
            log.warning("%s: %s", agent.label, coverage.no_fix_reason(*table["sample"][row, :2]))

    def _lines(self, sensors: Table) -> list[Floats]:
        spans = sensors[["delay_line", "delay_steps"]].tolist()
        return [self._history[start : start + count] for start, count in spans if count]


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
def _update(sensors: Table, history: Floats, bodies: Table, step: int) -> tuple[bool, bool]:
    rays_due = is_fix_lost = False
    for sensor in sensors:
        body = bodies[sensor.body_row]
        due = sensor.enabled and _samples_by(sensor, step) > _samples_by(sensor, step - 1)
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
def _show_onboard(sensor: Record, body: Record) -> None:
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
        history[row, channel], sensor.signal[channel] = (
            sensor.signal[channel],
            history[row, channel],
        )


@inlined
def _lag_and_walk(sensor: Record, step: int) -> None:
    for channel in range(NOISY_CHANNELS):
        if step > 0 and sensor.lag[channel]:
            sensor.signal[channel] += sensor.lag[channel] * (
                sensor.lagged[channel] - sensor.signal[channel]
            )
        sensor.lagged[channel] = sensor.signal[channel]
        if step > 0 and sensor.walk_std[channel]:
            sensor.walk[channel] += sensor.walk_std[channel] * normal(
                sensor.key, 2 * _slot(step, channel)
            )
            sensor.walk_variance[channel] += sensor.walk_std[channel] ** 2


@inlined
def _sample(sensor: Record, step: int) -> None:
    sensor.sample_step = step
    for channel in range(CHANNELS):
        sensor.sample[channel] = sensor.signal[channel]
    for channel in range(NOISY_CHANNELS):
        sensor.sample[channel] += sensor.bias[channel] + sensor.walk[channel]
        if sensor.noise_std[channel]:
            sensor.sample[channel] += sensor.noise_std[channel] * normal(
                sensor.key, 2 * _slot(step, channel) + 1
            )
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
def _sample_now(sensors: Table, rows: Indices, bodies: Table, step: int) -> None:
    for row in rows:
        sensor = sensors[row]
        if not sensor.quantity_count:
            sensor.sample_step = step
            continue
        if not sensor.has_memory:
            write_truth(sensor, bodies[sensor.body_row])
        _sample(sensor, step)
        _show_onboard(sensor, bodies[sensor.body_row])
