"""Records what the sim node would publish, without ROS."""

import atexit
from functools import partial
from os import PathLike
from pathlib import Path
from types import TracebackType

from vdsim_ros.core.folders import NEVER_REPLACED, claim_folder, writing_to
from vdsim_ros.core.worker import Worker
from vdsim_ros.scene.model import NS_PER_S
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.bag import Bag
from vdsim_ros.topics.naming import is_hidden
from vdsim_ros.topics.scene_topics import SceneTopics
from vdsim_ros.topics.schedule import Schedule
from vdsim_ros.topics.topic import Message, Render, Topic, bytes_of

# With a file's 8 s, these bound what a kill can lose to 10 s.
_BATCH_NS = NS_PER_S // 10
_BACKLOG_NS = NS_PER_S // 2
_KEPT = "; the bag holds all but the last 10 s"

_Batch = list[tuple[int, int, Message]]


class Recorder:
    """Writes the present step and every later one into a new MCAP bag, until it is closed.

    A thread casts the rays and writes. When that falls behind, `step` waits for it; when it
    cannot write, `step` raises RunError.
    """

    def __init__(
        self, sim: Simulation, folder: str | PathLike[str], topics: SceneTopics | None = None
    ) -> None:
        """Raises SceneError unless the folder is new or empty. A node shares its own `topics`."""
        self._sim = sim
        self._folder = Path(folder)
        self._numbers: dict[tuple[str, str], int] = {}
        self._unknown_to_bag: list[Topic] = []
        self._schedule = Schedule(topics or SceneTopics(sim), self._numbered)
        sim.ray_sensors.compile()
        claim_folder(self._folder, cure=NEVER_REPLACED)
        with writing_to(self._folder):
            self._bag = Bag(self._folder, self._unknown_to_bag, sim.time_ns)
        self._unknown_to_bag = []
        self._dt_ns = sim.scene.timing.dt_ns
        self._writer = Worker(
            max(1, _BACKLOG_NS // max(_BATCH_NS, self._dt_ns)), partial(self._write, [])
        )
        # Goes on by one step even where the simulation's own time jumps back.
        self._bag_time_ns = sim.time_ns
        self._batch: _Batch = []
        self._add(self._schedule.due())
        sim.observers.append(self._record)
        atexit.register(self.close)

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()

    def close(self) -> None:
        """Writes what is left. Raises RunError if that fails."""
        if self._record not in self._sim.observers:
            return
        self._sim.observers.remove(self._record)
        atexit.unregister(self.close)
        try:
            try:
                self._add(self._schedule.changed(at_once=True))
                self._hand_over()
            finally:
                self._writer.close()
            with writing_to(self._folder, _KEPT):
                self._bag.close()
        except Exception:
            self._bag.abandon()
            raise

    def _record(self, *, restored: bool) -> None:  # noqa: ARG002
        self._bag_time_ns += self._dt_ns
        self._add(self._schedule.due())
        if self._batch and self._bag_time_ns + self._dt_ns - self._batch[0][1] >= _BATCH_NS:
            self._hand_over()

    def _numbered(self, topics: list[Topic]) -> list[tuple[Topic, int]]:
        recorded = [topic for topic in topics if not is_hidden(topic.name)]
        for topic in recorded:
            if (key := (topic.name, topic.type)) not in self._numbers:
                self._numbers[key] = len(self._numbers)
                self._unknown_to_bag.append(topic)
        return [(topic, self._numbers[topic.name, topic.type]) for topic in recorded]

    def _add(self, due: list[tuple[int, Render]]) -> None:
        if self._unknown_to_bag:
            self._hand_over()
            self._writer.submit(partial(self._announce, self._unknown_to_bag))
            self._unknown_to_bag = []
        stamp_ns = self._sim.time_ns
        self._batch += [(topic, self._bag_time_ns, render(stamp_ns)) for topic, render in due]

    def _hand_over(self) -> None:
        # In this order, so that Ctrl-C during the wait leaves the batch for `close`.
        self._writer.submit(partial(self._write, self._batch))
        self._batch = []

    def _announce(self, topics: list[Topic]) -> None:
        with writing_to(self._folder, _KEPT):
            self._bag.add(topics)

    def _write(self, batch: _Batch) -> None:
        batch.reverse()
        with writing_to(self._folder, _KEPT):
            # Each leaves the list as it is written, or all of a batch's images would be kept.
            while batch:
                topic, time_ns, message = batch.pop()
                self._bag.write(topic, time_ns, bytes_of(message))
            self._bag.finish_if_old()
