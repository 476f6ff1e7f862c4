"""Where a sensor that looks at the world sits when the scene gives it no position."""

from math import cos, inf, sin

from vdsim_ros.core.state import Vector
from vdsim_ros.scene.agents.amr import Amr, AmrParams
from vdsim_ros.scene.agents.sensors import Placement
from vdsim_ros.scene.vdsim.vehicle import Vehicle

# Where an AMR's lidar meets a car's body.
_SCAN_HEIGHT_M = 0.18


def default_position(model: Vehicle | Amr, placement: Placement, yaw: float) -> Vector:
    """From base_link, for a sensor that looks this way."""
    if isinstance(model, Amr):
        return _on_amr(model.params, placement, yaw)
    car = model.params
    # From the roof, a level plane would pass over other cars.
    if placement == "plane":
        return car.wheelbase / 2, 0.0, car.wheel_radius_nominal
    return car.wheelbase / 2, 0.0, 1.1 * max(car.body_height, car.wheel_radius_nominal)


def _on_amr(body: AmrParams, placement: Placement, yaw: float) -> Vector:
    """Under the deck, which is the cargo's. A `facing` one is in the side it looks out of."""
    if placement != "facing":
        return 0.0, 0.0, min(_SCAN_HEIGHT_M, 0.7 * body.height)
    x, y = cos(yaw), sin(yaw)
    reach = min(body.length / abs(x) if x else inf, body.width / abs(y) if y else inf) / 2
    return reach * x, reach * y, 0.85 * body.height
