"""Which messages a step has. The sim node and bags share this, and so carry the same ones."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.topic import Render, Topic, unchanging

_Outlet = TypeVar("_Outlet")


class Schedule(Generic[_Outlet]):
    """Each topic comes with its outlet, such as a publisher. Nothing is rendered here."""

    def __init__(self, sim: Simulation, topics: Iterable[tuple[Topic, _Outlet]]) -> None:
        self._sim = sim
        self._periodic: list[tuple[int, tuple[_Outlet, Render]]] = []
        self._sampled: list[tuple[int, tuple[_Outlet, Render]]] = []
        self._watched: list[tuple[Topic, tuple[_Outlet, Render]]] = []
        self._eventful = []
        for topic, outlet in topics:
            if topic.render is None:
                self._eventful += [(topic.events, outlet)] if topic.events else []
            elif topic.subject:
                self._watched.append((topic, (outlet, topic.render)))
            elif topic.sensor_row is not None:
                self._sampled.append((topic.sensor_row, (outlet, topic.render)))
            else:
                self._periodic.append((topic.every_steps, (outlet, topic.render)))
        # By topic name: its subject when it last went out, and the step.
        self._sent: dict[str, tuple[object, int]] = {}

    def changed(self, *, at_once: bool = False) -> list[tuple[_Outlet, Render]]:
        """The topics that have a subject and are due. `at_once` ignores how lately they went."""
        steps, due = self._sim.steps, []
        for topic, message in self._watched:
            subject = topic.subject and topic.subject()
            sent = self._sent.get(topic.name)
            if sent is None or (
                subject is not sent[0] and (at_once or not 0 <= steps - sent[1] < topic.every_steps)
            ):
                self._sent[topic.name] = (subject, steps)
                due.append(message)
        if due:
            self._watched = [pair for pair in self._watched if pair[0].subject is not unchanging]
        return due

    def due(self) -> list[tuple[_Outlet, Render]]:
        """Ask once in each step. The clock and TF come before whatever else carries the stamp."""
        steps, sample_steps = self._sim.steps, self._sim.sensors.table["sample_step"].tolist()
        due = [message for every, message in self._periodic if steps % every == 0]
        due += self.changed()
        due += [message for row, message in self._sampled if sample_steps[row] == steps]
        return due + [(outlet, render) for events, outlet in self._eventful for render in events()]
