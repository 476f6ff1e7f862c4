"""An agent's state, with the names, order, units and frames of the VDS1 STATE packet."""

from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple

NS_PER_S = 1_000_000_000
GRAVITY = 9.80665
# The slip ratio divides by a wheel's speed, or by this if that is less [m/s].
CREEP_SPEED = 0.15
WHEELS = ("fl", "fr", "rl", "rr")

PerWheel = tuple[float, float, float, float]
Vector = tuple[float, float, float]


class State(NamedTuple):
    """The true state of an agent's centre of gravity, with the fields of `VehicleState`.

    Position and attitude are in the world (east, north, up); everything else is in body axes
    (forward, left, up). Wheels run FL, FR, RL, RR. The `m_*` fields carry sensor noise. The forces
    are spelt `Fx`, `Fy` and `Fz`, as in VDSim. msg/VehicleState.msg gives each unit and sign.
    """

    x: float
    y: float
    z: float
    roll: float
    pitch: float
    yaw: float
    vx: float
    vy: float
    vz: float
    roll_rate: float
    pitch_rate: float
    yaw_rate: float
    ax: float
    ay: float
    wheel_spin: PerWheel
    steer_applied: float
    wheel_radius: float
    Fz: PerWheel
    rack_torque: float
    slip_ratio: PerWheel
    slip_angle: PerWheel
    susp: PerWheel
    m_ax: float
    m_ay: float
    m_wz: float
    m_steer: float
    m_gnss_x: float
    m_gnss_y: float
    Fx: PerWheel
    Fy: PerWheel
    throttle_applied: float
    brake_applied: float


FIELD_WIDTHS = {name: 1 if kind is float else 4 for name, kind in State.__annotations__.items()}
STATE_WIDTH = sum(FIELD_WIDTHS.values())
# Where each field lies in a flat row of STATE_WIDTH numbers.
FIELD_INDEX: dict[str, int | slice] = {
    name: end - 1 if width == 1 else slice(end - width, end)
    for (name, width), end in zip(
        FIELD_WIDTHS.items(), accumulate(FIELD_WIDTHS.values()), strict=True
    )
}
_group_fields = itemgetter(*FIELD_INDEX.values())


def state_from_row(row: tuple[float, ...]) -> State:
    """Groups a flat row into fields."""
    return State._make(_group_fields(row))


def row_from_state(state: State) -> tuple[float, ...]:
    """The flat row of a state."""
    groups = (field if isinstance(field, tuple | list) else (field,) for field in state)
    return tuple(number for group in groups for number in group)
