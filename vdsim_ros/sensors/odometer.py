"""An AMR's wheel odometry: what its encoders add up to, and how uncertain that is."""

from math import atan2, cos, sin

import numpy as np

from vdsim_ros.core.bodies import Floats, Record, Share, Table, record_of_floats, views_of
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.core.math.quaternions import axes_from, conjugate, product, yawed
from vdsim_ros.core.math.vectors import minus, out_of, vector
from vdsim_ros.scene.model import Scene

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
    track=1,
)
_X, _Y, _YAW, _WALK = range(4)
# What slip adds in ordinary driving, as measured on the catalog's robots: to any variance, and to
# that of a wheel's travel for each metre that it rolls.
_SLIP_VARIANCE, _SLIP_VARIANCE_PER_M = 1e-7, 2e-7


class Odometers:
    """`indices` maps an AMR's row of the body table into `table`."""

    def __init__(self, scene: Scene, bodies: Table, sensors: Table, encoders: list[int]) -> None:
        """`encoders` has each AMR's row of `sensors`, which samples its wheels at every step."""
        amrs = {row: agent.amr.params for row, agent in enumerate(scene.agents) if agent.amr}
        self.indices = {row: index for index, row in enumerate(amrs)}
        self.table: Table = np.zeros(len(amrs), ODOMETRY)
        self._inputs = (np.array(encoders, np.int64), sensors, bodies)
        for odometry, (row, params) in zip(self.table, amrs.items(), strict=True):
            body = bodies[row]
            odometry["radius"], odometry["track"] = params.wheel_radius, params.wheel_separation
            odometry["odom_pos_o"][:2] = body["base_pos_w"][:2]
            odometry["yaw"] = atan2(body["base_rot_w"][1, 0], body["base_rot_w"][0, 0])
            odometry["wheel_angle"] = body["joint_angle"][:2]
            odometry["covariance"][:_WALK, :_WALK] = np.eye(3) * _SLIP_VARIANCE

    def update(self, dt: float) -> None:
        """With a `dt` of 0, after a robot has been put elsewhere."""
        if self.indices:
            _update(self.table, *self._inputs, dt)

    def share(self, row: int) -> Share:
        if (index := self.indices.get(row)) is None:
            return Share([], [])
        angles = views_of(self.table, index, "wheel_angle")
        return Share(angles, views_of(self.table, index, but=["wheel_angle"]))


@kernel
def _update(table: Table, encoders: Table, sensors: Table, bodies: Table, dt: float) -> None:
    for k in range(len(table)):
        odometry, encoder = table[k], sensors[encoders[k]]
        body = bodies[encoder.body_row]
        if dt:
            _advance(odometry, encoder, body, dt)
        _measure_twist(odometry, encoder)
        _place_frame(odometry, body)


@inlined
def _advance(odometry: Record, encoder: Record, body: Record, dt: float) -> None:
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
def _travel(odometry: Record, encoder: Record, body: Record, side: int, dt: float) -> float:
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
def _place_frame(odometry: Record, body: Record) -> None:
    believed, true = yawed(odometry.yaw), body.base_quat_w
    turn = product((true[0], true[1], true[2], true[3]), conjugate(believed))
    origin = minus(vector(body.base_pos_w), out_of(axes_from(turn), vector(odometry.odom_pos_o)))
    for k in range(4):
        odometry.odom_quat_o[k], odometry.odom_frame_quat_w[k] = believed[k], turn[k]
    for k in range(3):
        odometry.odom_frame_pos_w[k] = origin[k]
