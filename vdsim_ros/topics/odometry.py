"""Where an agent believes that it is, and where that belief's frame truly lies."""

from collections.abc import Callable
from math import cos, sin
from typing import Any, NamedTuple

import numpy as np
from transforms3d.quaternions import qmult

from vdsim_ros.core.bodies import Bodies, Body, Floats, Table, record_of_floats
from vdsim_ros.messages.template import Template, header, row_slots
from vdsim_ros.messages.types import ODOMETRY_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.sensors.signal_sensor import LEAST_VARIANCE
from vdsim_ros.sensors.true_odometry import TrueOdometry
from vdsim_ros.sim.simulation import Simulation

# Named as in the table of wheel odometers.
_TRUE_ODOMETRY = record_of_floats(
    odom_pos_o=3, odom_quat_o=4, odom_frame_pos_w=3, odom_frame_quat_w=4, base_vel_b=3, ang_vel_b=3
)

_OF_THE_TRUTH = np.eye(6) * LEAST_VARIANCE
# Of what wheels cannot feel and report as 0: sliding sideways, heave, roll and pitch.
_UNFELT_VARIANCE = 1e-5
# Of x, y and yaw among a covariance's six.
_PLANAR = np.ix_((0, 1, 5), (0, 1, 5))

_Render = Callable[[int], bytes]


class Odometry(NamedTuple):
    """A table with an agent's odometry in one row. `refresh` brings that up to date."""

    table: Table
    row: int
    refresh: Callable[[], None] | None = None

    def render(self, message_type: str, fields: dict[str, Any]) -> _Render:
        """Renders a message whose slots are this table's."""
        render = Template(message_type, fields, self.table.view(np.float64)).render
        if not (refresh := self.refresh):
            return render

        def refreshed(stamp_ns: int) -> bytes:
            refresh()
            return render(stamp_ns)

        return refreshed


def odometry_of(sim: Simulation, row: int, agent: Agent) -> Odometry:
    """An agent's odometry: from its wheels, or else the truth without the jumps of being moved."""
    if agent.has_wheel_odometry:
        return Odometry(sim.system("wheel_odometry").table, row)
    table, system = np.zeros(1, _TRUE_ODOMETRY), sim.system("true_odometry")
    return Odometry(table, 0, lambda: _read_truth(system, row, sim.bodies[row], table[0]))


def _read_truth(system: TrueOdometry, row: int, body: Body, out: Table) -> None:
    frame = system.frames[row]
    sine, cosine = sin(frame["yaw"] / 2), cos(frame["yaw"] / 2)
    x, y, z, w = body["base_quat_w"].tolist()
    w, x, y, z = qmult((cosine, 0.0, 0.0, -sine), (w, x, y, z))
    out["odom_pos_o"], out["odom_quat_o"] = system.position(row, body), (x, y, z, w)
    out["odom_frame_pos_w"], out["odom_frame_quat_w"] = frame["pos_w"], (0.0, 0.0, sine, cosine)
    out["base_vel_b"], out["ang_vel_b"] = body["base_vel_b"], body["ang_vel_b"]


def base_accel_b(body: Body) -> Floats:
    """The acceleration of base_link, without gravity."""
    (p, q, r), (dp, dq, dr) = body["ang_vel_b"].tolist(), body["ang_accel_b"].tolist()
    spin = np.array([[0, -r, q], [r, 0, -p], [-q, p, 0]])
    lever = np.array([[0, -dr, dq], [dr, 0, -dp], [-dq, dp, 0]]) + spin @ spin
    accel: Floats = (body["ax"], body["ay"], body["az"]) - lever @ body["cg_pos_b"]
    return accel


def true_odometry(bodies: Bodies, row: int, parent: str, child: str) -> _Render:
    """Renders the true pose and twist, in a frame that lies where `map` does."""
    at = row_slots(bodies, row)
    pose, twist = (at["base_pos_w"], at["base_quat_w"]), (at["base_vel_b"], at["ang_vel_b"])
    fields = _fields(parent, child, (pose, _OF_THE_TRUTH), (twist, _OF_THE_TRUTH))
    return Odometry(bodies, row).render(ODOMETRY_TYPE, fields)


def odometry_render(sim: Simulation, row: int, agent: Agent) -> _Render:
    """Renders an agent's `odom`."""
    frames = (agent.frame("odom"), agent.frame(agent.profile.root_frame))
    if not (agent.has_wheel_odometry or agent.profile.has_continuous_odometry):
        return true_odometry(sim.bodies, row, *frames)
    own = odometry_of(sim, row, agent)
    at = row_slots(own.table, own.row)
    if agent.has_wheel_odometry:
        twist = ((at["speed"], 0.0, 0.0), (0.0, 0.0, at["yaw_rate"]))
        of_twist = np.diag([at["speed_variance"], *[_UNFELT_VARIANCE] * 4, at["yaw_rate_variance"]])
        of_pose = np.eye(6) * _UNFELT_VARIANCE
        of_pose[_PLANAR] = at["covariance"][:3, :3]
    else:
        twist = (at["base_vel_b"], at["ang_vel_b"])
        of_pose = of_twist = _OF_THE_TRUTH
    pose = (at["odom_pos_o"], at["odom_quat_o"])
    return own.render(ODOMETRY_TYPE, _fields(*frames, (pose, of_pose), (twist, of_twist)))


def _fields(parent: str, child: str, pose: Any, twist: Any) -> dict[str, Any]:
    """`pose` and `twist` each come with their covariance."""
    return {"header": header(parent), "child_frame_id": child, "pose": pose, "twist": twist}
