"""The steering actuator and the Ackermann linkage, for any chassis."""

from math import atan2, exp, tan

from vdsim_ros.core.bodies import Record
from vdsim_ros.core.jit import inlined
from vdsim_ros.plant.lanes import lane_record
from vdsim_ros.scene.parameters import VehicleParams

STEERING = lane_record(
    # Parameters
    lag=1,  # the share of the remaining error that one step leaves
    ackermann=1,
    track_per_wheelbase=1,
    ratio=1,
    # State
    angle=1,
)


@inlined
def steer(steering: Record, i: int, wanted: float) -> tuple[float, float]:
    """Moves toward the wanted angle by one step, and returns the left and right wheels' angles."""
    steering.angle[i] = angle = wanted + steering.lag[i] * (steering.angle[i] - wanted)
    slope = tan(angle)
    spread = slope * steering.track_per_wheelbase[i] / 2
    return (
        angle + steering.ackermann[i] * (atan2(slope, 1.0 - spread) - angle),
        angle + steering.ackermann[i] * (atan2(slope, 1.0 + spread) - angle),
    )


def configure(
    steering: Record, lane: int, car: VehicleParams, dt: float, *, single_track: bool
) -> None:
    """Writes one car's parameters."""
    # VDSim treats this dead time as a first-order lag.
    steering["lag"][lane] = exp(-dt / car.steer_deadtime_s) if car.steer_deadtime_s else 0.0
    steering["ackermann"][lane] = 0.0 if single_track else car.ackerman_percent / 100
    steering["track_per_wheelbase"][lane] = car.track_front / car.wheelbase
    steering["ratio"][lane] = car.steering_ratio
