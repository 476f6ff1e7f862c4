"""Walks a robot over the floor by what its own sensors show it, to find what it would run into."""

from collections.abc import Iterator
from itertools import pairwise
from math import atan2, radians, remainder, tau
from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.agents.robot.model import Amr
from vdsim_ros.agents.robot.navigation.driving import LEAST_ROOM_M, MAP_REACH_M, grid_for
from vdsim_ros.agents.robot.navigation.grid import Grid, Place, room_at
from vdsim_ros.agents.robot.navigation.mapping import MOST_PIXELS_ACROSS, map_updaters
from vdsim_ros.agents.robot.navigation.planning import first_cramped, plan, room_along
from vdsim_ros.core.bodies import BODY, Floats
from vdsim_ros.factory.clearance.floor_plan import FloorPlan
from vdsim_ros.scene.model import Agent
from vdsim_ros.sensors.context import SensorContext
from vdsim_ros.sensors.ray_sensors import pose_of
from vdsim_ros.world.world import World, WorldSnapshot

# The robot looks after so many cells of its route, and so much of a turn.
_LOOK_CELLS, _LOOK_RAD = 2, radians(30)
_NO_PEERS = np.zeros((0, 3))


class Failure(NamedTuple):
    """`way` is as far as it came. `unseen` names what it ran into, or is empty for no route."""

    way: Floats
    unseen: str


class DryRun:
    """One robot's trips, alone and with no dynamics. It keeps its map from one to the next."""

    def __init__(self, agent: Agent[Amr], world: World, real: FloorPlan, truth: Grid) -> None:
        """`real` and `truth` have all that its body could touch, as outlines and as clearances."""
        self._plan, self._truth = real, truth
        self._radius, self._floor_z = agent.model.radius, world.ground.height
        self._snapshot = WorldSnapshot(world, world.obstacles.shapes, np.zeros(0, BODY))
        self._grid, self._yaw = grid_for(agent.model.radius), agent.spawn.yaw
        updaters = map_updaters(
            [s.coarser(MOST_PIXELS_ACROSS) for s in agent.sensors], agent.model.height
        )
        self._mounted = [(u, pose_of(u.sensor.pos, u.sensor.rpy)) for u in updaters]
        self._looks = 0

    def trip(self, start: Place, goal: Place) -> Failure | None:
        """Walks from one place to another. Returns None if the robot gets there."""
        way = [start]
        self._grid = self._grid.following(MAP_REACH_M, start, goal) or self._grid
        self._look(start)
        # A walk of more steps than its map has cells goes round and round.
        while len(way) < self._grid.states.size:
            if (route := plan(self._grid, self._radius + LEAST_ROOM_M, way[-1], goal)) is None:
                break
            for place in self._along(route):
                way.append(place)
                if unseen := self._runs_into(place):
                    return Failure(np.array(way), unseen)
            if way[-1] == goal:
                return None
        return Failure(np.array([*way, way[-1]]), "")

    def _along(self, route: Floats) -> Iterator[Place]:
        """Where it turns and drives to, until what it sees no longer leaves the route room."""
        places = [(x, y) for x, y in route.tolist()]
        needs = np.minimum(room_along(self._grid, route), self._radius + LEAST_ROOM_M)
        for index, (here, ahead) in enumerate(pairwise(places)):
            turn = remainder(atan2(ahead[1] - here[1], ahead[0] - here[0]) - self._yaw, tau)
            if abs(turn) >= _LOOK_RAD:
                yield here
            looks = max(int(abs(turn) / _LOOK_RAD), index % _LOOK_CELLS == 1)
            for share in range(1, looks + 1):
                self._look(here, turn * share / looks)
            self._yaw += turn
            if looks and first_cramped(self._grid, route, needs, index) < len(route):
                return
            yield ahead

    def _look(self, place: Place, turned: float = 0.0) -> None:
        self._grid = self._grid.following(MAP_REACH_M, place) or self._grid
        self._looks += 1
        pos, rot = np.array([*place, 0.0]), euler2mat(0, 0, self._yaw + turned)
        for updater, pose_b in self._mounted:
            pose = pose_b @ rot.T
            pose[0] += (*place, self._floor_z)
            sample = updater.sensor.measure(SensorContext(self._snapshot, pose, step=self._looks))
            updater.look(self._grid, sample, pos, rot, _NO_PEERS)

    def _runs_into(self, place: Place) -> str:
        """What is within its circle, and nearer than anything on its map."""
        believed, true = (room_at(grid, *place) for grid in (self._grid, self._truth))
        if true >= min(believed - self._grid.cell_m / 2, self._radius):
            return ""
        return self._plan.outlines[int(self._plan.distances(np.array(place)).argmin())].name
