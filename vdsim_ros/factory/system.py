"""A working factory, and the order of its step."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Table, copy_views
from vdsim_ros.core.contact import Contact
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.factory.arms.arm import Arm
from vdsim_ros.factory.dispatch import Carriers, Dispatcher
from vdsim_ros.factory.flow import Flow
from vdsim_ros.factory.moving_shapes import SEARCH_RAD, MovingShapes
from vdsim_ros.factory.standstills import find_standstills
from vdsim_ros.factory.state import Errand, State, orders_of
from vdsim_ros.factory.stations import Stations
from vdsim_ros.factory.vision.inspection import Inspection
from vdsim_ros.multibody.system import MujocoSystem
from vdsim_ros.scene.factory.keys import Factory
from vdsim_ros.scene.model import Scene
from vdsim_ros.sensors.ray_sensors import LazySample
from vdsim_ros.world.contacts import LET_GO_S
from vdsim_ros.world.geometry.shapes import ShapeSet
from vdsim_ros.world.world import World

_DECISION_HZ = 10.0
_METRICS_OF_PROGRESS = {"delivered", "orders_open", "oldest_open_age", "blocked"}
Saved = tuple[State, dict[str, LazySample]]


def arms_of(scene: Scene, factory: Factory) -> dict[str, Arm]:
    """At home. Raises SceneError."""
    return {k.id: Arm(k, factory.entry_of(k), scene.ground.height) for k in factory.keys.arms}


class FactorySystem:
    """Raises SceneError for a pose or a station out of reach, and for a bad colour model."""

    def __init__(
        self,
        scene: Scene,
        factory: Factory,
        world: World,
        bodies: Table,
        floor: MujocoSystem,
        carriers: Carriers,
    ) -> None:
        assert floor.boxes
        self.scene, self.factory, self.floor, self.boxes = scene, factory, floor, floor.boxes
        self._world, self._bodies, floor_z = world, bodies, scene.ground.height
        self.state = State(arms_of(scene, factory), {name: Errand() for name in carriers.names})
        self.orders = orders_of(factory, scene.seed)
        self.inspection = Inspection(scene, factory, self.orders)
        self.shapes = MovingShapes(factory, self.state.arms, floor_z)
        self._flow = Flow(factory, self.orders, self.boxes, floor_z)
        self._stations = Stations(scene, factory, self.state.arms, self.boxes, carriers)
        self._dispatcher = Dispatcher(factory, carriers)
        self._period = scene.timing.steps_at(_DECISION_HZ)
        self._names = [agent.name for agent in scene.agents]
        self._amrs = {agent.name for agent in scene.agents if agent.amr}
        self._place_arms()
        world.equipment = self.seen

    def seen(self) -> ShapeSet:
        """Its belts, arms and cargo as they are now, with the labels."""
        items = self.state.items
        return self.shapes.now(
            self.boxes.shapes[list(items)], {}, [item.top for item in items.values()]
        )

    def move(self, dt: float) -> list[Contact]:
        """After MuJoCo's steps. Returns the arms' new contacts, whose time is to be filled in."""
        state = self.state
        if not dt:
            return self._touches(list(state.arms))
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
        is_due = state.steps % self._period == 0
        return self._touches(
            [n for n in state.arms if is_due or state.unsearched_rad[n] >= SEARCH_RAD]
        )

    def decide(self, step: int, time: float, contacts: Sequence[Contact]) -> None:
        """With the stage's own step and time, and its latest contacts."""
        state = self.state
        for contact in contacts:
            of_amr = contact.agent in self._amrs or (
                contact.kind == "agent" and contact.other in self._amrs
            )
            state.counts["amr_contacts"] += of_amr
            state.counts["arm_contacts"] += contact.agent in state.arms
            if of_amr or contact.agent in state.arms:
                state.log("contact", "", contact.agent, contact.other)
        if due := [name for name, period in self.inspection.periods.items() if step % period == 0]:
            self.capture(due, step, time)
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

    def capture(self, cameras: Sequence[str], step: int, time: float) -> None:
        self.inspection.capture(cameras, self._world.snapshot(self._bodies), step, time)

    def counts(self) -> dict[str, float | None]:
        state, leads = self.state, list(self.state.delivered.values())
        ages = (
            state.time - t for name, t in state.issue_times.items() if name not in state.delivered
        )
        return {
            "orders_issued": state.counts["issued"],
            "entered_line": state.counts["entered"],
            "delivered": len(leads),
            "contact_checks": int(self.floor.checked_steps[0]),
            "amr_contacts": state.counts["amr_contacts"],
            "read_failures": state.counts["read_failed"],
            "arm_contacts": state.counts["arm_contacts"],
            "cargo_lost": state.counts["lost"],
            "mean_lead_time": sum(leads) / len(leads) if leads else None,
            "orders_open": state.issued - len(leads),
            "oldest_open_age": next(ages, 0.0),
            "blocked": len(state.blocked),
        }

    def unforeseen_standstill(self) -> str:
        """Why orders stand for good, if the scene's `expect:` is silent on them; or else empty.

        A line that stands touches and loses nothing, and must not pass for that.
        """
        state, metrics = self.state, {expectation.metric for expectation in self.scene.expect}
        if not metrics or metrics & _METRICS_OF_PROGRESS:
            return ""
        causes = dict.fromkeys([*state.standing_boxes.values(), *state.standing_backlogs.values()])
        return "; ".join(f"{who} is blocked: {reason}" for who, reason in causes)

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
        self.boxes.fit_model()
        self._place_arms()

    def take_over(self, old: "FactorySystem") -> None:
        """From a stage with other agents."""
        copy_views(
            [*self.boxes.tables(), self.floor.checked_steps],
            [*old.boxes.tables(), old.floor.checked_steps],
        )
        self.restore(old.saved())
        self._dispatcher.call_roll(self.state)
        self.floor.read_boxes()

    def _place_arms(self) -> None:
        for arm in self.state.arms.values():
            self.shapes.place(arm, arm.joints)

    def _touches(self, arms: Sequence[str]) -> list[Contact]:
        if not arms:
            return []
        state, boxes, new = self.state, list(self.state.items), []
        holders = {boxes.index(grip.box): arm for arm, grip in state.grips.items()}
        around: tuple[Any, ...] = (self.shapes.now(self.boxes.shapes[boxes], holders), self._world)
        around += (self._world.agents.shapes(self._bodies), self._names)
        since = state.time - max(LET_GO_S, 2 * self._period * self.scene.timing.dt)
        for name in arms:
            state.unsearched_rad[name] = 0.0
            for kind, other, position, (x, y, z), depth in self.shapes.met(name, *around):
                first, second = sorted((name, other)) if kind == "arm" else (name, other)
                if state.touching.get((first, kind, second), -np.inf) < since:
                    normal = (x, y, z) if first == name else (-x, -y, -z)
                    speed = state.arms[name].tool_speed
                    new.append(Contact(0.0, first, second, kind, position, speed, normal, depth))
                state.touching[first, kind, second] = state.time
        return new


def _copied(state: State) -> State:
    """Events and frames never change, so the copy shares them."""
    copy = deepcopy(replace(state, events=[], frames={}))
    return replace(
        copy, events=list(state.events), frames={k: dict(v) for k, v in state.frames.items()}
    )
