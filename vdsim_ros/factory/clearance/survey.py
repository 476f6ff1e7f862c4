"""Whether each AMR fits its layout. Unlike the robots, this knows the whole of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, inf

import numpy as np

from vdsim_ros.agents.robot.drives.differential import DriveLimits
from vdsim_ros.agents.robot.model import Amr
from vdsim_ros.agents.robot.navigation.driving import LEAST_ROOM_M, braking_distance, grid_for
from vdsim_ros.agents.robot.navigation.grid import Grid, Place
from vdsim_ros.agents.robot.navigation.mapping import MAPPING_RANGE_M
from vdsim_ros.agents.robot.navigation.planning import plan
from vdsim_ros.core.bodies import Floats
from vdsim_ros.factory.clearance.dry_run import DryRun
from vdsim_ros.factory.clearance.floor_plan import FloorPlan, Outline, Passage, outlines_between
from vdsim_ros.scene.agents.amr import Goal
from vdsim_ros.scene.factory.keys import ROBOTS, Factory
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.sensors.sensor_type import RayPattern, SensorType
from vdsim_ros.world.world import World

# What has more room than this under it is overhead, even where it is too low.
_OVERHEAD_M = 0.1
_AROUND_M = 3.0
# With less margin, a robot's own map may be too coarse to show it the way.
_SURE_MARGIN_M = 0.25
# A level lidar of at least so many beams and metres misses nothing at its height.
_SURE_BEAMS, _SURE_RANGE_M = 180, 3.0

# A start and a goal.
_Trip = tuple[Place, Place]


@dataclass(frozen=True)
class Leg:
    """One robot's way to one goal, or for a robot without goals, its spawn. Lengths are metres.

    If the goal cannot be reached, `problem` says why, and `route` is the best that there is.
    `unseen` names all that the robot could run into and that lies over or under its lidars.
    """

    agent: Agent
    goal: Place
    problem: str
    route: Floats | None
    passage: Passage | None
    diameter: float
    turning_room: float  # at the goal, beyond its circle
    headroom: float
    overhead: str
    stopping_distance: float
    cargo_stays: bool  # in such a stop
    unseen: tuple[str, ...]

    @property
    def margin(self) -> float:
        return self.passage.width - self.diameter if self.passage else inf


def legs_of(scene: Scene, world: World) -> list[Leg]:
    """Each robot's way to each of its goals. Other agents are left out, since they move."""
    legs: list[Leg] = []
    for own in filter(Amr.is_model_of, scene.agents):
        agent = _at_work(own, scene.factory)
        trips = _trips(agent, scene.factory if agent is not own else None)
        legs += _Survey(agent, world).legs(trips, in_turn=agent is own)
    return legs


def _trips(agent: Agent, factory: Factory | None) -> dict[Place, list[_Trip]]:
    """By goal, the trips that a factory sends a robot on for it, or with which its goals repeat."""
    goals, home = [(goal.x, goal.y) for goal in agent.goals], (agent.spawn.x, agent.spawn.y)
    if factory is None:
        return {goals[0]: [(goals[-1], goals[0])]} if agent.repeat_goals and goals else {}
    docks = factory.docks
    hauls = {
        (docks[station.to], docks[unloader.source])
        for orders in factory.keys.orders
        for station, node in factory.routes[orders.source, orders.to]
        if station and node == ROBOTS and (unloader := factory.unloader(station, orders.to))
    }
    # An empty robot goes on to wherever the next box is.
    ways = hauls | {(end, start) for _, end in hauls for start, _ in hauls}
    trips: dict[Place, list[_Trip]] = {}
    for dock in docks.values():
        starts = [home, *(_xy(other.pos) for other in docks.values() if (other, dock) in ways)]
        pos, queue = _xy(dock.pos), [_xy(place) for place in dock.queue]
        trips |= {place: [(start, place) for start in starts] for place in queue}
        trips[pos] = [*((start, pos) for start in (*starts, *queue)), (pos, home)]
    return trips


def _xy(numbers: tuple[float, ...]) -> Place:
    return numbers[0], numbers[1]


def _is_level(sensor: SensorType, rays: RayPattern) -> bool:
    """Whether a sensor sees at its own height alone, as a level planar lidar does."""
    return rays.rows == 1 and not (rays.pinhole or rays.first[1] or any(sensor.rpy[:2]))


def _at_work(agent: Agent[Amr], factory: Factory | None) -> Agent[Amr]:
    """A factory's robot visits each dock and waiting place, with the tallest product."""
    if not (factory and agent.name in factory.robots):
        return agent
    goals = [Goal(*place[:2]) for dock in factory.keys.docks for place in (*dock.queue, dock.pos)]
    tallest = max(factory.keys.products, key=lambda product: product.size[2], default=None)
    laden = replace(agent.model, cargo=tallest.as_load if tallest else None)
    return replace(agent, goals=tuple(goals), model=laden)


class _Survey:
    def __init__(self, agent: Agent[Amr], world: World) -> None:
        amr = agent.model
        self._agent, self._amr, self._world = agent, amr, world
        self._least_m = amr.radius + LEAST_ROOM_M
        outlines = outlines_between(world, amr.params.ground_clearance, amr.height)
        self._all = FloorPlan(outlines)
        self._standing = FloorPlan([o for o in outlines if o.lowest <= _OVERHEAD_M])
        overhead = outlines_between(world, _OVERHEAD_M, 1e9)
        self._overhead = FloorPlan([o for o in overhead if o.lowest > _OVERHEAD_M])
        self._grid = self._grid_of(self._all)
        self._sensors = [(s, rays) for s in agent.sensors if (rays := s.ray_pattern)]

    def legs(self, trips: dict[Place, list[_Trip]], *, in_turn: bool) -> Iterator[Leg]:
        """Tries these trips by goal, and with `in_turn` also that from each goal to the next."""
        agent, amr = self._agent, self._amr
        limits, start = amr.drive.limits(self._world.ground.mu), (agent.spawn.x, agent.spawn.y)
        unreached: set[Place] = set()
        for goal in [(goal.x, goal.y) for goal in agent.goals] or [start]:
            gaps = self._all.distances(np.array(goal))
            route = plan(self._grid, self._least_m, start, goal) if agent.goals else None
            plan_of_route, problem = self._all, ""
            if agent.goals and route is None:
                route, plan_of_route, problem = self._what_blocks(start, goal, gaps)
            passage = None if route is None else plan_of_route.narrowest(route)
            if agent.goals and not problem:
                more = [trip for trip in trips.get(goal, ()) if unreached.isdisjoint(trip)]
                problem, way = self._what_it_misses([(start, goal)] * in_turn + more, passage)
                route = route if way is None else way
            unreached |= {goal} if problem else set()
            start = start if problem else goal
            headroom, overhead = self._lowest_over(np.array([goal]) if route is None else route)
            yield Leg(
                agent=agent,
                goal=goal,
                problem=problem or self._what_it_lacks(limits),
                route=route,
                passage=passage,
                diameter=2 * amr.radius,
                turning_room=float(gaps.min(initial=inf)) - amr.radius,
                headroom=headroom - amr.height,
                overhead=overhead,
                stopping_distance=limits.stopping_distance,
                cargo_stays=limits.braking <= limits.cargo_accel,
                unseen=self._unseen,
            )

    def _what_it_lacks(self, limits: DriveLimits) -> str:
        """Why the robot fails on any route. A dry run has no dynamics, and cannot tell."""
        agent = self._agent
        if why := self._amr.overload:
            return f"overloaded: {why}"
        ranges = (sensor.pos[0] + rays.range_max for sensor, rays in self._sensors)
        sight = min(max(ranges, default=0.0), MAPPING_RANGE_M)
        needed = self._amr.radius + braking_distance(limits, agent.speed)
        if agent.goals and sight < needed:
            return f"it sees {sight:.2f} m ahead, and needs {needed:.2f} to stop"
        return ""

    @cached_property
    def _unseen(self) -> tuple[str, ...]:
        """What a camera or any other lidar sees depends on the way, and only a dry run tells."""
        if not (self._sensors and all(_is_level(*pair) for pair in self._sensors)):
            return ()
        heights = [sensor.pos[2] for sensor, _ in self._sensors]
        seen = {o.name for z in heights for o in outlines_between(self._world, z, z, scanned=True)}
        return tuple(dict.fromkeys(o.name for o in self._all.outlines if o.name not in seen))

    @cached_property
    def _sees_all(self) -> bool:
        """Whether one of its lidars shows it the very outlines that its body can touch."""

        def corners(outlines: Sequence[Outline]) -> set[bytes]:
            return {outline.corners.round(6).tobytes() for outline in outlines}

        return any(
            corners(outlines_between(self._world, sensor.pos[2], sensor.pos[2], scanned=True))
            == corners(self._all.outlines)
            for sensor, rays in self._sensors
            if _is_level(sensor, rays)
            and rays.wraps
            and rays.columns >= _SURE_BEAMS
            and rays.range_min < self._amr.radius < _SURE_RANGE_M <= rays.range_max
        )

    @cached_property
    def _dry_run(self) -> DryRun:
        return DryRun(self._agent, self._world, self._all, self._grid)

    def _what_it_misses(
        self, trips: list[_Trip], passage: Passage | None
    ) -> tuple[str, Floats | None]:
        """Why it would fail where a robot that knew everything does not, and its way till then."""
        if not self._sensors:
            return "it has no lidar or camera", None
        is_tight = passage is not None and passage.width < 2 * self._amr.radius + _SURE_MARGIN_M
        for start, goal in trips if is_tight or not self._sees_all else ():
            if (failure := self._dry_run.trip(start, goal)) is None:
                continue
            if failure.unseen:
                return f"it cannot see {failure.unseen}", failure.way
            # A place that no robot can reach has a leg of its own, which says so.
            if plan(self._grid, self._least_m, start, goal) is not None:
                return "its own map shows it no way", None
        return "", None

    def _grid_of(self, floor_plan: FloorPlan) -> Grid:
        agent = self._agent
        places = [(agent.spawn.x, agent.spawn.y), *((goal.x, goal.y) for goal in agent.goals)]
        if (grid := grid_for(self._amr.radius).covering(_AROUND_M, *places)) is None:
            raise agent.error("its goals lie too far apart for its map")
        corners = np.vstack([places, *(outline.corners for outline in floor_plan.outlines)])
        low, high = np.min(places, axis=0), np.max(places, axis=0)
        extent = np.array([corners.min(axis=0), corners.max(axis=0)])
        # The whole layout, or else as much of it around the goals as a map holds.
        margin = float(np.ptp(extent))
        while margin > _AROUND_M:
            ends = np.clip(extent, low - margin, high + margin).tolist()
            if wider := grid.covering(_AROUND_M, *ends):
                grid = wider
                break
            margin /= 2
        floor_plan.fill(grid)
        return grid

    def _what_blocks(
        self, start: Place, goal: Place, gaps: Floats
    ) -> tuple[Floats | None, FloorPlan, str]:
        least_m = self._least_m
        if len(self._standing.outlines) < len(self._all.outlines):
            route = plan(self._grid_of(self._standing), least_m, start, goal)
            if route is not None:
                return route, self._standing, f"too tall for {self._lowest_over(route)[1]}"
        if gaps.min(initial=inf) < least_m + self._grid.cell_m:
            nearest = self._all.outlines[int(gaps.argmin())].name
            if plan(self._grid, least_m, goal, goal) is None:
                where = "too near" if gaps.min() else "in"
                return None, self._all, f"the goal is {where} {nearest}"
        # The way of the largest circle that gets there shows the passage to widen.
        low, high, widest = self._grid.cell_m / 2, least_m, None
        for _ in range(7):
            route = plan(self._grid, (low + high) / 2, start, goal)
            low, high = (low, (low + high) / 2) if route is None else ((low + high) / 2, high)
            widest = widest if route is None else route
        enough = ceil(100 * (2 * least_m + 2 * self._grid.cell_m + 0.01)) / 100
        problem = "walled off" if widest is None else f"too narrow; {enough:.2f} will do"
        return widest, self._all, problem

    def _lowest_over(self, route: Floats) -> tuple[float, str]:
        overhead = self._overhead.near(route, self._amr.radius)
        over = np.zeros(len(overhead.outlines), bool)
        for place in route:
            over |= overhead.distances(place) < self._amr.radius
        outlines = (overhead.outlines[k] for k in np.flatnonzero(over).tolist())
        return min(((outline.lowest, outline.name) for outline in outlines), default=(inf, ""))
