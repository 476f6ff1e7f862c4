"""The cost of spawning and deleting a car, in fleets of different sizes."""

import tempfile
import time
from collections.abc import Callable
from statistics import median

from vdsim_ros import Recorder, Simulation
from vdsim_ros.messages.topic import bytes_of
from vdsim_ros.topics.naming import FLEET_TOPIC
from vdsim_ros.topics.scene_topics import SceneTopics
from vdsim_ros.topics.states import FleetReader

_CARS_PER_ROUND = 20
_PUBLISHED_ROUNDS = 7


def fleet(count: int) -> Simulation:
    """Its names are checked at each spawn, as they are in a run that is recorded or live."""
    agents = [
        {"id": k, "control": "internal", "spawn": {"y": 4 * k, "vx": 1}} for k in range(count)
    ]
    sim = Simulation.load({"agents": agents})
    SceneTopics(sim)
    return sim


def spawn_and_delete_s(sim: Simulation, **keys: object) -> tuple[float, float]:
    """The CPU time of one spawn and of one delete, in a fleet that has just stepped."""
    sim.step()
    start = time.process_time()
    names = [sim.add_agent(spawn={"x": 20, "y": 4 * k}, **keys) for k in range(_CARS_PER_ROUND)]
    middle = time.process_time()
    for name in names:
        sim.remove_agent(name)
    return (middle - start) / len(names), (time.process_time() - middle) / len(names)


def published_s(sim: Simulation) -> tuple[float, float, float]:
    """The CPU time of a spawn and of a delete in a recorded run, and of a bridge's following one.

    The first two include the next step and its messages, but not the thread that writes them.
    """
    topics, reader = SceneTopics(sim), FleetReader()

    def spawn() -> None:
        sim.add_agent(name="new", spawn={"x": 20})
        sim.step()

    def delete() -> None:
        sim.remove_agent("new")
        sim.step()

    def follow_s() -> float:
        [render] = [t.render for t in topics.now() if t.name == FLEET_TOPIC and t.render]
        message = bytes_of(render(0))
        return _thread_s(lambda: reader.read(message))

    with tempfile.TemporaryDirectory() as folder, Recorder(sim, folder, topics):
        rounds = [
            (_thread_s(spawn), follow_s(), _thread_s(delete), follow_s())
            for _ in range(_PUBLISHED_ROUNDS)
        ]
    spawn_s, bridge_s, delete_s, _ = map(median, zip(*rounds, strict=True))
    return spawn_s, delete_s, bridge_s


def _thread_s(work: Callable[[], object]) -> float:
    start = time.thread_time()
    work()
    return time.thread_time() - start
