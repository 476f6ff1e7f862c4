"""What a car of the `autoware` profile publishes in place of Autoware's planning simulator."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Body, Floats
from vdsim_ros.core.state import GRAVITY, NS_PER_S
from vdsim_ros.messages.template import Template, header, serialise, slots, stamped
from vdsim_ros.messages.topic import Render, Topic
from vdsim_ros.messages.types import ACCEL_TYPE, IMU_TYPE, ODOMETRY_TYPE, POSE_TYPE
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.sensors.noise import disturb, stream_key
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.naming import WORLD_FRAME
from vdsim_ros.topics.odometry import base_accel_b, true_odometry

# Those of the planning simulator, for which Autoware's filters are tuned.
_VARIANCE = 0.001
_POSITION_VARIANCE, _ANGLE_VARIANCE = 0.0225, 0.000625
# By topic: the message, its field, and the field of the vehicle interface's state.
_ECHOES = {
    "gear_status": ("GearReport", "report", "active_gear"),
    "control_mode": ("ControlModeReport", "mode", "mode"),
    "turn_indicators_status": ("TurnIndicatorsReport", "report", "turn_indicators"),
    "hazard_lights_status": ("HazardLightsReport", "report", "hazard_lights"),
}


class _Estimate(NamedTuple):
    """A message of true values, which get the noise that it states when the car's noise is on."""

    kind: str
    fields: dict[str, Any]
    truth: Callable[[], tuple[Floats, ...]]
    variances: list[float]  # of each value; a quaternion comes last, and has one


def vehicle_topics(sim: Simulation, row: int, agent: Agent, *, with_truth: bool) -> Iterator[Topic]:
    """All are about base_link. `with_truth` adds those that stand in for localisation."""
    every = sim.scene.timing.steps_at(agent.profile.pose_rate_hz)
    body, base = sim.bodies[row], agent.frame("base_link")

    def topic(leaf: str, kind: str, render: Render, **more: Any) -> Topic:
        return Topic(leaf, kind, render, every, repeats=True, **more)

    def report(leaf: str, name: str, fields: Callable[[int], dict[str, Any]], **more: Any) -> Topic:
        kind = f"autoware_vehicle_msgs/msg/{name}"
        return topic(leaf, kind, lambda stamp_ns: serialise(kind, fields(stamp_ns)), **more)

    def echo(field: str, source: str, stamp_ns: int) -> dict[str, Any]:
        return {"stamp": divmod(stamp_ns, NS_PER_S), field: getattr(sim.cockpit(agent.id), source)}

    def is_set(source: str) -> bool:
        return getattr(sim.cockpit(agent.id), source) is not None

    yield report("velocity_status", "VelocityReport", partial(_velocity, body, base))
    yield report("steering_status", "SteeringReport", partial(_steering, body))
    for leaf, (name, field, source) in _ECHOES.items():
        yield report(leaf, name, partial(echo, field, source), when=partial(is_set, source))
    if with_truth:
        odometry = true_odometry(sim.bodies, row, WORLD_FRAME, base)
        yield topic("kinematic_state", ODOMETRY_TYPE, odometry)
        for leaf, estimate in (
            ("acceleration", _acceleration(body, base)),
            ("pose_with_covariance", _pose(body)),
            ("imu_data", _imu(body, base)),
        ):
            yield topic(leaf, estimate.kind, _render(estimate, sim.scene, agent, leaf))


def _velocity(body: Body, frame: str, stamp_ns: int) -> dict[str, Any]:
    return {
        "header": stamped(frame, stamp_ns),
        "longitudinal_velocity": body["base_vel_b"][0],
        "lateral_velocity": body["base_vel_b"][1],
        "heading_rate": body["ang_vel_b"][2],
    }


def _steering(body: Body, stamp_ns: int) -> dict[str, Any]:
    return {"stamp": divmod(stamp_ns, NS_PER_S), "steering_tire_angle": body["steer_applied"]}


def _render(estimate: _Estimate, scene: Scene, agent: Agent, leaf: str) -> Render:
    values, stds = np.concatenate(estimate.truth()), np.sqrt(estimate.variances)
    template = Template(estimate.kind, estimate.fields, values)
    key = np.uint64(stream_key(scene.seed, agent.noise.seed, agent.id, "autoware", leaf))

    def render(stamp_ns: int) -> bytes:
        values[:] = np.concatenate(estimate.truth())
        if agent.noise.enabled:
            disturb(values, stds, key, stamp_ns // scene.timing.dt_ns)
        return template.render(stamp_ns)

    return render


def _acceleration(body: Body, frame: str) -> _Estimate:
    accel = (tuple(slots([[0, 1, 2], [3, 4, 5]])), np.eye(6) * _VARIANCE)
    fields = {"header": header(frame), "accel": accel}
    return _Estimate(
        ACCEL_TYPE, fields, lambda: (base_accel_b(body), body["ang_accel_b"]), [_VARIANCE] * 6
    )


def _pose(body: Body) -> _Estimate:
    at, variances = slots(np.arange(7)), [_POSITION_VARIANCE] * 3 + [_ANGLE_VARIANCE] * 3
    fields = {"header": header(WORLD_FRAME), "pose": ((at[:3], at[3:]), np.diag(variances))}
    return _Estimate(
        POSE_TYPE, fields, lambda: (body["base_pos_w"], body["base_quat_w"]), variances[:4]
    )


def _imu(body: Body, frame: str) -> _Estimate:
    at = slots(np.arange(10))
    parts = {"linear_acceleration": at[:3], "angular_velocity": at[3:6], "orientation": at[6:]}
    covariances = {f"{name}_covariance": np.eye(3) * _VARIANCE for name in parts}
    fields = {"header": header(frame), **parts, **covariances}

    def truth() -> tuple[Floats, ...]:
        force = base_accel_b(body) + GRAVITY * body["base_rot_w"][2]
        return force, body["ang_vel_b"], body["base_quat_w"]

    return _Estimate(IMU_TYPE, fields, truth, [_VARIANCE] * 7)
