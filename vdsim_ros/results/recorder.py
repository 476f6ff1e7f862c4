"""Records what the sim node would publish, without ROS."""

import atexit
from functools import partial
from os import PathLike
from pathlib import Path

from vdsim_ros.core.errors import RunError
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.formats.files import writing_to
from vdsim_ros.messages.topic import Message, Render, Topic, bytes_of
from vdsim_ros.results.bag import FILE_BYTES, Bag
from vdsim_ros.results.folders import NEVER_REPLACED, LockedFolder
from vdsim_ros.results.worker import Worker
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.applied_commands import AppliedCommands
from vdsim_ros.topics.naming import is_hidden
from vdsim_ros.topics.scene_topics import SceneTopics
from vdsim_ros.topics.schedule import Schedule

# With the 8 s between a bag's saves, these bound what a kill can lose to 10 s.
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
        self,
        sim: Simulation,
        folder: str | PathLike[str],
        topics: SceneTopics | None = None,
        *,
        file_bytes: int = FILE_BYTES,
    ) -> None:
        """The folder must be new or empty, or SceneError is raised. Only a node passes `topics`.

        The bag goes on in another file when one has `file_bytes`.
        """
        self._sim, self._folder, self._dt_ns = sim, Path(folder), sim.scene.timing.dt_ns
        self._numbers: dict[tuple[str, str], int] = {}
        self._new_topics: list[tuple[Topic, int]] = []
        self._commands = AppliedCommands(sim)
        self._schedule = Schedule(topics or SceneTopics(sim), self._numbered)
        sim.ray_sensors.compile()
        self._lock = LockedFolder(self._folder, cure=NEVER_REPLACED)
        try:
            with writing_to(self._folder):
                self._bag = Bag(self._folder, sim.time_ns, file_bytes)
        except RunError:
            self._lock.close()
            raise
        most_batches = max(1, _BACKLOG_NS // max(_BATCH_NS, self._dt_ns))
        self._writer = Worker(most_batches, when_idle=partial(self._write, [], []))
        # The bag's time goes on by one step even where the simulation's own time jumps back.
        self._bag_time_ns = sim.time_ns
        self._batch: _Batch = []
        self._add(self._schedule.due())
        sim.observers.append(self._record)
        atexit.register(self.close)

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Writes what is left, as leaving a `with` block does. Raises RunError if that fails."""
        if self._record not in self._sim.observers:
            return
        self._sim.observers.remove(self._record)
        atexit.unregister(self.close)
        try:
            try:
                self._add(self._schedule.changed(at_once=True))
                self._flush()
            finally:
                self._writer.close()
            with writing_to(self._folder, _KEPT):
                self._bag.close()
        except Exception:
            self._bag.abandon()
            raise
        finally:
            self._lock.close()

    def _record(self, *, restored: bool) -> None:
        self._commands.has_stepped = not restored
        self._bag_time_ns += self._dt_ns
        self._add(self._schedule.due())
        if self._batch and self._bag_time_ns + self._dt_ns - self._batch[0][1] >= _BATCH_NS:
            self._flush()

    def _numbered(self, topics: list[Topic]) -> list[tuple[Topic, int]]:
        recorded = [t for t in (*topics, *self._commands.topics()) if not is_hidden(t.name)]
        for topic in recorded:
            self._numbers.setdefault((topic.name, topic.type), len(self._numbers))
        self._new_topics = [(topic, self._numbers[topic.name, topic.type]) for topic in recorded]
        return self._new_topics

    def _add(self, due: list[tuple[int, Render]]) -> None:
        if self._new_topics:
            self._flush()
        stamp_ns = self._sim.time_ns
        self._batch += [(topic, self._bag_time_ns, render(stamp_ns)) for topic, render in due]

    def _flush(self) -> None:
        # In this order, so that Ctrl-C during the wait leaves the batch for `close`.
        self._writer.submit(partial(self._write, self._batch, self._new_topics))
        self._batch, self._new_topics = [], []

    def _write(self, batch: _Batch, next_topics: list[tuple[Topic, int]]) -> None:
        batch.reverse()
        with writing_to(self._folder, _KEPT):
            # A message leaves the list as it is written, or all of a batch's images would be kept.
            while batch:
                topic, time_ns, message = batch.pop()
                self._bag.write(topic, time_ns, bytes_of(message))
            self._bag.save_if_due()
            if next_topics:
                self._bag.follow(next_topics)
