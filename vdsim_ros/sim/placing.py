"""Where agents stand, as spawns, and the system that puts them back at their own."""

from dataclasses import replace
from math import atan2, cos, sin

import numpy as np

from vdsim_ros.core.bodies import Bodies
from vdsim_ros.core.state import Vector
from vdsim_ros.core.system import Phase, System
from vdsim_ros.formats.schema import read_schema
from vdsim_ros.formats.source_value import Report, source_value_of
from vdsim_ros.scene.keys import Spawn
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.sim.engine import Engine
from vdsim_ros.world.ground.storeys import Level, levels_at
from vdsim_ros.world.world import World

_ROUNDS = 4
_NEAR_ENOUGH_M, _NEAR_STOREY_M = 1e-6, 1.0


class StuntRepeat(System):
    """Sends the internal agents over a ramp again and again."""

    phases = (Phase.CONTROL,)

    def step(self, _phase: Phase) -> None:
        engine, scene = self.engine, self.engine.scene
        if engine.steps and engine.steps % scene.timing.steps_to_reach(scene.repeat_s) == 0:
            engine.move({row: agent.spawn for row, agent in self.agents.items() if agent.internal})


def standing_at_spawns(scene: Scene) -> tuple[World, Bodies]:
    """The world and the body table at time 0, whatever overlaps."""
    engine = Engine()
    engine.start(scene, World(scene, scene.obstacles))
    return engine.world, engine.bodies


def present_spawn(engine: Engine, row: int, rise: float = 0.0) -> Spawn:
    """The place and the speeds that an agent has now. They are finite even if it has diverged.

    `rise` is that of the ground, with all its storeys.
    """
    body = engine.bodies[row]
    rot, cg, spin = body["base_rot_w"], body["cg_pos_b"], body["ang_vel_b"]
    x, y, _ = (body["base_pos_w"] + rot @ cg).tolist()
    vx, vy, _ = (body["base_vel_b"] + np.cross(spin, cg)).tolist()
    yaw = atan2(rot[1, 0], rot[0, 0])
    z = float(body["base_pos_w"][2]) + rise
    return Spawn.model_construct(x=x, y=y, z=z, yaw=yaw, vx=vx, vy=vy, yaw_rate=float(spin[2]))


def spawn_in_place_of(engine: Engine, row: int, agent: Agent) -> Spawn:
    """The spawn that gives another agent the base_link and the speeds of the one in this row.

    No car can start on a loop's wall, or where one has diverged; there it is the agent's own.
    """
    body = engine.bodies[row]
    if engine.scene.ground.shape == "loop" or body["diverged"]:
        return agent.spawn
    now, (x, y, _), (vx, vy, _) = present_spawn(engine, row), body["base_pos_w"], body["base_vel_b"]
    pose, twist = (float(x), float(y), now.yaw), (float(vx), float(vy), now.yaw_rate)
    return spawn_of_base(engine, agent, pose, twist, now.z)


def checked_spawn(**keys: float) -> Spawn:
    """Raises SceneError."""
    return read_schema(Spawn, source_value_of(keys), Report(strict=True))


def spawn_of_base(
    engine: Engine, agent: Agent, pose: Vector, twist_b: Vector = (0.0, 0.0, 0.0), z: float = 0.0
) -> Spawn:
    """The spawn that puts base_link at this x, y and yaw, with this vx, vy and yaw rate.

    `z` chooses the storey. Raises SceneError.
    """
    (x, y, yaw), (vx, vy, yaw_rate) = pose, twist_b
    checked_spawn(x=x, y=y, yaw=yaw, vx=vx, vy=vy, yaw_rate=yaw_rate)
    ahead, left, _ = agent.model.cg
    has_solids = len(_levels(engine, pose)) > 1
    spawn = Spawn.model_construct(
        x=x + cos(yaw) * ahead - sin(yaw) * left,
        y=y + sin(yaw) * ahead + cos(yaw) * left,
        z=z if has_solids else 0.0,
        yaw=yaw,
        vx=vx - yaw_rate * left,
        vy=vy + yaw_rate * ahead,
        yaw_rate=yaw_rate,
    )
    # On a slope the agent leans, and its centre of gravity with it.
    for _ in range(0 if engine.scene.ground.is_level and not has_solids else _ROUNDS):
        dx, dy = ((x, y) - engine.alone(agent, spawn).bodies["base_pos_w"][0, :2]).tolist()
        if abs(dx) + abs(dy) < _NEAR_ENOUGH_M:
            break
        spawn = spawn.model_copy(update={"x": spawn.x + dx, "y": spawn.y + dy})
    return spawn


def ground_height(engine: Engine, pose: Vector, z: float | None) -> float | None:
    """The height that gives a plane this `z` under a pose. None for a ground of any other shape.

    Where a fixed solid lies under that point, `z` chooses a storey and moves nothing.
    """
    ground = engine.scene.ground
    if z is None or ground.terrain or ground.stunt:
        return None
    if any(level.row >= 0 and level.height < z + _NEAR_STOREY_M for level in _levels(engine, pose)):
        return None
    return float(z - (engine.world.surface.heights(np.array([pose[:2]]))[0] - ground.height))


def _levels(engine: Engine, pose: Vector) -> list[Level]:
    return levels_at(engine.world.surface, engine.world.solid_ground.solids, *pose[:2])


def raised(obstacle: Obstacle, rise: float) -> Obstacle:
    """The obstacle on a ground that is this much higher."""
    x, y, z = obstacle.pos
    return replace(obstacle, pos=(x, y, z + rise))
