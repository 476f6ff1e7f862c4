"""What each arm would sweep through in its program or at its stations, without running them."""

from collections.abc import Iterator
from itertools import combinations
from math import ceil
from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2mat, mat2euler

from vdsim_ros.core.bodies import Bodies, Floats, Table
from vdsim_ros.core.state import Vector
from vdsim_ros.factory.arms.arm import Action, Arm, Move
from vdsim_ros.factory.arms.kinematics import pose_from
from vdsim_ros.factory.arms.shapes import hits, pieces_of
from vdsim_ros.factory.arms.transfers import Transfer
from vdsim_ros.factory.moving_shapes import SEARCH_RAD, MovingShapes, Surroundings
from vdsim_ros.factory.production import arms_of
from vdsim_ros.scene.factory.arms import HOME
from vdsim_ros.scene.factory.keys import Factory
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.world.obstacles import Obstacle, plain_obstacle
from vdsim_ros.scene.world.parts import as_vector
from vdsim_ros.world.geometry.shapes import BOX, SHAPE, ShapeSet, leaves_by_place
from vdsim_ros.world.world import World


class Sweep(NamedTuple):
    """`during` is the first move in which the arm meets `other`."""

    arm: str
    during: str
    kind: str
    other: str
    position: Vector


def arms_at_home(scene: Scene, factory: Factory) -> Iterator[Obstacle]:
    """The arms' tubes, as a robot's sensors would find them."""
    for name, arm in arms_of(scene, factory).items():
        frames_w = arm.chain.base_w @ arm.chain.frames(arm.joints)
        for number, piece in enumerate(pieces_of(arm.keys, arm.chain), 1):
            rot, origin = frames_w[piece["frame"], :3, :3], frames_w[piece["frame"], :3, 3]
            size = as_vector((2 * piece["half_size"]).tolist())
            pos = as_vector((origin + rot @ piece["pos"]).tolist())
            rpy, color = mat2euler(rot @ piece["rot"]), as_vector(piece["color"])
            yield plain_obstacle(f"{name} tube {number}", "cylinder", size, pos, rpy, color)


def sweeps_of(scene: Scene, factory: Factory, world: World, bodies: Bodies) -> list[Sweep]:
    """Agents stand where `bodies` has them, and a robot at each dock. Raises SceneError."""
    arms = arms_of(scene, factory)
    found: list[Sweep] = []
    around = _with_docked_robots(scene, factory, world, bodies)
    swept: dict[str, list[tuple[str, Table]]] = {name: [] for name in arms}
    for name, arm in arms.items():
        shapes, box = MovingShapes(factory, {name: arm}, scene.ground.height), np.zeros(1, SHAPE)
        box["kind"], box["half_size"] = BOX, np.divide(factory.largest, 2)
        for during, joints, is_laden in _poses(scene, factory, arm):
            box_w = shapes.place(arm, joints) @ pose_from((0, 0, factory.largest[2] / 2))
            box["pos"], box["rot"] = box_w[:3, 3], box_w[:3, :3]
            moving = shapes.now(box[:is_laden], dict.fromkeys(range(is_laden), name))
            swept[name].append((during, moving.table[moving.table["entity"] == 0]))
            for kind, other, hit in shapes.contacts(name, moving, around):
                found.append(Sweep(name, during, kind, other, hit.position))
    # Their moves need not keep in step, so any two places count.
    for one, other in combinations(arms, 2):
        others = _as_set([table for _, table in swept[other]])
        for during, own in swept[one]:
            found += [Sweep(one, during, "arm", other, hit.position) for hit in hits(own, others)]
    firsts: dict[tuple[str, ...], Sweep] = {}
    for sweep in found:
        firsts.setdefault((sweep.arm, sweep.kind, sweep.other), sweep)
    return list(firsts.values())


def _as_set(tables: list[Table]) -> ShapeSet:
    table = np.concatenate(tables)
    return ShapeSet(table, leaves_by_place(table["pos"]))


def _with_docked_robots(
    scene: Scene, factory: Factory, world: World, bodies: Bodies
) -> Surroundings:
    names, tables = [agent.name for agent in scene.agents], [world.agents.shapes(bodies).table]
    parts = world.agents.parts
    robots = parts[np.isin(parts["owner"], [names.index(name) for name in factory.robots])]
    for dock in factory.keys.docks:
        docked = bodies.copy()
        docked["base_pos_w"][:, :2] = dock.pos
        docked["base_rot_w"] = euler2mat(0, 0, dock.yaw)
        tables.append(world.agents.shapes(docked, robots).table)
        tables[-1]["owner"] = len(names)
        names.append(f"a robot at {dock.id}")
    return Surroundings(world, _as_set(tables), dict(enumerate(names)))


def _poses(scene: Scene, factory: Factory, arm: Arm) -> Iterator[tuple[str, Floats, bool]]:
    """Each move's name, joint angles along it, and whether a station's box is in hand."""
    joints, is_laden = arm.poses[HOME], False
    yield "at home", joints, is_laden
    for during, action in _actions(scene, factory, arm):
        if isinstance(action, str):
            is_laden = action == "grip" and not arm.keys.program
        elif action.joints is not None:
            count = ceil(np.abs(action.joints - joints).max() / (SEARCH_RAD / 2))
            for place in np.linspace(joints, action.joints, count + 1):
                yield during, place, is_laden
            joints = action.joints


def _actions(scene: Scene, factory: Factory, arm: Arm) -> Iterator[tuple[str, Action]]:
    steps = list(zip(arm.keys.program, arm.actions(arm.keys.program), strict=True))
    moves = [
        (f"step {k}, to {step.to}", action)
        for k, (step, action) in enumerate(steps, 1)
        if isinstance(action, Move) and step.to
    ]
    yield from moves + moves[:1] * arm.keys.repeat
    for station in (s for s in factory.keys.stations if s.arm == arm.name):
        transfer = Transfer(scene, factory, station, arm)
        sources, targets = transfer.sources, transfer.targets
        pairs = [(s, targets[0]) for s in sources] + [(sources[0], t) for t in targets]
        for pair in dict.fromkeys(pairs):
            for action in transfer.plan(*pair, factory.largest[2]).actions:
                yield f"from {station.source} to {station.to}", action
