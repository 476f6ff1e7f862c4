"""`vdsim-ros clearance`."""

import json
import logging
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

from vdsim_ros.agents.robot.model import Amr
from vdsim_ros.cli.tables import print_table
from vdsim_ros.core.errors import SceneError
from vdsim_ros.factory.clearance.picture import require_replaceable, save_picture
from vdsim_ros.factory.clearance.survey import Leg, legs_of
from vdsim_ros.scene.model import Scene
from vdsim_ros.sim.checks import check_physics
from vdsim_ros.world.ground.spawn_floor import spawn_floor
from vdsim_ros.world.world import World

log = logging.getLogger(__name__)


def report_clearance(scene: Scene, picture: Path, *, as_json: bool) -> bool:
    """Returns whether all is clear. Raises SceneError for a scene with neither AMRs nor arms."""
    arms = scene.factory.keys.arms if scene.factory else ()
    if not (arms or any(map(Amr.is_model_of, scene.agents))):
        problem = "the scene has no AMR, such as 'blueprint: amr.standard', and no arm"
        raise SceneError(problem, str(scene.file))
    require_replaceable(picture)
    for warning in (*scene.warnings, *check_physics(scene)):
        log.warning("%s", warning)
    world, sweeps = World(scene, scene.obstacles), []
    if scene.factory and arms:
        from vdsim_ros.factory.arms.survey import arms_at_home, sweeps_of
        from vdsim_ros.sim.placing import standing_at_spawns

        sweeps = sweeps_of(scene, scene.factory, *standing_at_spawns(scene))
        world = World(scene, (*scene.obstacles, *arms_at_home(scene, scene.factory)))
    if scene.ground.is_level and (first := next(filter(Amr.is_model_of, scene.agents), None)):
        # The survey is of one level floor, which may be a building's and not the ground.
        floor = replace(scene.ground, height=spawn_floor(world, first).height)
        world = world.on_ground_of(replace(scene, ground=floor))
    if legs := legs_of(scene, world):
        save_picture(legs, world, picture)
    for robot, unseen in {leg.agent.name: leg.unseen for leg in legs if leg.unseen}.items():
        log.warning("%s cannot see what lies under or over its lidar: %s", robot, ", ".join(unseen))
    is_clear = not (sweeps or any(leg.problem for leg in legs))
    if as_json:
        keys = {"picture": str(picture) if legs else None, "goals": list(map(_keys, legs))}
        print(json.dumps(keys | {"sweeps": [sweep._asdict() for sweep in sweeps]}, indent=1))
        return is_clear
    if legs:
        headers = ["AMR", "goal", "reachable", "narrowest", "margin", "between", "turning room"]
        print_table([*headers, "headroom", "stops in"], map(_row, legs))
        print(f"Lengths are in metres. The picture is {picture}")
    rows = [[s.arm, s.other, s.during, ", ".join(f"{v:.2f}" for v in s.position)] for s in sweeps]
    colliding = {name for sweep in sweeps for name in (sweep.arm, sweep.other)}
    rows += [[arm.id, "nothing", "", ""] for arm in arms if arm.id not in colliding]
    if rows:
        print_table(["arm", "sweeps through", "during", "at"], rows)
    return is_clear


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
        "unseen": list(leg.unseen),
        **{name: None if length == inf else length for name, length in lengths.items()},
    }


def _row(leg: Leg) -> list[str]:
    keys = _keys(leg)

    def metres(name: str) -> str:
        return "-" if keys[name] is None else f"{keys[name]:.2f}"

    return [
        leg.agent.name,
        f"{leg.goal[0]:.10g}, {leg.goal[1]:.10g}" if leg.agent.goals else "none",
        f"NO: {leg.problem}" if leg.problem else "yes" if leg.agent.goals else "-",
        metres("narrowest"),
        metres("margin"),
        ", ".join(keys["between"] or "-"),
        metres("turning_room"),
        f"{metres('headroom')} {leg.overhead}".strip(),
        metres("stopping_distance") + ", cargo moves" * (not leg.cargo_stays),
    ]
