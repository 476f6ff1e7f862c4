"""`vdsim-ros clearance`."""

import json
import logging
from math import inf
from pathlib import Path
from typing import Any

from vdsim_ros.cli.tables import print_table
from vdsim_ros.core.errors import SceneError
from vdsim_ros.factory.clearance import Leg, legs_of
from vdsim_ros.factory.clearance_picture import require_replaceable, save_picture
from vdsim_ros.scene.model import Scene
from vdsim_ros.sim.checks import check_physics
from vdsim_ros.world.world import World

log = logging.getLogger(__name__)


def report_clearance(scene: Scene, picture: Path, *, as_json: bool) -> None:
    """Raises SceneError for a scene without AMRs."""
    if not any(agent.amr for agent in scene.agents):
        raise SceneError("the scene has no AMR, such as 'blueprint: amr.standard'", str(scene.file))
    require_replaceable(picture)
    for warning in (*scene.warnings, *check_physics(scene)):
        log.warning("%s", warning)
    world = World(scene, scene.obstacles)
    legs = legs_of(scene, world)
    save_picture(legs, world, picture)
    if as_json:
        print(
            json.dumps({"picture": str(picture), "goals": [_keys(leg) for leg in legs]}, indent=1)
        )
        return
    headers = ["AMR", "goal", "reachable", "narrowest", "margin", "between", "turning room"]
    print_table([*headers, "headroom", "stops in"], map(_row, legs))
    print(f"Lengths are in metres. The picture is {picture}")


def _keys(leg: Leg) -> dict[str, Any]:
    lengths = {
        "narrowest": leg.passage.width if leg.passage else inf,
        "margin": leg.margin,
        "turning_room": leg.turning_room,
        "headroom": leg.headroom,
        "stopping_distance": leg.stopping_distance,
    }
    return {
        "agent": leg.agent.name,
        "goal": leg.goal if leg.agent.goals else None,
        "reachable": not leg.problem,
        "problem": leg.problem or None,
        "between": sorted(leg.passage.names) if leg.passage else None,
        "cargo_stays": leg.cargo_stays,
        "overhead": leg.overhead or None,
        **{name: None if length == inf else length for name, length in lengths.items()},
    }


def _row(leg: Leg) -> list[str]:
    keys = _keys(leg)

    def metres(name: str) -> str:
        return "-" if keys[name] is None else f"{keys[name]:.2f}"

    return [
        leg.agent.name,
        f"{leg.goal[0]:g}, {leg.goal[1]:g}" if leg.agent.goals else "none",
        f"NO: {leg.problem}" if leg.problem else "yes" if leg.agent.goals else "-",
        metres("narrowest"),
        metres("margin"),
        ", ".join(keys["between"] or "-"),
        metres("turning_room"),
        f"{metres('headroom')} {leg.overhead}".strip(),
        metres("stopping_distance") + ", cargo moves" * (not leg.cargo_stays),
    ]
