"""An agent as sensors, contacts, rviz and the view know it: boxes and wheels, from base_link."""

from collections.abc import Sequence
from typing import NamedTuple

from vdsim_ros.core.state import Vector

Color = tuple[float, float, float, float]
TIRE_COLOR = (0.08, 0.08, 0.09, 1.0)
CARGO_COLOR = (0.76, 0.6, 0.38, 1.0)
# Where the steering angles and the springs' travels begin among the body table's joints.
_STEERS, _TRAVELS = 4, 6


class Box(NamedTuple):
    """An upright box of an agent's body, with its `centre` from base_link and its full `size` [m].

    `color` is red, green, blue and alpha from 0 to 1. Without one it has the agent's own. `name`
    is that of its material in the URDF.
    """

    centre: Vector
    size: Vector
    color: Color | None = None
    name: str = ""


class Wheel(NamedTuple):
    """A wheel whose frame is `wheel_<name>`, with its `centre` from base_link, and its size [m].

    With `steers`, which is for the first two, and with `travels`, it has those joints too.
    """

    name: str
    centre: Vector
    radius: float
    width: float
    steers: bool = False
    travels: bool = False


class Joint(NamedTuple):
    """A joint between two frames, by which a wheel moves. `slot` is its place in the body table."""

    slot: int
    motion: str  # "wheel", "steer" or "susp"
    parent: str
    child: str
    offset: Vector
    wheel: Wheel


def joints_of(wheels: Sequence[Wheel]) -> list[Joint]:
    """Each wheel hangs from base_link by its spring, then its steering, then its axle."""
    joints = []
    for k, wheel in enumerate(wheels):
        parent, offset = "base_link", wheel.centre
        chain = [(_TRAVELS + k, "susp")] * wheel.travels + [(_STEERS + k, "steer")] * wheel.steers
        for slot, motion in (*chain, (k, "wheel")):
            joints.append(Joint(slot, motion, parent, f"{motion}_{wheel.name}", offset, wheel))
            parent, offset = joints[-1].child, (0.0, 0.0, 0.0)
    return sorted(joints)


def tire_width(body_width: float, track: float, radius: float) -> float:
    """Within reason, just wide enough to show beside the body."""
    return min(max(body_width - track + 0.004, 0.5 * radius), 1.2 * radius)
