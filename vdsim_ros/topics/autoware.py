"""What a car of the `autoware` profile publishes in place of Autoware's planning simulator."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Floats, Record
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.scene.model import NS_PER_S, Agent
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.message_types import ACCEL_TYPE, IMU_TYPE, ODOMETRY_TYPE, POSE_TYPE
from vdsim_ros.topics.naming import WORLD_FRAME, frame_name, topic_name
from vdsim_ros.topics.odometry import true_odometry
from vdsim_ros.topics.template import Template, header, row_slots, serialise, slots, stamped
from vdsim_ros.topics.topic import Render, Topic

AUTOWARE_HZ = 40.0
# Those of the planning simulator, for which Autoware's filters are tuned.
_VARIANCE = 0.001
_POSE_VARIANCES = (*[0.0225] * 3, *[0.000625] * 3)
# By topic: the message, its field, and the cockpit's.
_ECHOES = {
    "gear_status": ("GearReport", "report", "active_gear"),
    "control_mode": ("ControlModeReport", "mode", "mode"),
    "turn_indicators_status": ("TurnIndicatorsReport", "report", "turn_indicators"),
    "hazard_lights_status": ("HazardLightsReport", "report", "hazard_lights"),
}


def autoware_topics(sim: Simulation, row: int, agent: Agent) -> Iterator[Topic]:
    """All are about base_link."""
    every, base = sim.scene.timing.steps_at(AUTOWARE_HZ), frame_name(agent, "base_link")
    stage, body = sim.stage, sim.bodies[row]

    def topic(leaf: str, kind: str, render: Render, **more: Any) -> Topic:
        return Topic(topic_name(agent, leaf), kind, render, every, repeats=True, **more)

    def report(leaf: str, name: str, fields: Callable[[int], dict[str, Any]], **more: Any) -> Topic:
        kind = f"autoware_vehicle_msgs/msg/{name}"
        return topic(leaf, kind, lambda stamp_ns: serialise(kind, fields(stamp_ns)), **more)

    def echo(field: str, source: str, stamp_ns: int) -> dict[str, Any]:
        return {"stamp": divmod(stamp_ns, NS_PER_S), field: getattr(stage.cockpits[row], source)}

    def is_set(source: str) -> bool:
        return getattr(stage.cockpits[row], source) is not None

    yield report("velocity_status", "VelocityReport", partial(_velocity, body, base))
    yield report("steering_status", "SteeringReport", partial(_steering, body))
    for leaf, (name, field, source) in _ECHOES.items():
        yield report(leaf, name, partial(echo, field, source), when=partial(is_set, source))
    if agent.localization != "none":
        at = row_slots(sim.bodies, row)
        pose = ((at["base_pos_w"], at["base_quat_w"]), np.diag(_POSE_VARIANCES))
        fields = {"header": header(WORLD_FRAME), "pose": pose}
        posed = Template(POSE_TYPE, fields, sim.bodies.view(np.float64))
        odometry = true_odometry(sim.bodies, row, WORLD_FRAME, base)
        yield topic("kinematic_state", ODOMETRY_TYPE, odometry)
        yield topic("acceleration", ACCEL_TYPE, _acceleration(body, base))
        yield topic("pose_with_covariance", POSE_TYPE, posed.render)
        yield topic("imu_data", IMU_TYPE, _imu(body, base))


def _velocity(body: Record, frame: str, stamp_ns: int) -> dict[str, Any]:
    return {
        "header": stamped(frame, stamp_ns),
        "longitudinal_velocity": body["base_vel_b"][0],
        "lateral_velocity": body["base_vel_b"][1],
        "heading_rate": body["ang_vel_b"][2],
    }


def _steering(body: Record, stamp_ns: int) -> dict[str, Any]:
    return {"stamp": divmod(stamp_ns, NS_PER_S), "steering_tire_angle": body["steer_applied"]}


def base_accel_b(body: Record) -> Floats:
    """The acceleration of base_link, without gravity."""
    (p, q, r), (dp, dq, dr) = body["ang_vel_b"].tolist(), body["ang_accel_b"].tolist()
    spin = np.array([[0, -r, q], [r, 0, -p], [-q, p, 0]])
    lever = np.array([[0, -dr, dq], [dr, 0, -dp], [-dq, dp, 0]]) + spin @ spin
    accel: Floats = (body["ax"], body["ay"], body["az"]) - lever @ body["cg_pos_b"]
    return accel


def _computed(kind: str, fields: dict[str, Any], count: int, values: Callable[[], Any]) -> Render:
    source = np.zeros(count)
    template = Template(kind, fields, source)

    def render(stamp_ns: int) -> bytes:
        source[:] = np.concatenate(values())
        return template.render(stamp_ns)

    return render


def _acceleration(body: Record, frame: str) -> Render:
    accel = (tuple(slots([[0, 1, 2], [3, 4, 5]])), np.eye(6) * _VARIANCE)
    fields = {"header": header(frame), "accel": accel}
    return _computed(ACCEL_TYPE, fields, 6, lambda: (base_accel_b(body), body["ang_accel_b"]))


def _imu(body: Record, frame: str) -> Render:
    at = slots(np.arange(10))
    parts = {"linear_acceleration": at[:3], "angular_velocity": at[3:6], "orientation": at[6:]}
    covariances = {f"{name}_covariance": np.eye(3) * _VARIANCE for name in parts}
    fields = {"header": header(frame), **parts, **covariances}

    def values() -> Any:
        force = base_accel_b(body) + GRAVITY * body["base_rot_w"][2]
        return force, body["ang_vel_b"], body["base_quat_w"]

    return _computed(IMU_TYPE, fields, 10, values)
