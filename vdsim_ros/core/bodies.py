"""The table through which all systems and topics meet: one row for each agent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.state import FIELD_WIDTHS

Floats = NDArray[np.float64]
# An array of records and one of its elements. Kernels reach their fields as attributes.
Table = Any
Record = Any


def record_of_floats(**shapes: int | tuple[int, ...]) -> np.dtype[np.void]:
    """A record type of float fields. A shape of 1 is a scalar."""
    return np.dtype([(name, "f8", () if shape == 1 else shape) for name, shape in shapes.items()])


BODY = record_of_floats(
    # Written by the system that moves the agent, but for the m_* fields, which the sensors fill.
    **FIELD_WIDTHS,
    # These stay finite when the agent diverges, so that TF can always use them.
    base_pos_w=3,
    base_quat_w=4,  # x, y, z, w
    base_rot_w=(3, 3),
    base_vel_b=3,
    ang_vel_b=3,
    ang_accel_b=3,
    cg_pos_b=3,  # from base_link
    az=1,
    joint_angle=10,  # four wheel spins, the two front wheels' steering, four suspension travels
    joint_rate=10,
    cargo_pos_b=3,  # of an AMR, as `joint_angle` has its two wheels
    cargo_quat_b=4,
    road_mu=1,  # the mean under the wheels
    road_climb=1,  # the sine of the road's slope along a car, without the body's own pitch
    diverged=1,
    # Written by the agent's controller.
    has_own_mu=1,  # then `own_mu` stands in for the ground's plain friction
    own_mu=1,
    steer_in=1,
    throttle_in=1,
    brake_in=1,
    gear_in=1,
    handbrake_in=1,
    shifts_for_driver=1,  # `gear_in` is only a direction
    # Written by the agent's actuators, which then write the state's *_applied fields too.
    actuated=1,
    # Written by the agent's engine and gearbox; all at the wheels.
    geared=1,
    drive_torque=1,
    drive_inertia=1,
    full_throttle_force=1,  # along the gear's direction
    no_throttle_force=1,
    # Written by the engine.
    active=1,  # 0 in a row that no agent has
    world=1,  # agents of different worlds never meet
    # Written by a push.
    force_w=3,  # an outside force on the centre of gravity, in the world's axes
)


def columns(record: np.dtype[np.void], row: int = 0) -> dict[str, NDArray[np.int64]]:
    """Where each field of one row lies when a table of float records is viewed flat."""
    width = record.itemsize // 8
    indices = np.arange(row * width, (row + 1) * width, dtype=np.float64).view(record)[0]
    return {name: np.asarray(indices[name], dtype=np.int64) for name in record.names or ()}


def flat_rows(table: Table) -> Floats:
    """A table of float records as a matrix, even if it is empty."""
    rows: Floats = table.view(np.float64).reshape(len(table), table.itemsize // 8)
    return rows
