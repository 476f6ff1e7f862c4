"""Whether each AMR fits its layout. Unlike the robots, this knows the whole of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil, inf

import numpy as np

from vdsim_ros.control.driving import LEAST_ROOM_M, grid_for
from vdsim_ros.control.grid import Grid
from vdsim_ros.control.planning import plan
from vdsim_ros.core.bodies import Floats
from vdsim_ros.factory.floor_plan import FloorPlan, Passage, outlines_between
from vdsim_ros.scene.amr import Amr, Goal
from vdsim_ros.scene.drive import drive_limits, overload
from vdsim_ros.scene.factory import Factory
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.world.world import World

# What has more room than this under it is overhead, even where it is too low.
_OVERHEAD_M = 0.1
_AROUND_M = 3.0
_SEARCH_M = 60.0

_Place = tuple[float, float]


@dataclass(frozen=True)
class Leg:
    """One robot's way to one goal, or for a robot without goals, its spawn. Lengths are metres.

    If the goal cannot be reached, `problem` says why, and `route` is the best that there is.
    """

    agent: Agent
    goal: _Place
    problem: str
    route: Floats | None
    passage: Passage | None
    diameter: float
    turning_room: float  # at the goal, beyond its circle
    headroom: float
    overhead: str
    stopping_distance: float
    cargo_stays: bool  # in such a stop

    @property
    def margin(self) -> float:
        return self.passage.width - self.diameter if self.passage else inf


def legs_of(scene: Scene, world: World) -> list[Leg]:
    """Other agents are left out, since they move."""
    return [
        leg
        for agent in (_at_work(agent, scene.factory) for agent in scene.agents)
        if agent.amr
        for leg in _Survey(agent, agent.amr, world).legs(scene.ground.mu)
    ]


def _at_work(agent: Agent, factory: Factory | None) -> Agent:
    """A factory's robot visits each dock and waiting place, with the tallest product."""
    if not (factory and agent.amr and agent.name in factory.robots):
        return agent
    goals = [Goal(*place[:2]) for dock in factory.keys.docks for place in (*dock.queue, dock.pos)]
    tallest = max(factory.keys.products, key=lambda product: product.size[2], default=None)
    return replace(
        agent,
        goals=tuple(goals),
        machine=replace(agent.amr, cargo=tallest.as_load if tallest else None),
    )


class _Survey:
    def __init__(self, agent: Agent, amr: Amr, world: World) -> None:
        self._agent, self._amr = agent, amr
        outlines = outlines_between(world, amr.params.ground_clearance, amr.height)
        self._all = FloorPlan(outlines)
        self._standing = FloorPlan([o for o in outlines if o.lowest <= _OVERHEAD_M])
        overhead = outlines_between(world, _OVERHEAD_M, 1e9)
        self._overhead = FloorPlan([o for o in overhead if o.lowest > _OVERHEAD_M])
        self._grid = self._grid_of(self._all)

    def legs(self, floor_mu: float) -> Iterator[Leg]:
        agent, amr = self._agent, self._amr
        limits, start = drive_limits(amr, floor_mu), (agent.spawn.x, agent.spawn.y)
        for goal in [(goal.x, goal.y) for goal in agent.goals] or [start]:
            gaps = self._all.distances(np.array(goal))
            route = (
                plan(self._grid, amr.radius + LEAST_ROOM_M, start, goal) if agent.goals else None
            )
            plan_of_route, problem = self._all, ""
            if agent.goals and route is None:
                route, plan_of_route, problem = self._what_blocks(start, goal, gaps)
            start = start if problem else goal
            headroom, overhead = self._lowest_over(np.array([goal]) if route is None else route)
            yield Leg(
                agent=agent,
                goal=goal,
                problem=problem or (f"overloaded: {why}" if (why := overload(amr, limits)) else ""),
                route=route,
                passage=None if route is None else plan_of_route.narrowest(route),
                diameter=2 * amr.radius,
                turning_room=float(gaps.min(initial=inf)) - amr.radius,
                headroom=headroom - amr.height,
                overhead=overhead,
                stopping_distance=limits.stopping_distance,
                cargo_stays=limits.braking <= limits.cargo_accel,
            )

    def _grid_of(self, floor_plan: FloorPlan) -> Grid:
        agent, grid = self._agent, grid_for(self._amr.radius)
        places = [(agent.spawn.x, agent.spawn.y), *((goal.x, goal.y) for goal in agent.goals)]
        for x, y in places:
            if not grid.cover(x, y, _AROUND_M):
                raise agent.error("its goals lie too far apart for its map")
        corners = np.vstack([places, *(outline.corners for outline in floor_plan.outlines)])
        limits = (np.min(places, axis=0) - _SEARCH_M, np.max(places, axis=0) + _SEARCH_M)
        for x, y in np.clip([corners.min(axis=0), corners.max(axis=0)], *limits).tolist():
            grid.cover(x, y, _AROUND_M)
        floor_plan.fill(grid)
        return grid

    def _what_blocks(
        self, start: _Place, goal: _Place, gaps: Floats
    ) -> tuple[Floats | None, FloorPlan, str]:
        least_m = self._amr.radius + LEAST_ROOM_M
        if len(self._standing.outlines) < len(self._all.outlines):
            route = plan(self._grid_of(self._standing), least_m, start, goal)
            if route is not None:
                return route, self._standing, f"too tall for {self._lowest_over(route)[1]}"
        if gaps.min(initial=inf) < least_m + self._grid.cell_m:
            nearest = self._all.outlines[int(gaps.argmin())].name
            if plan(self._grid, least_m, goal, goal) is None:
                return (
                    None,
                    self._all,
                    f"the goal is {'too near' if gaps.min() else 'in'} {nearest}",
                )
        # The way of the largest circle that gets there shows the passage to widen.
        low, high, widest = self._grid.cell_m / 2, least_m, None
        for _ in range(7):
            route = plan(self._grid, (low + high) / 2, start, goal)
            low, high = (low, (low + high) / 2) if route is None else ((low + high) / 2, high)
            widest = widest if route is None else route
        enough = ceil(100 * (2 * least_m + 2 * self._grid.cell_m + 0.01)) / 100
        return (
            widest,
            self._all,
            "walled off" if widest is None else f"too narrow; {enough:.2f} will do",
        )

    def _lowest_over(self, route: Floats) -> tuple[float, str]:
        over = np.zeros(len(self._overhead.outlines), bool)
        for place in route:
            over |= self._overhead.distances(place) < self._amr.radius
        outlines = (self._overhead.outlines[k] for k in np.flatnonzero(over).tolist())
        return min(((outline.lowest, outline.name) for outline in outlines), default=(inf, ""))
