"""An ultrasonic or infrared range finder. After `pip install .` in this folder, a scene can have:

sensors:
  - {type: range_finder, mount: [0.4, 0, 0.2], params: {range_max: 2, range_noise_std: 0.01}}
"""

from math import cos, inf, radians
from typing import Any, Literal, NamedTuple

import numpy as np

from vdsim_ros import RangeParams, SensorContext, SensorTopic, SensorType, key

# An odd number, so that one ray runs along the cone's axis.
RAYS_ACROSS = 15
RADIATION_TYPES = {"ultrasound": 0, "infrared": 1}


class RangeFinderParams(RangeParams):
    """The parameters of a range finder. `range_min` comes from the base class."""

    range_max: float = key(4.0, "m", "A farther echo, or none, reads as +inf.", gt=0, le=1000)
    fov_deg: float = key(15.0, "deg", "The full angle of the cone.", gt=0, le=120)
    range_noise_std: float = key(0.0, "m", "Gaussian noise, added before the limits.", ge=0, le=10)
    radiation: Literal["ultrasound", "infrared"] = key("ultrasound", "", "What it sends out.")


class RangeSample(NamedTuple):
    """The distance [m] to the nearest thing in the cone."""

    time: float
    range: float


class RangeFinder(SensorType):
    """Looks along its x axis, and reports by REP 117: too near is -inf, and nothing is +inf."""

    Params = RangeFinderParams
    default_rate = 20.0

    def measure(self, context: SensorContext) -> RangeSample:
        params, half = self.params, radians(self.params.fov_deg) / 2
        angles = np.linspace(-half, half, RAYS_ACROSS)
        distances = context.cast_rays(angles, angles, params.range_max)
        # The rays form a square, whose corners lie outside the cone.
        in_cone = np.outer(np.cos(angles), np.cos(angles)) >= cos(half) - 1e-12
        found = float(distances[in_cone].min()) + context.rng.normal(0, params.range_noise_std)
        if found < params.range_min:
            return RangeSample(context.time, -inf)
        return RangeSample(context.time, found if found <= params.range_max else inf)

    def topics(self) -> dict[str, SensorTopic]:
        return {"range": SensorTopic("sensor_msgs/msg/Range", self.range_message)}

    def range_message(self, sample: RangeSample) -> dict[str, Any]:
        return {
            "radiation_type": RADIATION_TYPES[self.params.radiation],
            "field_of_view": radians(self.params.fov_deg),
            "min_range": self.params.range_min,
            "max_range": self.params.range_max,
            "range": sample.range,
            "variance": self.params.range_noise_std**2,
        }
