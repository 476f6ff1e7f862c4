"""What goes on inside a car, beyond its state."""

from typing import NamedTuple

from vdsim_ros.core.state import PerWheel

_ZEROS = (0.0, 0.0, 0.0, 0.0)


class Internals(NamedTuple):
    """What a car's state leaves out. Wheels run FL, FR, RL, RR. What a level or a car lacks is 0.

    - `az` is the upward acceleration, which like `ax` and `ay` is 0 at rest.
    - `wheel_steer` is each wheel's angle to the left, toe included, and `camber` is its top's lean
      to the left of the road's normal.
    - `tire_fx`, `tire_fy` and `tire_mz` are in the wheel's own axes.
    - `peak_fx` and `peak_fy` are the most that a tire can give at its present load. It does so at
      the pure slips `peak_slip_ratio` and `peak_slip_angle`.
    - `susp_rate` is the rate of the state's `susp`.
    - `body_contact_force` is the ground's normal force on an L5 body.
    """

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
