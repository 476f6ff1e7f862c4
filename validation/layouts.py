"""Halls for AMRs: the classic conflicts, and seeded random layouts whose goals can be reached."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vdsim_ros import Simulation

Keys = dict[str, Any]
# Blueprint, the radius of its circle, and how often it is drawn.
_FLEET = (("standard", 0.541, 0.7), ("heavy", 0.815, 0.15), ("small", 0.208, 0.15))
_CELL_M = 0.1
# A goal counts as reachable if a circle this much larger than the robot's can get there.
_SPARE_M = 0.15
AWS_WAREHOUSE = (
    "samples/robots/aws-robomaker-small-warehouse-world/worlds/no_roof_small_warehouse.world"
)


def block(west: float, south: float, east: float, north: float, **keys: Any) -> Keys:
    """A box that is 2 m high."""
    pos = [(west + east) / 2, (south + north) / 2, 1.0]
    return {"shape": "box", "pos": pos, "size": [east - west, north - south, 2.0], **keys}


def hall(width: float, depth: float) -> list[Keys]:
    """Walls around the floor from (0, 0) to (width, depth)."""
    return [
        block(-0.2, -0.2, width + 0.2, 0),
        block(-0.2, depth, width + 0.2, depth + 0.2),
        block(-0.2, 0, 0, depth),
        block(width, 0, width + 0.2, depth),
    ]


def robot(
    number: int,
    spawn: Sequence[float],
    *goals: Sequence[float],
    kind: str = "standard",
    **vehicle: Any,
) -> Keys:
    """One that drives itself. `spawn` is x, y and perhaps yaw."""
    return {
        "id": number,
        "control": "internal",
        "spawn": dict(zip(("x", "y", "yaw"), spawn, strict=False)),
        "goals": [list(goal) for goal in goals],
        "vehicle": {"blueprint": f"amr.{kind}", **vehicle},
    }


def floor_scene(obstacles: list[Keys], *agents: Keys, **top: Any) -> Keys:
    """At 100 Hz."""
    return {"rate": 100, "obstacles": obstacles, "agents": list(agents), **top}


def random_layout(seed: int, count: int = 0, goals: int = 2) -> Keys:
    """Racks and posts at any angle, in a hall that grows with its robots: 3 to 8, unless told."""
    rng = np.random.default_rng(seed)
    count = count or 3 + seed % 6
    depth = max(12.0, (count * 22) ** 0.5)
    width = 1.5 * depth
    x, y = np.meshgrid(np.arange(0, width, _CELL_M), np.arange(0, depth, _CELL_M))
    room, obstacles = np.minimum.reduce([x, width - x, y, depth - y]), hall(width, depth)
    for _ in range(round(width * depth / 18)):
        cx, cy, yaw = rng.uniform((0, 0, 0), (width, depth, np.pi)).tolist()
        length, breadth = rng.uniform((1, 0.3), (5, 1.2)).tolist()
        if rng.random() < 0.25:
            shape = {"shape": "cylinder", "radius": breadth / 2, "height": 2.0}
            gap = np.hypot(x - cx, y - cy) - breadth / 2
        else:
            yaw = yaw if rng.random() < 0.4 else np.pi / 2 * (yaw > np.pi / 2)
            shape = {"shape": "box", "size": [length, breadth, 2.0], "rpy": [0.0, 0.0, yaw]}
            along = abs((x - cx) * np.cos(yaw) + (y - cy) * np.sin(yaw)) - length / 2
            across = abs((y - cy) * np.cos(yaw) - (x - cx) * np.sin(yaw)) - breadth / 2
            gap = np.hypot(np.maximum(along, 0), np.maximum(across, 0))
        obstacles.append({**shape, "pos": [cx, cy, 1.0]})
        room = np.minimum(room, gap)
    agents, unspawned = [], np.ones(room.shape, bool)
    for number in range(count):
        kind, radius, _ = _FLEET[rng.choice(3, p=[share for *_, share in _FLEET])]
        fits = room >= radius + _SPARE_M
        start = tuple(rng.choice(np.argwhere(fits & unspawned)))
        places = [start, *map(tuple, rng.choice(_flood(fits, start), goals))]
        (sx, sy), *ends = [(float(x[place]), float(y[place])) for place in places]
        unspawned &= np.hypot(x - sx, y - sy) > 2.0
        load = {"payload_kg": float(rng.choice([0, 100]))} if kind != "small" else {}
        agents.append(robot(number, (sx, sy, rng.uniform(-3, 3)), *ends, kind=kind, **load))
    return floor_scene(obstacles, *agents)


def _flood(fits: Any, start: tuple[int, ...]) -> list[tuple[int, ...]]:
    """The cells that can be reached. Those at the hall's edge never fit."""
    found, waiting = {start: None}, deque([start])
    while waiting:
        row, column = waiting.popleft()
        for cell in ((row + 1, column), (row - 1, column), (row, column + 1), (row, column - 1)):
            if fits[cell] and cell not in found:
                found[cell] = None
                waiting.append(cell)
    return list(found)


def warehouse_tour_scene(world: Path) -> dict[str, Any]:
    """One robot that visits both ends of the AWS warehouse, and comes back."""
    goals = [[0, 6.5], [-4.5, 5.5], [-3.5, -8.5], [1.5, -7.5], [1.5, 1], [0, 0]]
    robot = {"id": 0, "vehicle": {"blueprint": "amr.standard"}, "control": "internal"}
    return {"world": str(world), "sim": {"rate": 100}, "agents": [robot | {"goals": goals}]}


def run_to_goals(sim: Simulation, most_s: float) -> bool:
    """Whether no robot has a goal left within this time."""
    robots = [agent.name for agent in sim.scene.agents if agent.model.takes_goals]
    while any(sim.status(name).goals_left for name in robots):
        if sim.time >= most_s:
            return False
        sim.step(round(0.5 / sim.dt))
    return True
