"""Whether a factory's parts fit together. What needs kinematics is left to the simulation."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from math import cos
from typing import Any

from vdsim_ros.core.errors import suggestion
from vdsim_ros.core.names import is_one_line
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.scene.factory.arms import HOME
from vdsim_ros.scene.factory.keys import MOST_ORDERS, ROBOTS, Conveyor, Factory, Orders, beside
from vdsim_ros.scene.model import Agent

_JOINT_M = 0.05
_LONGEST_ORDER_ID = 100


def check_layout(factory: Factory, agents: Sequence[Agent], report: Report) -> None:
    """Raises SceneError unless the factory's parts fit each other and these agents."""
    _check_ids(factory, agents)
    for conveyor in factory.keys.conveyors:
        _check_conveyor(factory, conveyor)
    _check_cameras(factory)
    _check_arms(factory)
    taken: set[str] = set()
    for orders in factory.keys.orders:
        _check_orders(factory, orders, taken)
    for orders in factory.keys.orders:
        _check_route(factory, orders, [a for a in agents if a.name in factory.robots], report)


def _require(entry: SourceValue, key: str, name: str, kind: str, known: Collection[str]) -> None:
    if name not in known:
        hint = suggestion(name, known) or f"; there are {', '.join(known)}" * bool(known)
        raise entry.error_at(key, f"no {kind} is called '{name}'{hint}")


def _check_ids(factory: Factory, agents: Sequence[Agent]) -> None:
    keys = factory.keys
    equipment = (*keys.conveyors, *keys.buffers, *keys.docks, *keys.cameras, *keys.arms)
    reserved = dict.fromkeys(("factory", "orders", "vdsim", "sim", "map"), "the simulator")
    for parts, owners in (
        (equipment, reserved | {agent.name: agent.label for agent in agents}),
        (keys.products, {}),
    ):
        for part in parts:
            entry, name = factory.entry_of(part), dict(part)["id"]
            if (owner := owners.setdefault(name, entry.key)) != entry.key:
                raise entry.error_at("id", f"repeated id '{name}'; {owner} has it too")


def _check_conveyor(factory: Factory, belt: Conveyor) -> None:
    entry = factory.entry_of(belt)
    if belt.length < 2 * factory.end_m:
        problem = f"expected a belt of at least {2 * factory.end_m:.2f} m, found {belt.length:.2f}"
        raise entry.error_at("to", problem)
    if belt.next is None:
        return
    _require(entry, "next", belt.next, "conveyor", factory.conveyors)
    after = factory.conveyors[belt.next]
    dx, dy = belt.to[0] - after.start[0], belt.to[1] - after.start[1]
    along, left = beside((0.0, 0.0), -after.yaw, dx, dy)
    if not (abs(along) <= _JOINT_M and abs(left) <= _JOINT_M and cos(after.yaw - belt.yaw) > 0.8):
        rule = "must begin where this belt ends, and turn by at most 35 degrees"
        raise entry.error_at("next", f"{after.id} {rule}; an arm can bridge anything else")
    if not -_JOINT_M <= after.height - belt.height <= 0:
        raise entry.error_at("next", f"{after.id} must be level with it, or up to 5 cm lower")
    for _ in factory.conveyors:
        if after is belt:
            raise entry.error_at("next", "leads back to this belt")
        after = factory.conveyors.get(after.next or "", after)


def _check_cameras(factory: Factory) -> None:
    for camera in factory.keys.cameras:
        entry = factory.entry_of(camera)
        _require(entry, "conveyor", camera.conveyor, "conveyor", factory.conveyors)
        low, high = factory.end_m, factory.last_stop(factory.conveyors[camera.conveyor])
        if not low <= camera.at <= high:
            span = f"{low + 0.005:.2f} to {high - 0.005:.2f} m"
            raise entry.error_at("at", f"expected {span} along its belt")
        if camera.height < (tallest := factory.largest[2]) + 0.05:
            raise entry.error_at("height", f"cargo is {tallest:g} m high, and must pass under it")


def _check_arms(factory: Factory) -> None:
    arms = {arm.id: arm for arm in factory.keys.arms}
    for arm in arms.values():
        entry, names = factory.entry_of(arm), [pose.id for pose in arm.poses]
        for index, name in enumerate(names):
            if name in names[:index]:
                raise entry.value["poses"].value[index].error_at("id", f"repeated id '{name}'")
        for index, step in enumerate(arm.program):
            if step.to is not None:
                _require(entry.value["program"].value[index], "to", step.to, "pose", [HOME, *names])
    for station in factory.keys.stations:
        entry = factory.entry_of(station)
        _require(entry, "arm", station.arm, "arm", arms)
        for key, name in (("from", station.source), ("to", station.to)):
            _require(entry, key, name, "conveyor, buffer or dock", factory.places)
        if factory.node(station.source) == factory.node(station.to):
            problem = "expected another place; two docks need a buffer between them"
            raise entry.error_at("to", problem)
        if arms[station.arm].program:
            raise entry.error_at("arm", "this arm has a program; it can do one or the other")


def _check_orders(factory: Factory, orders: Orders, taken: set[str]) -> None:
    entry = factory.entry_of(orders)
    _require(entry, "from", orders.source, "conveyor", factory.conveyors)
    ends = [name for name in factory.places if name not in factory.docks]
    _require(entry, "to", orders.to, "conveyor or buffer", ends)
    if not factory.products:
        raise entry.error("the factory has no 'products'")
    for product in orders.products:
        _require(entry, "products", product, "product", factory.products)
    if not (0 < len(orders.id) <= _LONGEST_ORDER_ID and is_one_line(orders.id)):
        raise entry.error_at("id", f"expected 1 to {_LONGEST_ORDER_ID} characters on one line")
    if repeated := taken.intersection(orders.ids):
        raise entry.error_at("id", f"repeated order '{min(repeated)}'; give each entry its own id")
    taken.update(orders.ids)
    if len(taken) > MOST_ORDERS:
        raise entry.error_at("count", f"expected at most {MOST_ORDERS:,} orders in all")


def _check_route(
    factory: Factory, orders: Orders, robots: list[Agent[Any]], report: Report
) -> None:
    entry = factory.entry_of(orders)
    if (route := factory.routes.get((orders.source, orders.to))) is None:
        raise entry.error_at("to", f"no belts and stations lead there from {orders.source}")
    nodes = [orders.source, *(hop.to for hop in route)]
    if ROBOTS in nodes and not robots:
        problem = "needs a robot, and no AMR has 'control: internal' without goals or payload"
        report.warn(entry, problem)
    belts = [factory.conveyors[node] for node in nodes if node in factory.conveyors]
    arms = [arm for arm in factory.keys.arms if any(s and s.arm == arm.id for s, _ in route)]
    unlike = {robot.model: robot.name for robot in reversed(robots) if ROBOTS in nodes}
    for name in dict.fromkeys(orders.products or factory.products):
        product = factory.products[name]
        problems = [("size", f"is wider than {b.id}") for b in belts if product.size[1] > b.width]
        too_weak = [arm for arm in arms if product.mass > arm.model.payload_kg]
        problems += [("mass", f"{arm.id} lifts {arm.model.payload_kg:g} kg") for arm in too_weak]
        for amr, robot in unlike.items():
            laden = replace(amr, cargo=product.as_load)
            if laden.half_size != amr.half_size:
                problems.append(("size", f"overhangs the deck of {robot}"))
            if laden.overload:
                problems.append(("mass", f"overloads {robot}: {laden.overload}"))
        if problems:
            raise factory.entry_of(product).error_at(*problems[0])
