"""All the AMRs of a scene, its belts, all cargo and the free obstacles, in one MuJoCo model."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import Table
from vdsim_ros.core.errors import PlacementError, RunError
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.core.tables import copy_views
from vdsim_ros.multibody.cargo import Boxes
from vdsim_ros.multibody.free_obstacles import FreeObstacles
from vdsim_ros.multibody.materials import STEP_S
from vdsim_ros.multibody.model import FEET, SIDES, build_model
from vdsim_ros.multibody.physics import Physics
from vdsim_ros.multibody.resting import resting_pose
from vdsim_ros.multibody.robots import NO_CARGO, PLACES, ROBOT, drive, read_loads, read_out
from vdsim_ros.scene.agents.amr import STEP_NS
from vdsim_ros.scene.model import BODY_FIELDS, Agent
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.world.contacts import ContactPoint
from vdsim_ros.world.geometry.obstacles import Obstacles
from vdsim_ros.world.geometry.shapes import NOBODY

if TYPE_CHECKING:
    from vdsim_ros.agents.robot.model import Amr

_SETTLING_STEPS = 100
_COMMAND = ["linear", "angular", "max_accel", "max_turn_accel"]


class MujocoSystem(System):
    """`robots` has a record for each AMR, and `indices` leads there from the body table's rows.

    The model is built anew when a robot comes or goes, but not when a car does.
    """

    phases = (Phase.CONTROL, Phase.PHYSICS)
    agent_fields = BODY_FIELDS
    agents: Mapping[int, "Agent[Amr]"]
    physics: Physics
    indices: dict[int, int]
    _revision: int  # the engine's, when it last took up the agents

    def setup(self) -> None:
        self.boxes: Boxes | None = None
        self.free = FreeObstacles(self.engine.world.obstacles)
        # How many of MuJoCo's steps have been searched for contacts.
        self.checked_steps = np.zeros(1, np.int64)
        self._build()

    @property
    def mujoco_steps(self) -> int:
        return self.engine.steps * self.engine.scene.timing.dt_ns // STEP_NS

    def set_twist(
        self, row: int, linear: float, angular: float, limits: tuple[float, float] = (0.0, 0.0)
    ) -> None:
        """`limits` ramp the two speeds."""
        robot = self.robots[self.indices[row]]
        robot["linear"], robot["angular"] = linear, angular
        robot["max_accel"], robot["max_turn_accel"] = limits

    def step(self, phase: Phase) -> None:
        """Raises RunError, naming the robot, if the physics fails; its bodies fail together."""
        self.free.follow_changes()
        if not (self.agents or self.boxes or self.free.has_any):
            return
        if phase is Phase.CONTROL:
            self._follow_agents()
            # Before the cars take their step, so that the robots meet them all along its way.
            self.physics.cars.note_poses()
            return
        dt_ns = self.engine.scene.timing.dt_ns
        now, lag_ns = divmod(time_ns := self.engine.steps * dt_ns, STEP_NS)
        if count := now - (time_ns - dt_ns) // STEP_NS:
            self._drive(count * STEP_S)
            solid_cars: Any = self.engine.systems.get("crashes")
            contacts = self.physics.advance(count, self.dt, lag_ns / NS_PER_S, solid_cars)
            self._report(contacts)
            self.checked_steps += count
            self._read_out(count * STEP_S)
            if self.free.awake:
                self._read_obstacles(count, contacts)

    def add(self, _row: int, agent: Agent) -> None:
        if agent.world:
            raise agent.error("MuJoCo's bodies all meet, so an AMR must be in the first world")

    def place(self, placements: Mapping[int, Placement]) -> None:
        """A robot settles on its wheels alone, and is copied in. It keeps the boxes on its deck."""
        if self.engine.is_starting:
            self._start()
            if self.sim:
                self._compile_kernels()
            return
        loads = {
            row: self.boxes.load_of(self._built[row], before)
            for row, (_, before) in placements.items()
            if self.boxes and before is not None and row in self._built
        }
        self._follow_agents()
        for row, (spawn, _) in placements.items():
            alone = self.engine.alone(self.agents[row], spawn)
            settled: MujocoSystem = alone.system("mujoco")
            copy_views(self._joints(row), settled._joints(0))
            self.engine.bodies[row] = alone.bodies[0]
            for name in set(ROBOT.names or ()) - {*_COMMAND}:
                self.robots[name][self.indices[row]] = settled.robots[name][0]
            if self.boxes and row in loads:
                self.boxes.put_load(self.agents[row], self.engine.bodies[row], loads[row])
        self._read_boxes()

    def remove(self, _row: int, _agent: Agent) -> None:
        self._follow_agents()
        self._read_boxes()

    def replace(self, row: int, _before: Agent, placement: Placement) -> None:
        self.place({row: placement})

    def require_room(self, rows: Collection[int]) -> None:
        """An AMR would be hurled out of whatever it overlaps."""
        self._follow_agents()
        engine = self.engine
        for point in self.physics.overlaps():
            if point.row in rows or (point.kind == "agent" and point.entity in rows):
                contact = engine.system("contacts").described(point)
                label = self.sim.agent(contact.other).label if point.kind == "agent" else None
                raise PlacementError(f"{contact.agent} would be {contact.as_overlap(label)}")

    def require_room_for(self, obstacle: Obstacle) -> None:
        self._follow_agents()
        for point in self.physics.overlaps(Obstacles([obstacle]).shapes):
            if point.kind == "obstacle":
                raise PlacementError(f"it would overlap {self.agents[point.row].name}")

    def save(self) -> Any:
        return [table.copy() for table in self._state()], self.free.save(), self.physics.car_bodies

    def restore(self, saved: Any) -> None:
        self._follow_agents()
        tables, obstacles, self.physics.car_bodies = saved
        copy_views(self._state(), tables)
        self.free.restore(obstacles)
        if self.boxes:
            self.boxes.fit_model()

    def fingerprint(self) -> bytes:
        return self.free.fingerprint()

    def _state(self) -> list[NDArray[Any]]:
        own = [self.robots, self.checked_steps, self.physics.row_of_geom]
        return [*own, *self.physics.state, *(self.boxes.tables() if self.boxes else ())]

    def _follow_agents(self) -> None:
        """Takes up the cars that there are now, and builds a new model for other robots."""
        engine, old, old_robots = self.engine, self._built, self.robots
        if self._revision == engine.revision:
            return
        self._revision = engine.revision
        is_on_same_floor = self._height == engine.scene.ground.height
        if is_on_same_floor and _bodies_of(old) == _bodies_of(self.agents):
            self.physics.follow(engine.world, engine.bodies)
            return
        stays = [row for row in old if row in self.agents]
        joints = {row: [view.copy() for view in self._joints(row)] for row in stays}
        records = {row: old_robots[self.indices[row]] for row in stays}
        self._build()
        for row in stays:
            if old[row].model == self.agents[row].model:
                copy_views(self._joints(row), joints[row])
                self.robots[self.indices[row]] = records[row]
            else:
                self.robots[_COMMAND][self.indices[row]] = records[row][_COMMAND]

    def _build(self) -> None:
        engine, scene, robots = self.engine, self.engine.scene, dict(self.agents)
        self._built, self._height, self._revision = robots, scene.ground.height, engine.revision
        self.indices = {row: index for index, row in enumerate(robots)}
        build = partial(build_model, robots, scene.ground, scene.factory)
        self.physics = physics = Physics(build, engine.world, engine.bodies, self.free)
        if scene.factory:
            mujoco = (physics.model, physics.data)
            self.boxes = self.boxes or Boxes(scene.factory, self._height, *mujoco)
            self.boxes.follow(robots, *mujoco)
            physics.on_rebuild = self.boxes.attach
        self.robots: Table = np.zeros(len(robots), ROBOT)
        self._places: Table = np.zeros(len(robots), PLACES)
        self._foot_of_geom = np.full_like(physics.row_of_geom, NOBODY)
        for index, (row, agent) in enumerate(robots.items()):
            self._configure(index, row, agent.model)

    def _joints(self, row: int) -> list[NDArray[Any]]:
        """Views of all that MuJoCo's data has of one robot."""
        model, data = self.physics.model, self.physics.data
        joints = ["body", *SIDES, *(f"{side}_servo" for side in SIDES)]
        joints += ["cargo"] * bool(self._places["cargo_dof"][self.indices[row]] != NO_CARGO)
        own = [data.joint(model.joint(f"{row}/{name}").id) for name in joints]
        return [view for joint in own for view in (joint.qpos, joint.qvel, joint.qacc_warmstart)]

    def _configure(self, index: int, row: int, amr: "Amr") -> None:
        model, p, at = self.physics.model, amr.params, self._places[index]
        joint = model.joint(f"{row}/body")
        at["row"], at["body"] = row, joint.bodyid[0]
        at["qpos"], at["dof"] = joint.qposadr[0], joint.dofadr[0]
        at["servo_dof"] = model.joint(f"{row}/left_servo").dofadr[0]
        at["feet"] = [model.geom(f"{row}/{foot}").id for foot in FEET]
        at["cargo_qpos"] = at["cargo_dof"] = NO_CARGO
        self._foot_of_geom[at["feet"]] = 4 * index + np.arange(4)
        self.physics.row_of_geom[model.geom(f"{row}/body").id] = row
        if amr.cargo:
            joint = model.joint(f"{row}/cargo")
            at["cargo_qpos"], at["cargo_dof"] = joint.qposadr[0], joint.dofadr[0]
            self.physics.row_of_geom[model.geom(f"{row}/cargo").id] = row
        robot = self.robots[index]
        robot["radius"], robot["half_track"] = p.wheel_radius, p.wheel_separation / 2
        robot["top_speed"] = amr.drive.top_speed
        robot["wheel_friction"] = p.wheel_friction

    def _start(self) -> None:
        """Reports what the spawns touch. If nothing, lets each robot sink onto its wheels."""
        self.physics.follow(self.engine.world, self.engine.bodies)
        rotations = {}
        for row, agent in self.agents.items():
            amr, body = agent.model, self.engine.bodies[row]
            body["cg_pos_b"], body["wheel_radius"] = amr.params.cg, amr.params.wheel_radius
            heights = {"body": 0.0} | ({"cargo": amr.cargo_box.centre[2]} if amr.cargo_box else {})
            pos, rotations[row], quat = resting_pose(self.engine.world, agent)
            for name, height in heights.items():
                place = pos + height * rotations[row][:, 2]
                self.physics.data.joint(f"{row}/{name}").qpos = (*place, *quat)
        self._read_out(0.0)
        if overlaps := self.physics.overlaps():
            self._report(overlaps)
            return
        self._drive(STEP_S)
        self.physics.advance(_SETTLING_STEPS)
        self.physics.data.qvel = 0
        for robot, at, agent in zip(self.robots, self._places, self.agents.values(), strict=True):
            rot, turn = rotations[at["row"]], agent.spawn.yaw_rate
            cg_x, cg_y, _ = self.engine.bodies["cg_pos_b"][at["row"]]
            speed = agent.spawn.vx + turn * cg_y
            # Without a `vy` its wheels roll, wherever its centre of gravity is.
            aside = agent.spawn.vy - turn * cg_x if agent.spawn.vy else 0.0
            velocity = 0.0 + speed * rot[:, 0] + aside * rot[:, 1]  # without a negative zero
            for dof in {at["dof"], at["cargo_dof"]} - {NO_CARGO}:
                self.physics.data.qvel[dof : dof + 3] = velocity
                self.physics.data.qvel[dof + 5] = turn
            rims = speed + turn * robot["half_track"] * np.array([-1, 1])
            self.physics.data.qvel[at["dof"] + 6 : at["dof"] + 8] = rims / robot["radius"]
            robot["ramped_linear"], robot["ramped_angular"] = speed, turn
        self._read_out(0.0)

    def _compile_kernels(self) -> None:
        """A live run must not stall at its first step, or when something first touches a mesh."""
        obstacles = self.engine.world.obstacles
        self.physics.compile_mesh_contacts()
        if (shapes := obstacles.shapes).has_free:
            saved = self.save()
            self.free.follow_changes()
            self.physics.advance(1)
            self.free.read_out()
            obstacles.restore(shapes)
            self.restore(saved)

    def _drive(self, dt: float) -> None:
        if not (self.agents or self.boxes):
            return
        surface, bodies, data = self.engine.world.surface, self.engine.bodies, self.physics.data
        arrays = (data.qvel, data.xfrc_applied, self.physics.model.geom_friction)
        drive(self.robots, self._places, bodies, surface.table, surface.data, dt, *arrays)
        if self.boxes:
            self.boxes.drive_belts(dt)

    def _report(self, points: list[ContactPoint]) -> None:
        if points and "contacts" in self.engine.systems:
            self.engine.system("contacts").felt += points

    def _read_out(self, dt: float) -> None:
        if not (self.agents or self.boxes):
            return
        bodies, data = self.engine.bodies, self.physics.data
        if (index := read_out(self.robots, self._places, bodies, data.qpos, data.qvel, dt)) >= 0:
            raise self._failure(f"{self.agents[self._places['row'][index]].label} or its cargo")
        self._read_boxes()
        if data.nefc and data.ncon:
            contact = data.contact
            forces = (contact.geom, contact.frame, contact.efc_address, data.efc_force)
            read_loads(self._places, bodies, self._foot_of_geom, *forces)

    def _read_boxes(self) -> None:
        if self.boxes and not self.boxes.read_out(self.engine.bodies, self.physics.row_of_geom):
            raise self._failure("a box of the factory")

    def _read_obstacles(self, steps: int, contacts: list[ContactPoint]) -> None:
        if name := self.free.read_out():
            raise self._failure(f"the obstacle '{name}'")
        if self.free.is_review_due(steps):
            self.free.review(self.physics.disturbed_rows(contacts))

    def _failure(self, body: str) -> RunError:
        return RunError(
            f"MuJoCo failed by {self.mujoco_steps * STEP_S:g} s: {body} has run away, "
            "as a body does that is crushed or struck too hard"
        )


def _bodies_of(robots: Mapping[int, Agent]) -> list[tuple[int, str, object]]:
    """All that a model knows of its robots."""
    return [(row, agent.name, agent.model) for row, agent in robots.items()]
