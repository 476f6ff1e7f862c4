"""The keys of `factory:`, and a factory with its files read and its routes found."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import atan2, cos, dist, hypot, sin
from typing import Annotated

from pydantic import Field, model_validator

from vdsim_ros.formats.images import Texture
from vdsim_ros.formats.schema import (
    NO_BOOL,
    AtKeyError,
    Name,
    Number,
    Schema,
    Text,
    bounded,
    sized,
    written_as,
)
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.scene.agents.amr import Cargo
from vdsim_ros.scene.agents.sensor_params import Camera
from vdsim_ros.scene.factory.arms import ArmKeys, Coordinate, Seconds
from vdsim_ros.scene.factory.line import Line
from vdsim_ros.scene.world.obstacles import Color

MOST_ORDERS = 100_000
# Where cargo is while any robot has it.
ROBOTS = "a robot"
# Around cargo, at the ends of a belt and in a buffer.
_SPARE_M = 0.05
_Place = Annotated[tuple[Coordinate, ...], sized(2)]
_Pose = Annotated[tuple[Coordinate, ...], sized(3)]
_Length = Annotated[float, bounded(ge=0.02, le=10), NO_BOOL]
_Height = Annotated[float, bounded(ge=0.1, le=10), NO_BOOL]


class Product(Schema):
    """A box with a label on top. `seen_as` is what the colour model must call it."""

    id: Name
    size: Annotated[tuple[_Length, ...], sized(3)] = (0.3, 0.24, 0.16)
    mass: Annotated[float, bounded(ge=0.05, le=1e4), NO_BOOL] = 3.0
    friction: Annotated[float, bounded(ge=0.01, le=3), NO_BOOL] = 0.6
    color: Color
    seen_as: Text | None = None
    label_size: _Length = 0.1

    @model_validator(mode="after")
    def _has_room(self) -> "Product":
        if not max(self.size[:2]) / 20 <= self.label_size <= min(self.size[:2]):
            span = f"{max(self.size[:2]) / 20:g} to {min(self.size[:2]):g} m"
            raise AtKeyError("label_size", f"expected {span}, to fit the top of the box")
        return self

    @property
    def as_load(self) -> Cargo:
        length, width, height = self.size
        return Cargo(self.mass, (length, width, height), self.friction, 0.1, (0.0, 0.0, 0.0))


class Orders(Schema):
    """Each is issued up to `jitter` s late, for one of `products`. `label` is an image."""

    id: Text = "order"
    count: Annotated[int, Field(ge=0, le=MOST_ORDERS), NO_BOOL] = 1
    start: Seconds = 0.0
    every: Seconds = 0.0
    jitter: Seconds = 0.0
    products: tuple[Text, ...] = ()
    source: Annotated[Text, Field(alias="from")]
    to: Text
    label: Text | None = None

    @property
    def ids(self) -> Iterator[str]:
        """A single order keeps its `id` as it is."""
        return (self.id + f"-{k + 1:03}" * (self.count > 1) for k in range(self.count))


class Conveyor(Schema):
    """A belt between two points. At its end, cargo may pass onto the `next`."""

    id: Name
    start: Annotated[_Place, Field(alias="from")]
    to: _Place
    width: _Length = 0.5
    height: _Height = 0.6
    speed: Annotated[float, bounded(ge=0.001, le=2), NO_BOOL] = 0.4
    gap: _Length = 0.25
    next: Text | None = None

    @property
    def length(self) -> float:
        return dist(self.start, self.to)

    @property
    def yaw(self) -> float:
        return atan2(self.to[1] - self.start[1], self.to[0] - self.start[0])

    def point(self, along: float, left: float = 0.0) -> tuple[float, float]:
        return beside(self.start, self.yaw, along, left)


class Buffer(Schema):
    """A table with rows and columns of `slots`. What is delivered there leaves after `dwell` s."""

    id: Name
    pos: _Place
    yaw: Number = 0.0
    height: _Height = 0.6
    slots: Annotated[tuple[Annotated[int, Field(ge=1, le=10), NO_BOOL], ...], sized(2)] = (1, 1)
    dwell: Seconds | None = None


class Dock(Schema):
    """Where a robot stands for an arm. Others wait at the x, y and yaw of `queue`."""

    id: Name
    pos: _Place
    yaw: Number = 0.0
    queue: tuple[_Pose, ...] = ()


class StationOptics(Camera):
    """A camera's `params`, with a reader's defaults."""

    height: Annotated[int, Field(ge=1, le=8192), NO_BOOL] = 640
    fov_deg: Annotated[float, bounded(ge=0.01, le=179), NO_BOOL] = 40.0


class StationCamera(Schema):
    """It looks at cargo that has come `at` metres along a belt, from `height` above that."""

    id: Name
    conveyor: Text
    at: Annotated[float, bounded(ge=0, le=1e5), NO_BOOL]
    height: Annotated[float, bounded(ge=0.1, le=50), NO_BOOL] = 0.9
    tilt_deg: Annotated[float, bounded(ge=-85, le=85), NO_BOOL] = 0.0
    rate: Annotated[float, bounded(ge=0.1, le=1e3), NO_BOOL] = 10.0
    params: StationOptics = StationOptics.model_construct()
    model: Text | None = None
    classes: tuple[Text, ...] = ()
    min_confidence: Annotated[float, bounded(ge=0, le=1), NO_BOOL] = 0.8


class Station(Schema):
    """An arm takes cargo between two conveyors, buffers or docks, `lift` above the higher."""

    arm: Text
    source: Annotated[Text, Field(alias="from")]
    to: Text
    lift: Annotated[float, bounded(ge=0.01, le=2), NO_BOOL] = 0.15


class FactoryKeys(Schema):
    """`robots` is how many AMRs work for it, and `in_line` the most cargo that it holds at once."""

    robots: Annotated[int, Field(ge=0, le=1000), NO_BOOL] | None = None
    parking: tuple[_Pose, ...] = ()
    in_line: Annotated[int, Field(ge=1, le=100), NO_BOOL] = 12
    products: tuple[Product, ...] = ()
    orders: tuple[Orders, ...] = ()
    conveyors: tuple[Conveyor, ...] = ()
    buffers: tuple[Buffer, ...] = ()
    docks: tuple[Dock, ...] = ()
    cameras: tuple[StationCamera, ...] = ()
    arms: tuple[ArmKeys, ...] = ()
    stations: tuple[Station, ...] = ()
    line: Annotated[Line | None, written_as(str | Line)] = None


@dataclass(frozen=True)
class Factory:
    """`labels` and `models` are by the paths in `keys`."""

    keys: FactoryKeys
    robots: tuple[str, ...]
    labels: dict[str, Texture] = field(repr=False)
    models: dict[str, bytes] = field(repr=False)
    entry: SourceValue = field(compare=False, repr=False)

    @cached_property
    def places(self) -> dict[str, Conveyor | Buffer | Dock]:
        keys = self.keys
        every: list[Conveyor | Buffer | Dock] = [*keys.conveyors, *keys.buffers, *keys.docks]
        return {place.id: place for place in every}

    @property
    def names(self) -> list[str]:
        """Of all its equipment."""
        return [*self.places, *(c.id for c in self.keys.cameras), *(a.id for a in self.keys.arms)]

    @cached_property
    def conveyors(self) -> dict[str, Conveyor]:
        return {conveyor.id: conveyor for conveyor in self.keys.conveyors}

    @cached_property
    def products(self) -> dict[str, Product]:
        return {product.id: product for product in self.keys.products}

    @cached_property
    def largest(self) -> tuple[float, ...]:
        """The length, width and height that hold any product."""
        sizes = [product.size for product in self.keys.products] or [(0.3, 0.24, 0.16)]
        return tuple(map(max, zip(*sizes, strict=True)))

    @cached_property
    def end_m(self) -> float:
        """How far from either end of a belt cargo is put and taken."""
        return hypot(*self.largest[:2]) / 2 + _SPARE_M

    @property
    def slot_m(self) -> tuple[float, float]:
        return self.largest[0] + 2 * _SPARE_M, self.largest[1] + 2 * _SPARE_M

    def slots(self, buffer: Buffer) -> list[tuple[float, float]]:
        (along, across), (length, width) = buffer.slots, self.slot_m
        return [
            beside(
                buffer.pos,
                buffer.yaw,
                (i - (along - 1) / 2) * length,
                (j - (across - 1) / 2) * width,
            )
            for i in range(along)
            for j in range(across)
        ]

    def node(self, place: str) -> str:
        """All docks are one place to a route, since a robot goes from any to any."""
        return ROBOTS if isinstance(self.places[place], Dock) else place

    @cached_property
    def routes(self) -> dict[tuple[str, str], tuple[tuple[Station | None, str], ...]]:
        """By node and destination, the fewest hops. Each has its station, or None between belts."""
        hops: list[tuple[str, Station | None, str]]
        hops = [(belt.id, None, belt.next) for belt in self.keys.conveyors if belt.next]
        hops += [(self.node(s.source), s, self.node(s.to)) for s in self.keys.stations]
        routes: dict[tuple[str, str], tuple[tuple[Station | None, str], ...]] = {}
        for goal in dict.fromkeys(orders.to for orders in self.keys.orders):
            routes[goal, goal], reached = (), [goal]
            for node in reached:
                for source, station, to in hops:
                    if to == node and (source, goal) not in routes:
                        routes[source, goal] = ((station, to), *routes[to, goal])
                        reached.append(source)
        return routes

    def unloading(self, station: Station, goal: str) -> Station | None:
        """The station that takes from a robot what this one has put on it for a destination."""
        route = self.routes.get((ROBOTS, goal)) if self.node(station.to) == ROBOTS else None
        return route[0][0] if route else None

    def entry_of(self, part: Schema) -> SourceValue:
        """Where an element of one of the lists was written."""
        return next(
            self.entry.items()[name].elements()[index]
            for name, parts in self.keys
            if isinstance(parts, tuple)
            for index, candidate in enumerate(parts)
            if candidate is part
        )


def beside(origin: tuple[float, ...], yaw: float, ahead: float, left: float) -> tuple[float, float]:
    """A point of a level frame, in the world."""
    c, s = cos(yaw), sin(yaw)
    return origin[0] + c * ahead - s * left, origin[1] + s * ahead + c * left
