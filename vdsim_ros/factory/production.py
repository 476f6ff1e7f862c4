"""A working factory, and the order of its step."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from vdsim_ros.core.contact import Contact
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.factory.arms.arm import Arm
from vdsim_ros.factory.dispatch import Dispatcher
from vdsim_ros.factory.flow import Flow
from vdsim_ros.factory.moving_shapes import SEARCH_RAD, MovingShapes, Surroundings
from vdsim_ros.factory.robots import FactoryRobots
from vdsim_ros.factory.standstills import find_standstills
from vdsim_ros.factory.state import Job, State, orders_of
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
    """The factory's arms, each at home. Raises SceneError."""
    return {k.id: Arm(k, factory.entry_of(k), scene.ground.height) for k in factory.keys.arms}


class Production:
    """The arms, belts, cameras and orders of a factory at work."""

    def __init__(self, factory: Factory, engine: "Engine") -> None:
        """Raises SceneError for a pose or a station out of reach, and for a bad colour model."""
        self._engine, scene = engine, engine.scene
        self._mujoco: MujocoSystem = engine.system("mujoco")
        assert self._mujoco.boxes
        self.scene, self.factory, self.boxes = scene, factory, self._mujoco.boxes
        self._robots = robots = FactoryRobots(factory, engine)
        self.state = state = State(arms_of(scene, factory), {name: Job() for name in robots.names})
        state.unsearched_rad = dict.fromkeys(state.arms, 0.0)
        self.orders = orders_of(factory, scene.seed)
        self.inspection = Inspection(scene, factory, state, self.orders)
        self.shapes = MovingShapes(factory, state.arms, scene.ground.height)
        self._flow = Flow(factory, state, self.boxes, scene.ground.height)
        self._stations = Stations(scene, factory, state, self.boxes, robots)
        self.dispatcher = Dispatcher(factory, state, robots)
        self._period = scene.timing.steps_at(_DECISION_HZ)
        engine.world.equipment = self.visible_shapes

    def visible_shapes(self) -> ShapeSet:
        """The belts, arms and cargo as they are now, with the labels."""
        tops = [item.top for item in self.state.items.values()]
        return self.shapes.now(self.boxes.shapes[list(self.state.items)], {}, tops)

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
                self._stations.use_tool(arm, action)

    def decide(self, contacts: Sequence[Contact]) -> None:
        """Runs the line, given the contacts that began in this step."""
        state, step, amrs = self.state, self._engine.steps, self._robots.all_amrs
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
            state.arbiter.begin_decision()
            self._flow.follow_cargo(dt)
            self._flow.admit(self.orders)
            self._stations.assign()
            self.dispatcher.dispatch()
            self._flow.drive_belts()
            self.inspection.inspect(due)
            find_standstills(self.factory, state)
        elif due:
            self.inspection.inspect(due)

    def capture(self, cameras: Sequence[str]) -> None:
        engine = self._engine
        seen = engine.world.snapshot(engine.bodies).of_world(0)
        self.inspection.capture(cameras, seen, engine.steps, engine.time)

    def counts(self) -> dict[str, float | None]:
        state, leads = self.state, list(self.state.delivered.values())
        open_since = (t for order, t in state.issue_times.items() if order not in state.delivered)
        return {
            "orders_issued": state.issued,
            "entered_line": state.counts["entered"],
            "delivered": len(leads),
            "contact_checks": int(self._mujoco.checked_steps[0]),
            "amr_contacts": state.counts["amr_contacts"],
            "read_failures": state.counts["read_failed"],
            "arm_contacts": state.counts["arm_contacts"],
            "cargo_lost": state.counts["lost"],
            "mean_lead_time": sum(leads) / len(leads) if leads else None,
            "orders_open": state.issued - len(leads),
            "oldest_open_age": state.time - next(open_since, state.time),
            "blocked": len(state.blocked),
        }

    def verdicts(self) -> list[Verdict]:
        """The verdicts on those of the scene's `expect:` that are about the factory."""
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

    def save(self) -> Saved:
        return self.state.copy(), dict(self.inspection.samples)

    def restore(self, saved: Saved) -> None:
        # In place, since all of its parts hold the state.
        vars(self.state).update(vars(saved[0].copy()))
        self.state.latest = [event for event in self.state.latest if event.time == 0]
        self.inspection.samples = dict(saved[1])
        self._robots.follow_agents()
        for arm in self.state.arms.values():
            self.shapes.place(arm, arm.joints)

    def new_contacts(self) -> list[Contact]:
        """What the arms have begun to touch. An arm is searched when it has moved, or is due."""
        state, is_due = self.state, self.state.steps % self._period == 0
        if not (arms := [n for n in state.arms if is_due or state.unsearched_rad[n] >= SEARCH_RAD]):
            return []
        engine, boxes, new = self._engine, list(state.items), []
        holders = {boxes.index(grip.box): arm for arm, grip in state.grips.items()}
        moving, world = self.shapes.now(self.boxes.shapes[boxes], holders), engine.world
        names = {row: agent.name for row, agent in engine.agents.items()}
        around = Surroundings(world, world.agents.shapes(engine.bodies), names)
        since = state.time - max(LET_GO_S, 2 * self._period * self.scene.timing.dt)
        for name in arms:
            state.unsearched_rad[name] = 0.0
            for kind, other, hit in self.shapes.contacts(name, moving, around):
                first, second = sorted((name, other)) if kind == "arm" else (name, other)
                if state.touched_at.get((first, kind, second), -np.inf) < since:
                    x, y, z = hit.normal
                    normal = (x, y, z) if first == name else (-x, -y, -z)
                    speed = state.arms[name].tool_speed
                    details = (hit.position, speed, normal, hit.depth, speed)
                    new.append(Contact(engine.time, first, second, kind, *details))
                state.touched_at[first, kind, second] = state.time
        return new
