"""A working factory, and the order of its step."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from vdsim_ros.core.contact import Contact
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.factory.arms.arm import Arm
from vdsim_ros.factory.carriers import FactoryRobots
from vdsim_ros.factory.dispatch import Dispatcher
from vdsim_ros.factory.flow import Flow
from vdsim_ros.factory.moving_shapes import SEARCH_RAD, MovingShapes
from vdsim_ros.factory.standstills import find_standstills
from vdsim_ros.factory.state import Errand, State, orders_of
from vdsim_ros.factory.stations import Stations
from vdsim_ros.factory.vision.inspection import Inspection
from vdsim_ros.multibody.system import MujocoSystem
from vdsim_ros.scene.expectations import FACTORY_METRICS
from vdsim_ros.scene.factory.keys import Factory
from vdsim_ros.scene.model import Scene
from vdsim_ros.sensors.ray_sensors import LazySample
from vdsim_ros.sim.expectations import Verdict, judge_metric
from vdsim_ros.world.contacts import LET_GO_S
from vdsim_ros.world.geometry.shapes import ShapeSet

if TYPE_CHECKING:
    from vdsim_ros.sim.engine import Engine

_DECISION_HZ = 10.0
_METRICS_OF_PROGRESS = {"delivered", "orders_open", "oldest_open_age", "blocked"}
Saved = tuple[State, dict[str, LazySample]]


def arms_of(scene: Scene, factory: Factory) -> dict[str, Arm]:
    """At home. Raises SceneError."""
    return {k.id: Arm(k, factory.entry_of(k), scene.ground.height) for k in factory.keys.arms}


class Production:
    """The arms, belts, cameras and orders of a factory at work."""

    def __init__(self, factory: Factory, engine: "Engine") -> None:
        """Raises SceneError for a pose or a station out of reach, and for a bad colour model."""
        self._engine, scene = engine, engine.scene
        self._mujoco: MujocoSystem = engine.system("mujoco")
        assert self._mujoco.boxes
        self.scene, self.factory, self.boxes = scene, factory, self._mujoco.boxes
        self._carriers = carriers = FactoryRobots(factory, engine)
        floor_z = scene.ground.height
        self.state = State(arms_of(scene, factory), {name: Errand() for name in carriers.names})
        self.orders = orders_of(factory, scene.seed)
        self.inspection = Inspection(scene, factory, self.orders)
        self.shapes = MovingShapes(factory, self.state.arms, floor_z)
        self._flow = Flow(factory, self.orders, self.boxes, floor_z)
        self._stations = Stations(scene, factory, self.state.arms, self.boxes, carriers)
        self._dispatcher = Dispatcher(factory, carriers)
        self._period = scene.timing.steps_at(_DECISION_HZ)
        self._place_arms()
        engine.world.equipment = self.seen

    def follow_agents(self) -> None:
        """Robots may have come or gone."""
        self._carriers.follow_agents()
        self._dispatcher.call_roll(self.state)

    def seen(self) -> ShapeSet:
        """Its belts, arms and cargo as they are now, with the labels."""
        items = self.state.items
        return self.shapes.now(
            self.boxes.shapes[list(items)], {}, [item.top for item in items.values()]
        )

    def move(self, dt: float) -> None:
        """Moves the arms and what they hold, after MuJoCo's steps."""
        state = self.state
        state.steps, state.latest = state.steps + 1, []
        state.time = state.steps * self.scene.timing.dt_ns / NS_PER_S
        for name, arm in state.arms.items():
            before = arm.joints
            action = arm.step(dt)
            if arm.joints is not before or name in state.grips:
                tool_w = self.shapes.place(arm, arm.joints)
                state.unsearched_rad[name] += float(np.abs(arm.joints - before).max())
                if grip := state.grips.get(name):
                    self.boxes.carry(grip.box, tool_w @ grip.pose_t, dt)
            if action:
                self._stations.use_tool(state, arm, action)

    def decide(self, contacts: Sequence[Contact]) -> None:
        """Runs the line, given the contacts that began in this step."""
        state, step, amrs = self.state, self._engine.steps, self._carriers.all_amrs
        for contact in contacts:
            of_amr = contact.agent in amrs or (contact.kind == "agent" and contact.other in amrs)
            state.counts["amr_contacts"] += of_amr
            state.counts["arm_contacts"] += contact.agent in state.arms
            if of_amr or contact.agent in state.arms:
                state.log("contact", "", contact.agent, contact.other)
        if due := [name for name, period in self.inspection.periods.items() if step % period == 0]:
            self.capture(due)
        if state.steps % self._period == 0:
            dt = self._period * self.scene.timing.dt * bool(state.steps)
            for name, activity in state.activities.items():
                state.seconds.setdefault(name, defaultdict(float))[activity] += dt
            state.turns.begin_decision()
            self._flow.follow_cargo(state, dt)
            self._flow.admit(state)
            self._stations.assign(state)
            self._dispatcher.dispatch(state)
            self._flow.drive_belts(state)
        if due or state.steps % self._period == 0:
            self.inspection.inspect(state, due)
        if state.steps % self._period == 0:
            find_standstills(self.factory, state)

    def capture(self, cameras: Sequence[str]) -> None:
        engine = self._engine
        seen = engine.world.snapshot(engine.bodies).of_world(0)
        self.inspection.capture(cameras, seen, engine.steps, engine.time)

    def counts(self) -> dict[str, float | None]:
        state, leads = self.state, list(self.state.delivered.values())
        ages = (
            state.time - t for name, t in state.issue_times.items() if name not in state.delivered
        )
        return {
            "orders_issued": state.counts["issued"],
            "entered_line": state.counts["entered"],
            "delivered": len(leads),
            "contact_checks": int(self._mujoco.checked_steps[0]),
            "amr_contacts": state.counts["amr_contacts"],
            "read_failures": state.counts["read_failed"],
            "arm_contacts": state.counts["arm_contacts"],
            "cargo_lost": state.counts["lost"],
            "mean_lead_time": sum(leads) / len(leads) if leads else None,
            "orders_open": state.issued - len(leads),
            "oldest_open_age": next(ages, 0.0),
            "blocked": len(state.blocked),
        }

    def verdicts(self) -> list[Verdict]:
        """Those of the scene's `expect:` that are about the factory."""
        state, counts, verdicts = self.state, self.counts(), []
        for e in self.scene.expect:
            if e.metric in FACTORY_METRICS:
                name, passed, found = judge_metric(e.metric, counts[e.metric], e.min, e.max)
                verdicts.append(Verdict("factory", e.name or name, passed, found))
        # A line that stands for good touches and loses nothing, and must not pass for that.
        metrics = {expectation.metric for expectation in self.scene.expect}
        causes = dict.fromkeys([*state.standing_boxes.values(), *state.standing_backlogs.values()])
        if causes and metrics and not metrics & _METRICS_OF_PROGRESS:
            found = "; ".join(f"{who} is blocked: {reason}" for who, reason in causes)
            verdicts.append(Verdict("factory", "its orders can go on", False, found))
        return verdicts

    def fingerprint(self) -> bytes:
        """Of its arms and its cargo."""
        joints = [arm.joints for arm in self.state.arms.values()]
        return b"".join(
            np.ascontiguousarray(a).tobytes()
            for a in (*joints, self.boxes.shapes["pos"], self.boxes.shapes["rot"])
        )

    def saved(self) -> Saved:
        return _copied(self.state), dict(self.inspection.samples)

    def restore(self, saved: Saved) -> None:
        self.state, self.inspection.samples = _copied(saved[0]), dict(saved[1])
        self.state.latest = [event for event in self.state.latest if event.time == 0]
        self._carriers.follow_agents()
        self._place_arms()

    def _place_arms(self) -> None:
        for arm in self.state.arms.values():
            self.shapes.place(arm, arm.joints)

    def new_contacts(self) -> list[Contact]:
        """What the arms have begun to touch. An arm is searched when it has moved, or is due."""
        state, is_due = self.state, self.state.steps % self._period == 0
        if not (arms := [n for n in state.arms if is_due or state.unsearched_rad[n] >= SEARCH_RAD]):
            return []
        engine, boxes, new = self._engine, list(state.items), []
        holders = {boxes.index(grip.box): arm for arm, grip in state.grips.items()}
        around: tuple[Any, ...] = (self.shapes.now(self.boxes.shapes[boxes], holders), engine.world)
        names = {row: agent.name for row, agent in engine.agents.items()}
        around += (engine.world.agents.shapes(engine.bodies), names)
        since = state.time - max(LET_GO_S, 2 * self._period * self.scene.timing.dt)
        for name in arms:
            state.unsearched_rad[name] = 0.0
            for kind, other, position, (x, y, z), depth in self.shapes.met(name, *around):
                first, second = sorted((name, other)) if kind == "arm" else (name, other)
                if state.touching.get((first, kind, second), -np.inf) < since:
                    normal = (x, y, z) if first == name else (-x, -y, -z)
                    speed = state.arms[name].tool_speed
                    details = (position, speed, normal, depth)
                    new.append(Contact(engine.time, first, second, kind, *details))
                state.touching[first, kind, second] = state.time
        return new


def _copied(state: State) -> State:
    """Events and frames never change, so the copy shares them."""
    copy = deepcopy(replace(state, events=[], frames={}))
    return replace(
        copy, events=list(state.events), frames={k: dict(v) for k, v in state.frames.items()}
    )
