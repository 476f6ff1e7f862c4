"""Where each wheel points: the Ackermann linkage, for any chassis."""

from math import atan2, cos, sin, tan

from vdsim_ros.agents.car.lanes import fill, lane_record
from vdsim_ros.agents.car.model import Car
from vdsim_ros.core.bodies import Record
from vdsim_ros.core.jit import inlined

STEERING = lane_record(
    # Parameters
    ackermann=1,
    track_per_wheelbase=1,
    ratio=1,
    # Inputs for the step
    angle=1,
    wheel_angle=4,
    # With each wheel's toe
    cos=4,
    sin=4,
)


@inlined
def steer(steering: Record, i: int, angle: float) -> None:
    """Turns the front wheels."""
    steering.angle[i] = angle
    slope = tan(angle)
    spread = slope * steering.track_per_wheelbase[i] / 2
    for w in range(2):
        ideal = atan2(slope, 1.0 + spread if w else 1.0 - spread)
        steering.wheel_angle[w, i] = angle + steering.ackermann[i] * (ideal - angle)
        set_toe(steering, w, i, 0.0)


@inlined
def set_toe(steering: Record, w: int, i: int, toe: float) -> None:
    """Points a wheel this much farther to the left than it is steered."""
    heading = steering.wheel_angle[w, i] + toe
    steering.cos[w, i], steering.sin[w, i] = cos(heading), sin(heading)


def configure(steering: Record, model: Car) -> None:
    """Writes one car's parameters."""
    car = model.params
    values = {
        "ackermann": 0.0 if model.is_single_track else car.ackerman_percent / 100,
        "track_per_wheelbase": car.track_front / car.wheelbase,
        "ratio": car.steering_ratio,
        "cos": 1.0,
    }
    fill(steering, values)
