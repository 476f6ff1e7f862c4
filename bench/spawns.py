"""The cost of spawning and deleting a car, in fleets of different sizes."""

import time

from vdsim_ros import Simulation
from vdsim_ros.topics.scene_topics import SceneTopics

_CARS_PER_ROUND = 20


def fleet(count: int) -> Simulation:
    """Its names are checked at each spawn, as they are in a run that is recorded or live."""
    agents = [
        {"id": k, "control": "internal", "spawn": {"y": 4 * k, "vx": 1}} for k in range(count)
    ]
    sim = Simulation.load({"agents": agents})
    SceneTopics(sim)
    return sim


def spawn_and_delete_s(sim: Simulation) -> tuple[float, float]:
    """The CPU time of one spawn and of one delete, in a fleet that has just stepped."""
    sim.step()
    start = time.process_time()
    names = [sim.add_agent(spawn={"x": 20, "y": 4 * k}) for k in range(_CARS_PER_ROUND)]
    middle = time.process_time()
    for name in names:
        sim.remove_agent(name)
    return (middle - start) / len(names), (time.process_time() - middle) / len(names)
