"""The table through which all systems and topics meet: one row for each agent.

Kernels reach a record's fields as attributes, and Python by name. For `Body`, mypy checks both,
through tools/mypy_plugin.py.
"""

from typing import Annotated, Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.state import FIELD_WIDTHS

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Counts = NDArray[np.int32]
Table = NDArray[np.void]


class Record(Protocol):
    """One row of a table whose fields are not declared as a class."""

    def __getattr__(self, name: str) -> Any: ...
    def __setattr__(self, name: str, value: Any) -> None: ...
    def __getitem__(self, name: str) -> Any: ...
    def __setitem__(self, name: str, value: Any) -> None: ...


def record_of_floats(**shapes: int | tuple[int, ...]) -> np.dtype[np.void]:
    """A record type of float fields. A shape of 1 is a scalar."""
    return np.dtype([(name, "f8", () if shape == 1 else shape) for name, shape in shapes.items()])


class Body(np.void):  # type: ignore[misc]  # numpy's stubs call a base of it final
    """An agent's row in the body table. It begins with the fields of `State`."""

    # Written by the system that moves the agent, as the state is but for the sensors' m_* fields.
    # These stay finite when the agent diverges, so that TF can always use them.
    base_pos_w: Annotated[Floats, 3]
    base_quat_w: Annotated[Floats, 4]  # x, y, z, w
    base_rot_w: Annotated[Floats, 3, 3]
    base_vel_b: Annotated[Floats, 3]
    ang_vel_b: Annotated[Floats, 3]
    ang_accel_b: Annotated[Floats, 3]
    cg_pos_b: Annotated[Floats, 3]  # the centre of gravity, from base_link
    az: float  # beside the state's ax and ay
    # The shares of those accelerations that come from a car's impacts in this step.
    impact_accel_b: Annotated[Floats, 3]
    impact_ang_accel_b: Annotated[Floats, 3]
    joint_angle: Annotated[Floats, 10]  # four wheel spins, two steering angles, four travels
    joint_rate: Annotated[Floats, 10]
    cargo_pos_b: Annotated[Floats, 3]  # of an AMR, whose only joints are its two wheels
    cargo_quat_b: Annotated[Floats, 4]
    road_mu: float  # the mean under the wheels
    road_climb: float  # the sine of the road's slope along a car, without the body's own pitch
    diverged: float
    # Written by the agent's controller.
    has_own_mu: float  # then `own_mu` stands in for the ground's plain friction
    own_mu: float
    steer_in: float
    throttle_in: float
    brake_in: float
    gear_in: float
    handbrake_in: float
    shifts_for_driver: float  # `gear_in` is only a direction
    # Written by the agent's actuators, which then write the state's *_applied fields too.
    actuated: float
    # Written by the agent's engine and gearbox; all at the wheels.
    geared: float
    drive_torque: float
    drive_inertia: float
    full_throttle_force: float  # along the gear's direction
    no_throttle_force: float
    # Written by the engine.
    active: float  # 0 in a row that no agent has
    world: float  # agents of different worlds never meet
    # Written by a push.
    force_w: Annotated[Floats, 3]  # an outside force on the centre of gravity


_SHAPES = {name: getattr(kind, "__metadata__", 1) for name, kind in Body.__annotations__.items()}
BODY = cast("np.dtype[Body]", record_of_floats(**FIELD_WIDTHS, **_SHAPES))
Bodies = NDArray[Body]


def columns(record: np.dtype[np.void], row: int = 0) -> dict[str, Indices]:
    """Where each field of one row lies when a table of float records is viewed flat."""
    width = record.itemsize // 8
    indices = np.arange(row * width, (row + 1) * width, dtype=np.float64).view(record)[0]
    return {name: np.asarray(indices[name], dtype=np.int64) for name in record.names or ()}


def flat_rows(table: Table) -> Floats:
    """A table of float records as a matrix, even if it is empty."""
    rows: Floats = table.view(np.float64).reshape(len(table), table.itemsize // 8)
    return rows
