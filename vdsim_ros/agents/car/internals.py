"""What goes on inside a car, beyond its state."""

from typing import NamedTuple

from vdsim_ros.core.state import PerWheel

_ZEROS = (0.0, 0.0, 0.0, 0.0)


class Internals(NamedTuple):
    """In SI units. What a level or a car does not have is 0. docs/python.md has the meanings."""

    az: float
    gear: int
    engine_rpm: float
    wheel_steer: PerWheel
    road_mu: PerWheel
    tire_fx: PerWheel
    tire_fy: PerWheel
    tire_mz: PerWheel
    peak_fx: PerWheel
    peak_fy: PerWheel
    peak_slip_ratio: PerWheel
    peak_slip_angle: PerWheel
    camber: PerWheel
    susp_rate: PerWheel = _ZEROS
    body_contact_force: float = 0.0
    brake_temperature: float = 0.0
