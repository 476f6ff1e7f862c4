"""All the AMRs of a scene, its belts and all cargo, as one body group on MuJoCo."""

import logging
from math import cos, sin
from typing import Any

import mujoco
import numpy as np

from vdsim_ros.core.bodies import Floats, Share, Table, views_of
from vdsim_ros.core.errors import RunError
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.state import Vector
from vdsim_ros.core.vectors import vector
from vdsim_ros.factory.cargo import Boxes
from vdsim_ros.factory.model import FEET, SIDES, STEP_S, base_at_spawn, build_model
from vdsim_ros.factory.robots import NO_CARGO, PLACES, ROBOT, drive, read_loads, read_out
from vdsim_ros.factory.stand_ins import StandIns
from vdsim_ros.scene.amr import STEP_NS, Amr
from vdsim_ros.scene.drive import drive_limits
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.world.contacts import Touch
from vdsim_ros.world.rays import Counts
from vdsim_ros.world.shapes import BOX, Indices, ShapeSet
from vdsim_ros.world.world import World

log = logging.getLogger(__name__)

# Those of the sets that are lent to MuJoCo.
_KINDS = ("obstacle", "map", "agent")
_NOBODYS = -1
_SETTLING_STEPS = 100
_MOST_TOUCHES = 256


class Floor:
    """`robots` has a row for each AMR, and `indices` leads there from the body table's rows."""

    def __init__(self, scene: Scene, world: World, bodies: Table) -> None:
        # MuJoCo would otherwise write its warnings to a file in the working directory.
        mujoco.set_mju_user_warning(lambda text: log.warning("MuJoCo: %s", text))
        self._agents = {row: agent for row, agent in enumerate(scene.agents) if agent.amr}
        self.indices = {row: index for index, row in enumerate(self._agents)}
        self.model = build_model(self._agents, scene.ground.height, scene.factory)
        self.data = mujoco.MjData(self.model)
        self.boxes: Boxes | None = None
        if scene.factory:
            self.boxes = Boxes(
                scene.factory, self._agents, scene.ground.height, self.model, self.data
            )
        # How many of MuJoCo's steps have been searched for contacts.
        self.checked_steps = np.zeros(1, np.int64)
        self.robots: Table = np.zeros(len(self._agents), ROBOT)
        # What touched what in any of MuJoCo's steps within the last one of the scene.
        self.touches: list[Touch] = []
        self._places: Table = np.zeros(len(self._agents), PLACES)
        self._world, self._bodies = world, bodies
        self._dt_ns = scene.timing.dt_ns
        self._time_ns = np.zeros(1, np.int64)
        self._foot_of_geom = np.full(self.model.ngeom, _NOBODYS, np.int32)
        self._row_of_geom = np.full(self.model.ngeom, _NOBODYS, np.int32)
        for index, (row, agent) in enumerate(self._agents.items()):
            if agent.amr:
                self._configure(index, row, agent, agent.amr)
        parts = world.agents.parts
        is_robots = np.isin(parts["owner"], list(self._agents))
        self._car_parts = parts[~is_robots]
        self._stand_ins = StandIns(self.model, self.data, parts[is_robots & (parts["kind"] == BOX)])
        self._touching = (np.empty((_MOST_TOUCHES, 2), np.int64), np.empty((_MOST_TOUCHES, 3)))
        self._start()

    @property
    def mujoco_steps(self) -> int:
        return int(self._time_ns[0]) // STEP_NS

    def set_twist(
        self, row: int, linear: float, angular: float, limits: tuple[float, float] = (0.0, 0.0)
    ) -> None:
        """`limits` ramp the two speeds."""
        robot = self.robots[self.indices[row]]
        robot["linear"], robot["angular"] = linear, angular
        robot["max_accel"], robot["max_turn_accel"] = limits

    def push(self, row: int, force_w: Vector, seconds: float) -> None:
        robot = self.robots[self.indices[row]]
        robot["push_w"], robot["push_left_s"] = force_w, seconds

    def note_cars(self) -> None:
        """Before the cars take their step, so that the robots meet them all along its way."""
        self._cars_before = self._bodies["base_pos_w"].copy()

    def step(self) -> int:
        """Raises RunError, naming the robot, if the physics fails; its bodies fail together."""
        before = self.mujoco_steps
        self._time_ns += self._dt_ns
        self.touches = []
        if count := self.mujoco_steps - before:
            sets = self._lend(count * STEP_S)
            self._drive(count * STEP_S)
            found = 0
            for _ in range(count):
                mujoco.mj_step(self.model, self.data)
                found = self._note_touches(found)
            self.checked_steps += count
            self.touches = self._named_touches(found, sets)
            self._read_out(count * STEP_S)
        return 0

    def tables(self) -> list[Table]:
        data = self.data
        own = [self.robots, self._time_ns, self.checked_steps, self._row_of_geom]
        return [
            *own,
            data.qpos,
            data.qvel,
            data.qacc_warmstart,
            *(self.boxes.tables() if self.boxes else ()),
        ]

    def read_boxes(self) -> None:
        """Raises RunError."""
        if self.boxes and not self.boxes.read_out(self._bodies, self._row_of_geom):
            raise self._failure("a box of the factory")

    def share(self, row: int) -> Share:
        if (index := self.indices.get(row)) is None:
            return Share([], [])
        model, data = self.model, self.data
        joints = ["body", *SIDES, *(f"{side}_servo" for side in SIDES)]
        joints += ["cargo"] * bool(self._places["cargo_dof"][index] != NO_CARGO)
        own = [data.joint(model.joint(f"{row}/{name}").id) for name in joints]
        views = [view for joint in own for view in (joint.qpos, joint.qvel, joint.qacc_warmstart)]
        motion = ("push_w", "push_left_s", "ramped_linear", "ramped_angular", "cg_vel_w")
        return Share(
            views + views_of(self.robots, index, *motion), views_of(self.robots, index, but=motion)
        )

    def set_time(self, time_ns: int) -> None:
        self._time_ns[0] = time_ns

    def place_odom_frame(self, row: int) -> None:
        """After the robot has been put elsewhere."""
        own, data = slice(self.indices[row], self.indices[row] + 1), self.data
        read_out(self.robots[own], self._places[own], self._bodies, data.qpos, data.qvel, 0.0)

    def overlaps(self) -> list[Touch]:
        """What the robots touch where they are now."""
        sets = self._lend(0.0)
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_collision(self.model, self.data)
        return self._named_touches(self._note_touches(0), sets)

    def _configure(self, index: int, row: int, agent: Agent, amr: Amr) -> None:
        model, p, at = self.model, amr.params, self._places[index]
        joint = model.joint(f"{row}/body")
        at["row"], at["body"] = row, joint.bodyid[0]
        at["qpos"], at["dof"] = joint.qposadr[0], joint.dofadr[0]
        at["servo_dof"] = model.joint(f"{row}/left_servo").dofadr[0]
        at["feet"] = [model.geom(f"{row}/{foot}").id for foot in FEET]
        at["cargo_qpos"] = at["cargo_dof"] = NO_CARGO
        self._foot_of_geom[at["feet"]] = 4 * index + np.arange(4)
        yaw = agent.spawn.yaw
        for name, height in [
            ("body", 0.0),
            *([("cargo", amr.cargo_centre[2])] if amr.cargo else []),
        ]:
            pose = (
                *base_at_spawn(agent, p),
                self._world.ground.height + height,
                cos(yaw / 2),
                0,
                0,
                sin(yaw / 2),
            )
            self.data.joint(f"{row}/{name}").qpos = pose
            self._row_of_geom[model.geom(f"{row}/{name}").id] = row
        if amr.cargo:
            joint = model.joint(f"{row}/cargo")
            at["cargo_qpos"], at["cargo_dof"] = joint.qposadr[0], joint.dofadr[0]
        robot = self.robots[index]
        robot["radius"], robot["half_track"] = p.wheel_radius, p.wheel_separation / 2
        robot["top_speed"], robot["wheel_friction"] = (
            drive_limits(amr, 1.0).top_speed,
            p.wheel_friction,
        )
        robot["odom_pos_o"][:2], robot["odom_yaw"] = base_at_spawn(agent, p), yaw
        self._bodies["cg_pos_b"][row], self._bodies["wheel_radius"][row] = p.cg, p.wheel_radius

    def _start(self) -> None:
        """Notes what the spawns touch. If nothing, lets each robot sink onto its wheels."""
        self._read_out(0.0)
        self.touches = self.overlaps()
        if self.touches:
            return
        self._drive(STEP_S)
        mujoco.mj_step(self.model, self.data, _SETTLING_STEPS)
        self.data.qvel = 0
        for robot, at, agent in zip(self.robots, self._places, self._agents.values(), strict=True):
            yaw, turn = agent.spawn.yaw, agent.spawn.yaw_rate
            speed = agent.spawn.vx + turn * self._bodies["cg_pos_b"][at["row"], 1]
            for dof in {at["dof"], at["cargo_dof"]} - {NO_CARGO}:
                self.data.qvel[dof : dof + 2] = speed * cos(yaw), speed * sin(yaw)
                self.data.qvel[dof + 5] = turn
            rims = speed + turn * robot["half_track"] * np.array([-1, 1])
            self.data.qvel[at["dof"] + 6 : at["dof"] + 8] = rims / robot["radius"]
            robot["ramped_linear"], robot["ramped_angular"] = speed, turn
        self._read_out(0.0)

    def _lend(self, dt: float) -> list[ShapeSet | None]:
        cars = (
            self._world.agents.shapes(self._bodies, self._car_parts)
            if len(self._car_parts)
            else None
        )
        sets = [self._world.obstacles.shapes, self._world.walls, cars]
        loose = (self.boxes.shapes, self.boxes.table["speed"]) if self.boxes else None
        self._stand_ins.lend(sets, self._bodies, loose, dt)
        return sets

    def _drive(self, dt: float) -> None:
        surface = self._world.surface
        arrays = (self.data.qvel, self.data.xfrc_applied, self.model.geom_friction)
        drive(self.robots, self._places, self._bodies, surface.table, surface.data, dt, *arrays)
        if self.boxes:
            self.boxes.drive_belts(dt)

    def _note_touches(self, found: int) -> int:
        if not self.data.ncon:
            return found
        contact = self.data.contact
        return _touches(contact.geom, contact.pos, self._row_of_geom, *self._touching, found)

    def _named_touches(self, found: int, sets: list[ShapeSet | None]) -> list[Touch]:
        """Before the read-out, while the body table still has the speeds of the approach."""
        (geoms, points), touches = self._touching, []
        for (own, other), (x, y, z) in zip(
            geoms[:found].tolist(), points[:found].tolist(), strict=True
        ):
            kind, entity = "agent", int(self._row_of_geom[other])
            if entity == _NOBODYS and other > self.model.nmocap:
                kind = "cargo"
            elif entity == _NOBODYS:
                number, index = self._stand_ins.sources[other - 1]
                shapes: Any = sets[number]
                kind, entity = _KINDS[number], int(shapes.table["entity"][index])
            row = int(self._row_of_geom[own])
            touches.append(Touch.between(self._bodies, kind, row, entity, (x, y, z)))
        return touches

    def _read_out(self, dt: float) -> None:
        data = self.data
        if (
            index := read_out(self.robots, self._places, self._bodies, data.qpos, data.qvel, dt)
        ) >= 0:
            agent = self._agents[self._places["row"][index]]
            raise self._failure(f"{agent.label} or its cargo")
        self.read_boxes()
        if data.nefc and data.ncon:
            contact = data.contact
            forces = (contact.geom, contact.frame, contact.efc_address, data.efc_force)
            read_loads(self._places, self._bodies, self._foot_of_geom, *forces)

    def _failure(self, body: str) -> RunError:
        return RunError(
            f"MuJoCo failed by {self.mujoco_steps * STEP_S:g} s: {body} has run away, "
            "as a body does that is crushed or struck too hard"
        )


@kernel
def _touches(
    geoms: Counts, places: Floats, row_of_geom: Counts, pairs: Indices, points: Floats, found: int
) -> int:
    """Adds each new pair of geoms, a robot's first. The floor and its own cargo do not count."""
    for contact in range(len(geoms)):
        other, own = (
            min(geoms[contact, 0], geoms[contact, 1]),
            max(geoms[contact, 0], geoms[contact, 1]),
        )
        if row_of_geom[own] == _NOBODYS:
            own, other = other, own
        is_new = (
            min(own, other) > 0 and row_of_geom[own] != row_of_geom[other] and found < len(pairs)
        )
        for k in range(found if is_new else 0):
            is_new &= pairs[k, 0] != own or pairs[k, 1] != other
        if is_new:
            pairs[found, 0], pairs[found, 1] = own, other
            points[found, 0], points[found, 1], points[found, 2] = vector(places[contact])
            found += 1
    return found
