"""The obstacle avoidance course of ISO 3888-2, and a line through it. x runs from the spawn."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.scene.vdsim.parameters import VehicleParams

ENTRY_M = 30.0
# The standard has the throttle released this far into the first lane.
RELEASE_M = ENTRY_M + 2.0
CONES_PER_SIDE = 5
_RUN_OUT_M = 40.0
_NODE_M = 0.5
_MARGIN_M = 0.15
# In the line's cost: how hard a lane's edge pushes, and what a change of curvature weighs.
_STIFFNESS, _JERK_WEIGHT_M2 = 1e-3, 6.0
_ITERATIONS = 2000


class Lane(NamedTuple):
    """A stretch between two rows of cones."""

    start: float
    end: float
    right: float
    left: float


class Outline(NamedTuple):
    """A car's body around its centre of gravity."""

    ahead: float
    behind: float
    width: float

    @classmethod
    def of(cls, car: VehicleParams) -> "Outline":
        ahead, behind = car.cg_to_front + car.front_overhang, car.cg_to_rear + car.rear_overhang
        return cls(ahead, behind, car.body_width)


def lanes(width: float) -> tuple[Lane, Lane, Lane]:
    """The three lanes for a car of this width."""
    half = (1.1 * width + 0.25) / 2
    return (
        Lane(ENTRY_M, ENTRY_M + 12.0, -half, half),
        Lane(ENTRY_M + 25.5, ENTRY_M + 36.5, half + 1.0, half + 1.0 + width + 1.0),
        Lane(ENTRY_M + 49.0, ENTRY_M + 61.0, -half, max(1.3 * width + 0.25, 3.0) - half),
    )


def cone_places(width: float) -> list[tuple[float, float, int]]:
    """The x and y at which each cone touches its lane, and its side: 1 for the left."""
    return [
        (float(x), y, side)
        for lane in lanes(width)
        for x in np.linspace(lane.start, lane.end, CONES_PER_SIDE)
        for y, side in ((lane.left, 1), (lane.right, -1))
    ]


@lru_cache(maxsize=64)
def smoothest_line(body: Outline) -> tuple[tuple[float, float], ...]:
    """The centre of gravity's line that bends least, and keeps the body in the lanes."""
    x = np.arange(0.0, lanes(body.width)[-1].end + _RUN_OUT_M, _NODE_M)
    nodes = np.eye(len(x))  # each row picks one node's y
    bend = np.diff(nodes, 2, axis=0) / _NODE_M**2
    jerk = np.diff(nodes, 3, axis=0) / _NODE_M**3
    slope = np.array(np.gradient(nodes, _NODE_M, axis=0))
    # It enters straight along the middle, and leaves straight.
    held = np.vstack([nodes[x <= ENTRY_M - body.ahead], slope[x >= x[-1] - _RUN_OUT_M / 2]])
    cost = bend.T @ bend + _JERK_WEIGHT_M2 * jerk.T @ jerk + 1e3 * held.T @ held
    sides, low, high = _corridor(x, nodes, slope, body)
    # ADMM, whose iterations share one inverse.
    solve = np.linalg.inv(cost + _STIFFNESS * sides.T @ sides) @ sides.T * _STIFFNESS
    inside, dual = (low + high) / 2, np.zeros(len(low))
    for _ in range(_ITERATIONS):
        y = solve @ (inside - dual)
        reached = sides @ y + dual
        inside = np.clip(reached, low, high)
        dual = reached - inside
    # Rounded, so that the last bits of a machine's linear algebra do not reach the run.
    return tuple(zip(x.tolist(), (np.round(y, 5) + 0.0).tolist(), strict=True))


def _corridor(
    x: Floats, nodes: Floats, slope: Floats, body: Outline
) -> tuple[Floats, Floats, Floats]:
    """Rows that give the y of the body's axis where it is in a lane, and their limits."""
    rows, limits, reach = [], [], body.width / 2 + _MARGIN_M
    for lane in lanes(body.width):
        for k in np.flatnonzero((x + body.ahead >= lane.start) & (x - body.behind <= lane.end)):
            for along in (max(-body.behind, lane.start - x[k]), min(body.ahead, lane.end - x[k])):
                rows.append(nodes[k] + along * slope[k])
                limits.append((lane.right + reach, lane.left - reach))
    low, high = np.transpose(limits)
    return np.array(rows), low, np.maximum(high, low)
