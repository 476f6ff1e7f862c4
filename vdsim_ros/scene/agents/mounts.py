"""Where a lidar or a camera sits when the scene gives it no position."""

from math import cos, inf, sin

from vdsim_ros.core.state import Vector
from vdsim_ros.scene.agents.amr import Amr, AmrParams
from vdsim_ros.scene.agents.sensor_params import Camera, Lidar
from vdsim_ros.scene.vdsim.vehicle import Vehicle

# Where an AMR's lidar meets a car's body.
_SCAN_HEIGHT_M = 0.18


def default_position(model: Vehicle | Amr, optics: Lidar | Camera, yaw: float) -> Vector:
    """From base_link, for a sensor that looks this way."""
    if isinstance(model, Amr):
        return _on_amr(model.params, optics, yaw)
    car = model.params
    # From the roof, a level plane would pass over other cars.
    if isinstance(optics, Lidar) and optics.channels == 1:
        return car.wheelbase / 2, 0.0, car.wheel_radius_nominal
    return car.wheelbase / 2, 0.0, 1.1 * max(car.body_height, car.wheel_radius_nominal)


def _on_amr(body: AmrParams, optics: Lidar | Camera, yaw: float) -> Vector:
    """Under the deck, which is the cargo's. A camera is in the side that it looks out of."""
    if isinstance(optics, Lidar):
        return 0.0, 0.0, min(_SCAN_HEIGHT_M, 0.7 * body.height)
    x, y = cos(yaw), sin(yaw)
    reach = min(body.length / abs(x) if x else inf, body.width / abs(y) if y else inf) / 2
    return reach * x, reach * y, 0.85 * body.height
