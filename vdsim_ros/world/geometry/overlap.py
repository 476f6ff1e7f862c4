"""Finds agents whose bodies overlap at their spawn."""

from collections.abc import Iterator, Sequence
from math import cos, sin

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.scene.model import Agent


def overlapping_spawns(agents: Sequence[Agent]) -> Iterator[tuple[Agent, Agent]]:
    """Each agent that starts inside an earlier one of its world, with the first such."""
    if len(agents) < 2:
        return
    corners = np.array([_footprint(agent) for agent in agents])
    low, high = corners.min(axis=1), corners.max(axis=1)
    for index, agent in enumerate(agents):
        near = ((low[:index] < high[index]) & (high[:index] > low[index])).all(axis=1)
        for other in np.flatnonzero(near).tolist():
            if agents[other].world == agent.world and not _separated(*corners[[index, other]]):
                yield agent, agents[other]
                break


def _footprint(agent: Agent) -> Floats:
    box, spawn = agent.model.boxes[0], agent.spawn
    signs = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
    corners_b = np.subtract(box.centre, agent.model.cg)[:2] + signs * box.size[:2] / 2
    to_world = np.array([[cos(spawn.yaw), sin(spawn.yaw)], [-sin(spawn.yaw), cos(spawn.yaw)]])
    return np.asarray(corners_b @ to_world + (spawn.x, spawn.y))


def _separated(first: Floats, second: Floats) -> bool:
    """Two rectangles are apart if their shadows along one of their edges are."""
    edges = np.concatenate([np.diff(first[:3], axis=0), np.diff(second[:3], axis=0)])
    a, b = first @ edges.T, second @ edges.T
    return bool(((a.max(axis=0) <= b.min(axis=0)) | (b.max(axis=0) <= a.min(axis=0))).any())
