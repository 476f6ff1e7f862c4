"""All the AMRs of a scene, its belts and all cargo, as one body group on MuJoCo."""

from functools import partial
from math import cos, sin

import numpy as np

from vdsim_ros.core.bodies import Floats, Share, Table, views_of
from vdsim_ros.core.errors import RunError
from vdsim_ros.core.state import NS_PER_S, Vector
from vdsim_ros.multibody.cargo import Boxes
from vdsim_ros.multibody.model import FEET, SIDES, STEP_S, base_at_spawn, build_model
from vdsim_ros.multibody.physics import Physics
from vdsim_ros.multibody.robots import NO_CARGO, PLACES, ROBOT, drive, read_loads, read_out
from vdsim_ros.scene.agents.amr import STEP_NS, Amr
from vdsim_ros.scene.agents.drive import drive_limits
from vdsim_ros.scene.factory.keys import beside
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.world.contacts import ContactPoint
from vdsim_ros.world.geometry.shapes import NOBODY
from vdsim_ros.world.world import World

_SETTLING_STEPS = 100


class MujocoSystem:
    """`robots` has a row for each AMR, and `indices` leads there from the body table's rows."""

    def __init__(self, scene: Scene, world: World, bodies: Table) -> None:
        self._agents = {row: agent for row, agent in enumerate(scene.agents) if agent.amr}
        self.indices = {row: index for index, row in enumerate(self._agents)}
        build = partial(build_model, self._agents, scene.ground.height, scene.factory)
        self.physics = physics = Physics(build, world, bodies)
        self.boxes: Boxes | None = None
        if scene.factory:
            self.boxes = Boxes(
                scene.factory, self._agents, scene.ground.height, physics.model, physics.data
            )
            physics.on_rebuild = self.boxes.attach
        # How many of MuJoCo's steps have been searched for contacts.
        self.checked_steps = np.zeros(1, np.int64)
        self.robots: Table = np.zeros(len(self._agents), ROBOT)
        # What touched what in any of MuJoCo's steps within the last one of the scene.
        self.touches: list[ContactPoint] = []
        self._places: Table = np.zeros(len(self._agents), PLACES)
        self._world, self._bodies = world, bodies
        self._dt_ns = scene.timing.dt_ns
        self._time_ns = np.zeros(1, np.int64)
        self._foot_of_geom = np.full_like(physics.row_of_geom, NOBODY)
        for index, (row, agent) in enumerate(self._agents.items()):
            if agent.amr:
                self._configure(index, row, agent, agent.amr)
        self._start()

    @property
    def mujoco_steps(self) -> int:
        return int(self._time_ns[0]) // STEP_NS

    @property
    def height(self) -> float:
        return self._world.ground.height

    def base_pose(self, row: int) -> tuple[Floats, Floats]:
        """The position and the rotation of base_link in the world."""
        return self._bodies["base_pos_w"][row], self._bodies["base_rot_w"][row]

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
        self.physics.cars.note_poses()

    def step(self) -> int:
        """Raises RunError, naming the robot, if the physics fails; its bodies fail together."""
        before = self.mujoco_steps
        self._time_ns += self._dt_ns
        self.touches = []
        if count := self.mujoco_steps - before:
            self._drive(count * STEP_S)
            lag_ns = int(self._time_ns[0]) % STEP_NS
            self.touches = self.physics.advance(count, self._dt_ns / NS_PER_S, lag_ns / NS_PER_S)
            self.checked_steps += count
            self._read_out(count * STEP_S)
        return 0

    def tables(self) -> list[Table]:
        own = [self.robots, self._time_ns, self.checked_steps, self.physics.row_of_geom]
        return [*own, *self.physics.state, *(self.boxes.tables() if self.boxes else ())]

    def read_boxes(self) -> None:
        """Raises RunError."""
        if self.boxes and not self.boxes.read_out(self._bodies, self.physics.row_of_geom):
            raise self._failure("a box of the factory")

    def share(self, row: int) -> Share:
        if (index := self.indices.get(row)) is None:
            return Share([], [])
        model, data = self.physics.model, self.physics.data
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
        own, data = slice(self.indices[row], self.indices[row] + 1), self.physics.data
        read_out(self.robots[own], self._places[own], self._bodies, data.qpos, data.qvel, 0.0)

    def overlaps(self) -> list[ContactPoint]:
        """What the robots touch where they are now."""
        return self.physics.overlaps()

    def _configure(self, index: int, row: int, agent: Agent, amr: Amr) -> None:
        model, p, at = self.physics.model, amr.params, self._places[index]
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
            self.physics.data.joint(f"{row}/{name}").qpos = pose
            self.physics.row_of_geom[model.geom(f"{row}/{name}").id] = row
        if amr.cargo:
            joint = model.joint(f"{row}/cargo")
            at["cargo_qpos"], at["cargo_dof"] = joint.qposadr[0], joint.dofadr[0]
        robot = self.robots[index]
        robot["radius"], robot["half_track"] = p.wheel_radius, p.wheel_separation / 2
        robot["top_speed"], robot["wheel_friction"] = (
            drive_limits(amr, 1.0).top_speed,
            p.wheel_friction,
        )
        self._bodies["cg_pos_b"][row], self._bodies["wheel_radius"][row] = p.cg, p.wheel_radius

    def _start(self) -> None:
        """Notes what the spawns touch. If nothing, lets each robot sink onto its wheels."""
        self._read_out(0.0)
        self.touches = self.overlaps()
        if self.touches:
            return
        self._drive(STEP_S)
        self.physics.advance(_SETTLING_STEPS)
        self.physics.data.qvel = 0
        for robot, at, agent in zip(self.robots, self._places, self._agents.values(), strict=True):
            yaw, turn = agent.spawn.yaw, agent.spawn.yaw_rate
            cg_x, cg_y, _ = self._bodies["cg_pos_b"][at["row"]]
            speed = agent.spawn.vx + turn * cg_y
            # Without a `vy` its wheels roll, wherever its centre of gravity is.
            aside = agent.spawn.vy - turn * cg_x if agent.spawn.vy else 0.0
            for dof in {at["dof"], at["cargo_dof"]} - {NO_CARGO}:
                self.physics.data.qvel[dof : dof + 2] = beside((0.0, 0.0), yaw, speed, aside)
                self.physics.data.qvel[dof + 5] = turn
            rims = speed + turn * robot["half_track"] * np.array([-1, 1])
            self.physics.data.qvel[at["dof"] + 6 : at["dof"] + 8] = rims / robot["radius"]
            robot["ramped_linear"], robot["ramped_angular"] = speed, turn
        self._read_out(0.0)

    def _drive(self, dt: float) -> None:
        surface = self._world.surface
        arrays = (
            self.physics.data.qvel,
            self.physics.data.xfrc_applied,
            self.physics.model.geom_friction,
        )
        drive(self.robots, self._places, self._bodies, surface.table, surface.data, dt, *arrays)
        if self.boxes:
            self.boxes.drive_belts(dt)

    def _read_out(self, dt: float) -> None:
        data = self.physics.data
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
