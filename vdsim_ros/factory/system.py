"""The factory as a system. The launcher loads this file, so all that is heavy is imported late."""

import importlib.util
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vdsim_ros.core.errors import PlacementError, SceneError, missing_extra
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.factory.topics.names import CARGO_TOPIC, factory_names
from vdsim_ros.formats.html_page import PAGE_OPENING
from vdsim_ros.formats.source_value import Report
from vdsim_ros.messages.topic import Input, Topic
from vdsim_ros.scene.factory.checks import check_layout
from vdsim_ros.scene.factory.keys import Factory
from vdsim_ros.scene.model import Agent, Scene

if TYPE_CHECKING:
    from vdsim_ros.sim.expectations import Verdict
    from vdsim_ros.world.contacts import Contacts

# No agent's name has a hyphen.
_EVENTS, _REPORT = "factory-events.csv", "report.html"


class FactorySystem(System):
    """Joins a `Production` to the engine, to the result files and to the topics."""

    phases = (Phase.PHYSICS, Phase.CONTACT, Phase.DECIDE)
    file_openings = {_EVENTS: b"time,", _REPORT: PAGE_OPENING}
    settings: Factory

    @classmethod
    def check(cls, scene: Scene) -> None:
        factory: Factory = scene.settings["factory"]
        for package in ("mujoco", "zxingcpp", *["onnxruntime"] * bool(factory.keys.cameras)):
            if not importlib.util.find_spec(package):
                raise factory.entry.error(missing_extra("a factory", package, "factory"))

    @classmethod
    def names(cls, scene: Scene) -> dict[str, list[str]]:
        return factory_names(scene.settings["factory"])

    @classmethod
    def displays(cls, scene: Scene) -> dict[str, str]:
        cameras = scene.settings["factory"].keys.cameras
        return {CARGO_TOPIC: "MarkerArray"} | {f"/{c.id}/image_raw": "Image" for c in cameras}

    def setup(self) -> None:
        from vdsim_ros.factory import production, report
        from vdsim_ros.factory.topics import production as topics

        self.production = production.Production(self.settings, self.engine)
        self._report, self._topics = report, topics
        self._contacts: Contacts = self.engine.system("contacts")

    def step(self, phase: Phase) -> None:
        if phase is Phase.PHYSICS:
            self.production.move(self.dt)
        elif phase is Phase.DECIDE:
            self.production.decide(self._contacts.latest)
        elif begun := self.production.new_contacts():
            self._contacts.begun += begun
            if not self.engine.steps:
                problems = (f"{c.agent} starts touching '{c.other}'" for c in begun)
                self.warnings = tuple(str(self.settings.entry.error(text)) for text in problems)

    def add(self, _row: int, agent: Agent) -> None:
        if agent.name in self.settings.names:
            raise SceneError(f"the factory has a '{agent.name}' already", key="name")

    def place(self, _placements: Mapping[int, Placement]) -> None:
        if self.engine.scene.ground != self.production.scene.ground:
            raise PlacementError("a factory's floor cannot change its height")
        self.production.dispatcher.follow_agents()

    def remove(self, _row: int, _agent: Agent) -> None:
        self.production.dispatcher.follow_agents()

    def replace(self, _row: int, _before: Agent, _placement: Placement) -> None:
        check_layout(self.settings, self.engine.scene.agents, Report())
        self.production.dispatcher.follow_agents()

    def shift_clock(self, _steps: int, _seconds: float) -> None:
        self.production.capture(list(self.production.inspection.periods))

    def save(self) -> Any:
        return self.production.save()

    def restore(self, saved: Any) -> None:
        self.production.restore(saved)

    def verdicts(self) -> "list[Verdict]":
        return self.production.verdicts()

    def fingerprint(self) -> bytes:
        cargo, arms = self.production.boxes.shapes, self.production.state.arms.values()
        arrays = [*(arm.joints for arm in arms), cargo["pos"], cargo["rot"]]
        return b"".join(array.tobytes() for array in arrays)

    def summary(self) -> Any:
        return self._report.summary_of(self.production)

    def summary_lines(self, folder: Path) -> list[str]:
        counts, blocked = self.production.counts(), self.production.state.blocked
        return [
            ", ".join(f"{name} {value}" for name, value in counts.items() if type(value) is int),
            *(f"{who} is blocked: {reason}" for who, reason in blocked.items()),
            f"The factory's report is {folder / _REPORT}",
        ]

    def files(self) -> dict[str, str]:
        events = self._report.events_csv(self.production.state)
        return {_EVENTS: events, _REPORT: self._report.report_html(self.production)}

    def topics(self) -> Iterable[Topic]:
        return self._topics.factory_topics(self.production)

    def inputs(self) -> Iterable[Input]:
        from vdsim_ros.factory.topics.arm_inputs import arm_inputs

        arms = map(self.sim.factory.arm, self.production.state.arms)
        return [each for arm in arms for each in arm_inputs(arm)]

    def static_frames(self) -> list[dict[str, Any]]:
        return self._topics.fixed_links(self.production)

    def markers(self) -> list[dict[str, Any]]:
        return self._topics.equipment_markers(self.production)
