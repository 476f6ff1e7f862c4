"""An agent as sensors, contacts and rviz know it: boxes and wheels, measured from base_link."""

from colorsys import hsv_to_rgb
from typing import NamedTuple

from vdsim_ros.core.state import WHEELS, Vector
from vdsim_ros.scene.model import Agent

Color = tuple[float, float, float, float]
TIRE_COLOR = (0.08, 0.08, 0.09, 1.0)
CARGO_COLOR = (0.76, 0.6, 0.38, 1.0)
_GLASS_COLOR = (0.13, 0.17, 0.22, 1.0)
# Steps of the golden ratio keep neighbouring ids far apart in hue.
_HUE_STEP = 0.618034


class Box(NamedTuple):
    """An upright box."""

    centre: Vector
    size: Vector
    color: Color


def paint(agent: Agent) -> Color:
    """The agent's own colour."""
    return (*hsv_to_rgb((0.58 + agent.id * _HUE_STEP) % 1, 0.75, 0.9), 1.0)


def body_boxes(agent: Agent) -> tuple[Box, ...]:
    """A car's lower body and its cabin, or an AMR's body."""
    if amr := agent.amr:
        p = amr.params
        size = (p.length, p.width, p.height - p.ground_clearance)
        return (Box((0.0, 0.0, p.height - size[2] / 2), size, paint(agent)),)
    car = agent.vehicle.params
    length = car.rear_overhang + car.wheelbase + car.front_overhang
    middle = length / 2 - car.rear_overhang
    roof, width = max(car.body_height, car.wheel_radius_nominal), car.body_width
    waist = 0.62 * roof
    floor = min(car.ground_clearance, 0.9 * waist)
    return (
        Box((middle, 0.0, (floor + waist) / 2), (length, width, waist - floor), paint(agent)),
        Box(
            (middle - 0.08 * length, 0.0, (waist + roof) / 2),
            (0.45 * length, 0.88 * width, roof - waist),
            _GLASS_COLOR,
        ),
    )


def wheel_centres(agent: Agent) -> dict[str, Vector]:
    """The wheels' centres, by `fl`, `fr`, `rl` and `rr`; or for an AMR by `left` and `right`."""
    if amr := agent.amr:
        y, z = amr.params.wheel_separation / 2, amr.params.wheel_radius
        return {"left": (0.0, y, z), "right": (0.0, -y, z)}
    car = agent.vehicle.params
    centres = [(x + car.cg_to_rear, y, car.wheel_radius_nominal) for x, y in car.wheel_places]
    return dict(zip(WHEELS, centres, strict=True))


def wheel_radius(agent: Agent) -> float:
    """The radius of the agent's driven wheels."""
    return agent.amr.params.wheel_radius if agent.amr else agent.vehicle.params.wheel_radius_nominal


def tire_width(agent: Agent) -> float:
    """The tires' width: within reason, just wide enough to show beside the body."""
    track = 2 * min(abs(y) for _, y, _ in wheel_centres(agent).values())
    showing, radius = body_boxes(agent)[0].size[1] - track + 0.004, wheel_radius(agent)
    return min(max(showing, 0.5 * radius), 1.2 * radius)
