"""Which messages a step has. The sim node and bags share this, and so carry the same ones."""

from collections.abc import Callable
from typing import Generic, TypeVar

from vdsim_ros.messages.topic import Render, Topic
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.scene_topics import SceneTopics

_Outlet = TypeVar("_Outlet")


def render_once(sim: Simulation) -> None:
    """Builds a message of each periodic topic, which loads whatever publishing them needs."""
    for topic in SceneTopics(sim).now():
        if topic.render and not topic.subject:
            topic.render(sim.time_ns)


class Schedule(Generic[_Outlet]):
    """Tells which topics are due, each with its outlet. Nothing is rendered here."""

    def __init__(
        self, topics: SceneTopics, connect: Callable[[list[Topic]], list[tuple[Topic, _Outlet]]]
    ) -> None:
        """`connect` gives each topic its outlet, such as a publisher, anew when agents change."""
        self._sim, self._topics, self._connect = topics.sim, topics, connect
        self._listed: list[Topic] | None = None
        self._scene = self._sim.scene
        # By topic name: its subject when it last went out, and the step.
        self._sent: dict[str, tuple[object, int]] = {}
        self._follow()

    def _follow(self) -> None:
        if (topics := self._topics.now()) is self._listed:
            return
        self._listed, connected = topics, self._connect(topics)
        messages = [(topic, (outlet, topic.render)) for topic, outlet in connected if topic.render]
        self._watched = [(t, m) for t, m in messages if t.subject]
        self._sampled = [(t.sensor_row, t.when, m) for t, m in messages if t.sensor_row is not None]
        timed = [(t, m) for t, m in messages if t.sensor_row is None and not t.subject]
        self._periodic = [(t.every_steps, t.when, m) for t, m in timed]
        self._repeated = [(t.when, m) for t, m in messages if t.repeats]
        self.refreshed = [m for t, m in messages if t.refreshed]
        self._eventful = [(topic.events, outlet) for topic, outlet in connected if topic.events]
        if self._scene is not self._sim.scene:
            self._scene = self._sim.scene
            kept = {topic.name for topic in topics if topic.constant or topic.ignores_agents}
            self._sent = {name: sent for name, sent in self._sent.items() if name in kept}

    def changed(self, *, at_once: bool = False) -> list[tuple[_Outlet, Render]]:
        """The topics that have a subject and are due. `at_once` ignores how lately they went."""
        self._follow()
        steps, due, has_constants = self._sim.steps, [], False
        for topic, message in self._watched:
            subject = topic.subject and topic.subject()
            sent = self._sent.get(topic.name)
            has_constants |= topic.constant
            is_urgent = at_once or topic.constant
            if sent is None or (
                subject is not sent[0]
                and (is_urgent or not 0 <= steps - sent[1] < topic.every_steps)
            ):
                self._sent[topic.name] = (subject, steps)
                due.append(message)
        if has_constants:
            self._watched = [pair for pair in self._watched if not pair[0].constant]
        return due

    def due(self) -> list[tuple[_Outlet, Render]]:
        """Ask once in each step. The clock and TF come before whatever else carries the stamp."""
        changed, steps = self.changed(), self._sim.steps
        due = [
            m for every, when, m in self._periodic if steps % every == 0 and (not when or when())
        ]
        due += changed + self.sampled()
        return due + [(outlet, render) for events, outlet in self._eventful for render in events()]

    def sampled(self) -> list[tuple[_Outlet, Render]]:
        """The topics of the sensors that have taken a sample in this step."""
        table = self._sim.sensors.table
        is_new = ((table["sample_step"] == self._sim.steps) & table["enabled"]).tolist()
        return [m for row, when, m in self._sampled if is_new[row] and (not when or when())]

    def standing(self) -> list[tuple[_Outlet, Render]]:
        """What goes out while time stands."""
        changed = self.changed(at_once=True)
        return [message for when, message in self._repeated if not when or when()] + changed
