"""One set of agents in their world, and the order of their step.

Its tables never change size. When agents come or go, a new stage takes over from the old.
"""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from vdsim_ros.agents.car.control.vehicle_interface import VehicleInterfaceState
from vdsim_ros.core.bodies import Table, copy_views
from vdsim_ros.core.commands import AutowareGear
from vdsim_ros.core.errors import PlacementError
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.scene.keys import Spawn
from vdsim_ros.scene.model import Scene
from vdsim_ros.sensors.ray_sensors import LazySample, RaySensors
from vdsim_ros.sim.checks import overlap_problem
from vdsim_ros.sim.deck_loads import load_of, put_load
from vdsim_ros.sim.fleet import Fleet
from vdsim_ros.sim.refitting import has_same_body, has_same_driver, inherit
from vdsim_ros.world.contacts import Contacts, log_contacts
from vdsim_ros.world.geometry.shapes import ShapeSet
from vdsim_ros.world.world import World

if TYPE_CHECKING:
    from vdsim_ros.agents.robot.system import NavigationState, Robots
    from vdsim_ros.factory.system import FactorySystem, Saved

log = logging.getLogger(__name__)

Record = tuple[dict[tuple[int, str], list[Table]], tuple[Any, ...]]


@dataclass(frozen=True)
class SavedEngine:
    """Everything that a stage's future depends on."""

    scene: Scene = field(repr=False)
    steps: int
    tables: tuple[Table, ...] = field(repr=False)
    obstacles: ShapeSet = field(repr=False)
    samples: dict[int, LazySample] = field(repr=False)
    contacts: tuple[Any, ...] = field(repr=False)
    navigation: "NavigationState | None" = field(repr=False)
    cockpits: dict[int, VehicleInterfaceState] = field(repr=False)
    works: "Saved | None" = field(repr=False)


class Engine:
    """Agents are named by their rows. It is ready after `begin`, `take_over` or `restore`."""

    def __init__(self, scene: Scene, world: World, *, apart: bool = False) -> None:
        """Cars that are `apart` are each a run of their own, and touch nothing."""
        self._apart = apart
        self.scene, self.world = scene, world
        self.steps = 0
        self.rows: dict[int | str, int] = {
            key: row for row, agent in enumerate(scene.agents) for key in (agent.id, agent.name)
        }
        self.fleet = fleet = Fleet(scene, world)
        self.bodies = fleet.bodies
        self.body_bytes = self.bodies.view(np.uint8).data
        self.touches = Contacts([agent.name for agent in scene.agents], world, self.bodies)
        self.ray_sensors = RaySensors(scene, fleet.sensors, world, self.bodies)
        self.robots: Robots | None = None
        if fleet.floor and fleet.floor.indices:
            from vdsim_ros.agents.robot import system as robots

            parts = (fleet.floor, fleet.sensors, self.ray_sensors)
            self.robots = robots.Robots(scene, self.bodies, *parts)
        self.works: FactorySystem | None = None
        if scene.factory and fleet.floor:
            from vdsim_ros.factory import system as works
            from vdsim_ros.factory.carriers import FactoryRobots

            carriers = FactoryRobots(scene, scene.factory, self.bodies, self.robots)
            self.works = works.FactorySystem(
                scene, scene.factory, world, self.bodies, fleet.floor, carriers
            )
        self.cockpits: dict[int, VehicleInterfaceState] = {}
        # Of each car that is not engaged.
        self._frozen: dict[int, list[Table]] = {}
        stunt = scene.ground.stunt
        repeat_s = stunt.repeat_s if stunt and stunt.ground == "ramp" else None
        self._repeat_steps = scene.timing.steps_to_reach(repeat_s) if repeat_s else 0

    @property
    def time(self) -> float:
        return self.steps * self.scene.timing.dt_ns / NS_PER_S

    @property
    def diverged(self) -> list[str]:
        return [self.scene.agents[row].name for row in np.flatnonzero(self.bodies["diverged"])]

    def begin(self) -> None:
        """Looks at time 0."""
        self._seat(range(len(self.bodies)))
        self._observe(0.0, rays_due=True)

    def step(self) -> None:
        fleet, dt = self.fleet, self.scene.timing.dt
        if self._repeat_steps and self.steps and self.steps % self._repeat_steps == 0:
            self.restart({k: a.spawn for k, a in enumerate(self.scene.agents) if a.internal}, ())
        held = [(views, [view.copy() for view in views]) for views in self._frozen.values()]
        fleet.maneuvers.act()
        fleet.drivers.drive(self.measured())
        if len(fleet.past):
            fleet.past[self.steps % len(fleet.past)] = self.bodies
        self.steps += 1
        if fleet.floor:
            fleet.floor.note_cars()
        for group in fleet.groups:
            if group.step():
                names = ", ".join(self.diverged)
                log.error("Diverged by %.3f s (step %d): %s", self.time, self.steps, names)
        for views, before in held:
            copy_views(views, before)
        fleet.drivers.follow_routes(self.time)
        self._observe(dt, rays_due=fleet.sensors.update(self.steps))
        fleet.metrics.update()
        if self.touches.latest:
            log_contacts(self.touches)

    def measured(self) -> Table:
        """The body table of `sensor_delay` ago."""
        past = self.fleet.past
        return past[self.steps % len(past)] if len(past) else self.bodies

    def set_cockpit(self, row: int, cockpit: VehicleInterfaceState) -> None:
        self._hold_cockpits(self.cockpits | {row: cockpit})
        if not self.scene.agents[row].internal:
            self.fleet.drivers.set_command(row, cockpit.command)

    def take_over(self, old: "Engine", survivors: Iterable[int]) -> None:
        """Goes on from another stage with the agents of these ids. Others start at their spawns.

        Raises PlacementError, and then leaves the old stage as it was.
        """
        rows = {self.rows[agent_id]: old.rows[agent_id] for agent_id in survivors}
        newcomers = [row for row in range(len(self.bodies)) if row not in rows]
        self._take_tables(old, rows, {row: self.scene.agents[row].spawn for row in newcomers})
        if self.works and old.works:
            self.works.take_over(old.works)
        self.require_room(newcomers)
        self.touches.take_over(old.touches, rows)
        self.ray_sensors.take_over(old.ray_sensors, rows)
        if self.robots:
            self.robots.take_over(old.robots, rows)
        self._hold_cockpits({new: old.cockpits[r] for new, r in rows.items() if r in old.cockpits})
        self._seat(newcomers)
        self._sample(newcomers)

    def take_over_refitted(self, old: "Engine", row: int, place: Spawn) -> None:
        """Goes on from a stage whose agents differ in this row. That one is at `place`.

        Raises PlacementError, and then leaves the old stage as it was.
        """
        agent, before = self.scene.agents[row], old.scene.agents[row]
        same_body, same_driver = has_same_body(agent, before), has_same_driver(agent, before)
        everyone = {k: k for k in range(len(self.bodies))}
        others = {k: k for k in everyone if k != row}
        self._take_tables(old, others, {row: place})
        inherit(self.fleet, old.fleet, row, agent, before)
        if self.works and old.works:
            self.works.take_over(old.works)
        if not same_body:
            put_load(self.fleet, row, agent, load_of(old.fleet, row, before) if agent.amr else {})
            self.require_room([row])
        self.touches.take_over(old.touches, everyone)
        self.ray_sensors.take_over(old.ray_sensors, others)
        if self.robots:
            self.robots.take_over(old.robots, everyone if same_body and same_driver else others)
            if old.robots and not (same_body and same_driver):
                self.robots.inherit_work(row, old.robots)
        self._hold_cockpits({k: c for k, c in old.cockpits.items() if k != row or same_driver})
        self._seat([] if same_driver else [row])
        self._sample([row])

    def restart(self, spawns: Mapping[int, Spawn], needing_room: Iterable[int]) -> None:
        """Puts agents elsewhere. Raises PlacementError, and then changes nothing."""
        alone = {row: self._alone(row, spawn) for row, spawn in spawns.items()}
        views = [view for row in spawns for group in self.fleet.share(row) for view in group]
        loads = {row: load_of(self.fleet, row, self.scene.agents[row]) for row in spawns}
        views += self.works.floor.tables() if self.works else ()
        before = [view.copy() for view in views]
        for row in spawns:
            self.fleet.restart(row, alone[row])
            put_load(self.fleet, row, self.scene.agents[row], loads[row])
        try:
            self.require_room(needing_room)
        except PlacementError:
            copy_views(views, before)
            raise
        self._sample(spawns)
        if self.robots:
            self.robots.restart(spawns)

    def set_steps(self, steps: int) -> None:
        """Sets the clock, and nothing else. Every sensor takes a sample at the new time."""
        before_s = self.time
        self.fleet.renumber_steps(self.steps, steps, self.scene.timing.dt_ns)
        self.steps = steps
        self.touches.shift_time(self.time - before_s)
        if self.robots:
            self.robots.navigation.clock_lead_s += self.time - before_s
        self._sample(range(len(self.bodies)))
        if self.works:
            self.works.capture(list(self.works.inspection.periods), steps, self.time)

    def record(self) -> Record:
        """A copy of what the run will be judged by."""
        totals = {
            (agent.id, agent.name): [view.copy() for view in self.fleet.totals(row)]
            for row, agent in enumerate(self.scene.agents)
        }
        return totals, self.touches.saved()

    def resume_record(self, record: Record) -> None:
        totals, contacts = record
        for row, agent in enumerate(self.scene.agents):
            if own := totals.get((agent.id, agent.name)):
                copy_views(self.fleet.totals(row), own)
        self.touches.resume(contacts)

    def saved(self) -> SavedEngine:
        return SavedEngine(
            self.scene,
            self.steps,
            tuple(table.copy() for table in self.fleet.tables()),
            self.world.obstacles.shapes,
            dict(self.ray_sensors.samples),
            self.touches.saved(),
            self.robots.saved() if self.robots else None,
            self.cockpits,
            self.works.saved() if self.works else None,
        )

    def restore(self, saved: SavedEngine) -> None:
        """From a stage of the same agents."""
        self.steps = saved.steps
        copy_views(self.fleet.tables(), saved.tables)
        self.world.obstacles.restore(saved.obstacles)
        self.ray_sensors.samples = dict(saved.samples)
        self.touches.restore(saved.contacts)
        if self.robots and saved.navigation:
            self.robots.restore(saved.navigation)
        if self.works and saved.works:
            self.works.restore(saved.works)
        self._hold_cockpits(saved.cockpits)

    def _observe(self, since_last: float, *, rays_due: bool) -> None:
        time, robots = self.time, self.robots
        of_arms = self.works.move(since_last) if self.works else ()
        if not self._apart:
            self.touches.update(time, since_last, robots.floor.touches if robots else (), of_arms)
        if rays_due:
            self.ray_sensors.capture(self.steps)
            if robots:
                robots.look(self.steps)
        if self.works:
            self.works.decide(self.steps, time, self.touches.latest)
        if robots:
            robots.decide(self.steps, time)
        self.fleet.expectations.update(time)

    def _take_tables(self, old: "Engine", rows: dict[int, int], places: dict[int, Spawn]) -> None:
        """`rows` has where agents were in the old tables, and `places` where the others start."""
        self.fleet.renumber_steps(0, old.steps, self.scene.timing.dt_ns)
        self.steps = old.steps
        for row, old_row in rows.items():
            self.fleet.take_over(row, old.fleet, old_row)
        for row, place in places.items():
            copy_views(self.fleet.share(row).motion, self._alone(row, place).share(0).motion)

    def _alone(self, row: int, spawn: Spawn) -> Fleet:
        return Fleet.of_one(self.scene.agents[row], spawn, self.scene, self.world)

    def require_room(self, rows: Iterable[int]) -> None:
        """An AMR would be hurled out of whatever it overlaps."""
        names = {self.scene.agents[row].name for row in rows}
        for touch in self.fleet.floor.overlaps() if self.fleet.floor and names else ():
            contact = self.touches.described(self.time, touch)
            if contact.agent in names or (contact.kind == "agent" and contact.other in names):
                raise PlacementError(
                    f"{contact.agent} would be {overlap_problem(contact, self.scene)}"
                )

    def _sample(self, rows: Iterable[int]) -> None:
        if listed := list(rows):
            self.ray_sensors.capture(self.steps, self.fleet.sensors.sample_now(listed, self.steps))

    def _seat(self, rows: Iterable[int]) -> None:
        for row in rows:
            if initial := getattr((agent := self.scene.agents[row]).ros, "initial_gear", None):
                gear = AutowareGear.DRIVE if agent.internal else AutowareGear[initial]
                self.set_cockpit(row, VehicleInterfaceState(gear=gear))

    def _hold_cockpits(self, cockpits: dict[int, VehicleInterfaceState]) -> None:
        self.cockpits = cockpits
        self._frozen = {
            row: self._frozen.get(row) or self.fleet.physique(row).motion
            for row, cockpit in cockpits.items()
            if not cockpit.engaged
        }
