"""The system that keeps solid cars out of obstacles, walls and other agents."""

from collections.abc import Mapping
from functools import partial
from math import hypot
from typing import Any, NamedTuple

import numpy as np

from vdsim_ros.agents.car.crashes import islands
from vdsim_ros.agents.car.crashes.proximity import MAP, OBSTACLE, Agents, Scenery, pair_of_key
from vdsim_ros.agents.car.crashes.rigid_bodies import (
    RIGID_BODY,
    inverse_mass,
    note_poses,
    note_sizes,
)
from vdsim_ros.agents.car.dynamics.group import CarGroup
from vdsim_ros.agents.car.dynamics.impacts import IMPACT
from vdsim_ros.agents.car.model import Car
from vdsim_ros.core.bodies import Floats, Indices, Table
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.scene.model import BODY_FIELDS, Agent
from vdsim_ros.scene.world.parts import as_vector
from vdsim_ros.world.contacts import ContactPoint, Contacts, Resolved
from vdsim_ros.world.geometry.shapes import ShapeSet


class RigidCar(NamedTuple):
    """A car as an impulse meets it. All is in the world's axes, and about its centre of gravity.

    `velocity` is linear and then angular. `inverse_mass` turns an impulse and its moment into the
    change of that; below L3 it is zero out of the road's plane.
    """

    centre: Floats
    velocity: Floats
    inverse_mass: Floats
    friction: float
    restitution: float


class Crashes(System):
    """Its agents are the solid cars. It changes only those that have touched something."""

    phases = (Phase.CONTROL, Phase.PHYSICS)
    tables = {"_rigids": RIGID_BODY, "_impacts": IMPACT}
    saved = ("_passing",)
    agent_fields = BODY_FIELDS
    agents: Mapping[int, Agent[Car]]
    _rigids: Table
    _impacts: Table

    def setup(self) -> None:
        # The keys of the pairs that were put inside each other, and have not yet parted.
        self._passing: Indices = np.zeros(0, np.int64)
        self._revision, self._obstacles = -1, self.engine.world.obstacles.shapes
        self._can_touch = self._has_changed = False

    def add(self, row: int, _agent: Agent) -> None:
        model = self.agents[row].model
        rigid, car = self._rigids[row], model.params
        rigid["inverse_mass"] = inverse_mass(car, is_sprung=model.is_sprung)
        rigid["friction"], rigid["restitution"] = car.body_friction, car.body_restitution

    def place(self, placements: Mapping[int, Placement]) -> None:
        if self.engine.is_starting:
            # A live run must not stall at its first step, or at its first crash.
            self._follow_world()
        elif self._can_touch:
            note_poses(self._rigids, np.array(list(placements), np.int64), self.engine.bodies)

    def restore(self, saved: Any) -> None:
        super().restore(saved)
        # The snapshot may be from before the agents were measured.
        self._revision = -1

    def step(self, phase: Phase) -> None:
        engine = self.engine
        if (
            self._revision != engine.revision
            or self._obstacles is not engine.world.obstacles.shapes
        ):
            had_poses = self._can_touch
            self._follow_world()
            if phase is Phase.PHYSICS and not had_poses and self._can_touch:
                self._note_poses()
        if not self._can_touch:
            return
        if phase is Phase.CONTROL:
            self._note_poses()
            return
        touches, passing, may_overlap = self._resolve(self._passing)
        if passing or len(self._passing):
            self._passing = np.array(passing, np.int64)
        contacts: Contacts = engine.system("contacts")
        # After a change, the search for overlaps may have a kernel to compile.
        is_needed, self._has_changed = may_overlap or bool(passing) or self._has_changed, False
        contacts.resolved = Resolved(self.agents, set(map(pair_of_key, passing)), is_needed)
        if touches:
            contacts.felt += [self._contact(key, touch) for key, touch in touches]
            self.apply_impacts()

    def rigid_car(self, row: int) -> RigidCar:
        """One of its agents as it is now, without the impulses that are yet to be applied."""
        body, rigid = self.engine.bodies[row], self._rigids[row]
        turn = np.kron(np.eye(2), body["base_rot_w"])
        return RigidCar(
            np.array([body["x"], body["y"], body["z"]]),
            turn @ (body["vx"], body["vy"], body["vz"], *body["ang_vel_b"]),
            turn @ rigid["inverse_mass"] @ turn.T,
            float(rigid["friction"]),
            float(rigid["restitution"]),
        )

    def add_impulse(self, row: int, impulse_w: Floats, travel_w: Floats) -> None:
        """Keeps an impulse and its moment about a car's centre of gravity, for `apply_impacts`.

        `travel_w` is the integral of those six over the step, which displaces the car.
        """
        inverse, impact = self.rigid_car(row).inverse_mass, self._impacts[row]
        if not impact["is_due"]:
            self._impacts[row] = 0
        change, shift = inverse @ impulse_w, inverse @ travel_w
        impact["shift_w"] += shift[:3]
        impact["turn_w"] += shift[3:]
        impact["velocity_w"] += change[:3]
        impact["spin_w"] += change[3:]
        impact["is_due"] = 1.0

    def apply_impacts(self) -> None:
        """Changes the cars' states. Call it in PHYSICS, so that sensors feel it in this step."""
        for system in self.engine.systems.values():
            if isinstance(system, CarGroup):
                system.apply_impacts(self._impacts)

    def _follow_world(self) -> None:
        """Binds the kernels to the tables as they are now, and compiles them if cars can touch."""
        engine, world = self.engine, self.engine.world
        parts, obstacles = world.agents, world.obstacles.shapes
        has_agents_changed, self._revision = self._revision != engine.revision, engine.revision
        has_scenery = len(obstacles.table) or len(world.walls.table)
        could_touch, self._obstacles, self._has_changed = self._can_touch, obstacles, True
        self._can_touch = bool(self.agents and (has_scenery or parts.can_cars_meet))
        if not self._can_touch:
            self._passing = self._passing[:0]
            return
        agents = Agents(self._rigids, engine.bodies, parts.hulls, parts.pool.table)
        statics = (_scenery(OBSTACLE, obstacles), _scenery(MAP, world.walls))
        tables = (parts.members, agents, statics, obstacles.meshes, self._impacts, self.dt)
        self._note_poses = partial(note_poses, self._rigids, parts.cars, engine.bodies)
        self._resolve = partial(islands.resolve, parts.cars, *tables)
        if has_agents_changed or not could_touch:
            note_sizes(self._rigids, parts.cars, engine.bodies, parts.hulls)
            note_poses(self._rigids, parts.cars[:0], engine.bodies)
            islands.resolve(parts.cars[:0], *tables, self._passing)
            self.apply_impacts()

    def _contact(self, key: int, touch: Floats) -> ContactPoint:
        """With the speeds from before the impact, which the body table still has."""
        pair, values = pair_of_key(key), touch.tolist()
        place, normal, impulse = (
            as_vector(values[at : at + 3])
            for at in (islands.POSITION, islands.NORMAL, islands.IMPULSE)
        )
        depth = values[islands.DEPTH]
        point = ContactPoint.between(self.engine.bodies, pair, place, normal, depth)
        return point._replace(closing_speed=values[islands.CLOSING], impulse=hypot(*impulse))


def _scenery(kind: int, shapes: ShapeSet) -> Scenery:
    stops_cars = np.ones(len(shapes.table), np.bool_)
    stops_cars[: len(shapes.obstacles)] = [obstacle.stops_cars for obstacle in shapes.obstacles]
    return Scenery(kind, *shapes.tree, shapes.surfaces, stops_cars)
