"""A differential drive's odometry: what its encoders add up to, and how uncertain that is."""

from collections.abc import Mapping
from math import atan2, cos, sin

import numpy as np

from vdsim_ros.core.bodies import Bodies, Body, Floats, Record, Table, record_of_floats
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.core.math.quaternions import axes_from, conjugate, product, yawed
from vdsim_ros.core.math.vectors import minus, out_of, vector
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.scene.model import Agent
from vdsim_ros.sensors.rig import ENCODERS, SensorRig

ODOMETRY = record_of_floats(
    odom_pos_o=3,
    odom_quat_o=4,
    speed=1,
    yaw_rate=1,
    speed_variance=1,
    yaw_rate_variance=1,
    # Of the errors in x, y and yaw, and of the random walks of the left and the right encoder
    covariance=(5, 5),
    # Where its frame must lie for base_link to be where it truly is
    odom_frame_pos_w=3,
    odom_frame_quat_w=4,
    yaw=1,
    wheel_angle=2,  # at the last step
    radius=1,
    track=1,  # 0 in a row that has no odometer
    encoder=1,  # the row in the sensor table that samples its wheels at every step
)
_X, _Y, _YAW, _WALK = range(4)
# What slip adds in ordinary driving, as measured on the catalog's robots: to any variance, and to
# that of a wheel's travel for each metre that it rolls.
_SLIP_VARIANCE, _SLIP_VARIANCE_PER_M = 1e-7, 2e-7


class Odometers(System):
    """A robot that is put elsewhere or rebuilt keeps what its odometer has added up."""

    phases = (Phase.SENSE,)
    tables = {"table": ODOMETRY}
    table: Table

    def setup(self) -> None:
        self._rig: SensorRig = self.engine.system("sensors")

    def place(self, placements: Mapping[int, Placement]) -> None:
        for row in placements:
            odometry, agent, body = self.table[row], self.agents[row], self.engine.bodies[row]
            if not odometry["track"]:
                odometry["odom_pos_o"][:2] = body["base_pos_w"][:2]
                odometry["yaw"] = atan2(body["base_rot_w"][1, 0], body["base_rot_w"][0, 0])
                odometry["covariance"][:_WALK, :_WALK] = np.eye(3) * _SLIP_VARIANCE
            params = agent.model.params
            odometry["radius"], odometry["track"] = params.wheel_radius, params.wheel_separation
            odometry["wheel_angle"] = body["joint_angle"][:2]
            odometry["encoder"] = self._rig.rows[agent.id, ENCODERS.name]
        self._update(0.0)

    def replace(self, row: int, _before: Agent, placement: Placement) -> None:
        self.place({row: placement})

    def step(self, _phase: Phase) -> None:
        self._update(self.dt if self.engine.steps else 0.0)

    def shift_clock(self, _steps: int, _seconds: float) -> None:
        self._update(0.0)

    def _update(self, dt: float) -> None:
        _update(self.table, self._rig.table, self.engine.bodies, dt)


@kernel
def _update(table: Table, sensors: Table, bodies: Bodies, dt: float) -> None:
    for row in range(len(table)):
        odometry, body = table[row], bodies[row]
        if not odometry.track:
            continue
        encoder = sensors[int(odometry.encoder)]
        if dt:
            _advance(odometry, encoder, body, dt)
        _measure_twist(odometry, encoder)
        _place_frame(odometry, body)


@inlined
def _advance(odometry: Record, encoder: Record, body: Body, dt: float) -> None:
    left, right = _travel(odometry, encoder, body, 0, dt), _travel(odometry, encoder, body, 1, dt)
    ahead, turn = (left + right) / 2, (right - left) / odometry.track
    c, s = cos(odometry.yaw + turn / 2), sin(odometry.yaw + turn / 2)
    odometry.odom_pos_o[0] += ahead * c
    odometry.odom_pos_o[1] += ahead * s
    odometry.yaw += turn
    # A Kalman filter's prediction, in which each error passes into those that it moves.
    covariance, per_spin = odometry.covariance, odometry.radius * dt
    _pass_on(covariance, _YAW, _X, -ahead * s)
    _pass_on(covariance, _YAW, _Y, ahead * c)
    for side, travel in enumerate((left, right)):
        swing = (2 * side - 1) / odometry.track
        gain = ((c - swing * ahead * s) / 2, (s + swing * ahead * c) / 2, swing)
        variance = (encoder.noise_std[side] * per_spin) ** 2 + _SLIP_VARIANCE_PER_M * abs(travel)
        covariance[_WALK + side, _WALK + side] += encoder.walk_std[side] ** 2
        for i in range(3):
            _pass_on(covariance, _WALK + side, i, gain[i] * per_spin)
        for i in range(3):
            for j in range(3):
                covariance[i, j] += gain[i] * gain[j] * variance


@inlined
def _travel(odometry: Record, encoder: Record, body: Body, side: int, dt: float) -> float:
    """Of one wheel since the last step, with its encoder's error."""
    error = encoder.sample[side] - body.wheel_spin[side]
    angle = body.joint_angle[side] - odometry.wheel_angle[side] + error * dt
    odometry.wheel_angle[side] = body.joint_angle[side]
    travel: float = angle * odometry.radius
    return travel


@inlined
def _pass_on(covariance: Floats, source: int, target: int, gain: float) -> None:
    """For an error `target` that grows by `gain` times the error `source`."""
    for k in range(len(covariance)):
        covariance[target, k] += gain * covariance[source, k]
    for k in range(len(covariance)):
        covariance[k, target] += gain * covariance[k, source]


@inlined
def _measure_twist(odometry: Record, encoder: Record) -> None:
    left, right = encoder.sample[0], encoder.sample[1]
    odometry.speed = (left + right) * odometry.radius / 2
    odometry.yaw_rate = (right - left) * odometry.radius / odometry.track
    of_rim = (encoder.noise_std[0] ** 2 + encoder.walk_variance[0]) * odometry.radius**2
    odometry.speed_variance = of_rim / 2 + _SLIP_VARIANCE
    odometry.yaw_rate_variance = 2 * of_rim / odometry.track**2 + _SLIP_VARIANCE


@inlined
def _place_frame(odometry: Record, body: Body) -> None:
    believed, true = yawed(odometry.yaw), body.base_quat_w
    turn = product((true[0], true[1], true[2], true[3]), conjugate(believed))
    origin = minus(vector(body.base_pos_w), out_of(axes_from(turn), vector(odometry.odom_pos_o)))
    for k in range(4):
        odometry.odom_quat_o[k], odometry.odom_frame_quat_w[k] = believed[k], turn[k]
    for k in range(3):
        odometry.odom_frame_pos_w[k] = origin[k]
