"""What an AMR says of itself."""

from typing import NamedTuple


class AmrStatus(NamedTuple):
    """The fields of vdsim_ros/AmrStatus, which gives their meanings and units."""

    state: str
    reason: str
    waiting_for: str
    goal: tuple[float, ...]
    goals_left: int
    goals_reached: int
    speed: float
    motor_rpm: tuple[float, float]
    payload_kg: float
    accel_limit: float
    braking_limit: float
    stopping_distance: float
