"""What an AMR says of itself."""

from typing import NamedTuple


class AmrStatus(NamedTuple):
    """What an AMR is doing, and why. msg/AmrStatus.msg gives each field's meaning and unit."""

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
