"""The keys of `factory:`, and a factory with its files read and its routes found."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import atan2, cos, dist, hypot, sin
from typing import TYPE_CHECKING, Annotated, NamedTuple

from vdsim_ros.core.kinds import SENSOR_TYPES
from vdsim_ros.formats.images import Texture
from vdsim_ros.formats.schema import (
    AtKeyError,
    Coordinate,
    Fraction,
    Name,
    Number,
    Pair,
    Schema,
    Text,
    Triple,
    bounded,
    key,
    written_as,
)
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.scene.agents.amr import Cargo
from vdsim_ros.scene.factory.arms import ArmKeys, Seconds
from vdsim_ros.scene.factory.line import Line
from vdsim_ros.scene.world.parts import Color

if TYPE_CHECKING:
    from vdsim_ros.sensors.camera import CameraParams
    from vdsim_ros.sensors.sensor_type import SensorType
else:
    CameraParams = SENSOR_TYPES["camera"].Params

MOST_ORDERS = 100_000
# Where cargo is while any robot has it.
ROBOTS = "a robot"
# The room around cargo, at the ends of a belt and in a buffer.
_SPARE_M = 0.05
_ID = "A ROS name, unique among equipment and agents."
_Place = Pair[Coordinate]
_Pose = Triple[Coordinate]
_Length = Annotated[float, bounded(ge=0.02, le=10)]
_Height = Annotated[float, bounded(ge=0.1, le=10)]


class Product(Schema):
    """A kind of cargo: a box with a label on top."""

    id: Name = key(..., "", "A ROS name, by which orders ask for it.")
    size: Triple[_Length] = key((0.3, 0.24, 0.16), "m", "Its length, width and height.")
    mass: Annotated[float, bounded(ge=0.05, le=1e4)] = key(3.0, "kg", "The mass of one box.")
    friction: Annotated[float, bounded(ge=0.01, le=3)] = key(
        0.6, "1", "Its friction on belts, tables and decks."
    )
    color: Color = key(..., "1", "A CSS name, `'#rrggbb'` or `[r, g, b]` from 0 to 1.")
    seen_as: Text | None = key(None, "", "What cameras must call its colour, if not `color`.")
    label_size: _Length = key(0.1, "m", "The side of its square label.")

    def check_keys(self) -> None:
        if not max(self.size[:2]) / 20 <= self.label_size <= min(self.size[:2]):
            span = f"{max(self.size[:2]) / 20:g} to {min(self.size[:2]):g} m"
            raise AtKeyError("label_size", f"expected {span}, to fit the top of the box")

    @property
    def as_load(self) -> Cargo:
        length, width, height = self.size
        return Cargo(self.mass, (length, width, height), self.friction, 0.1, (0.0, 0.0, 0.0))


class Orders(Schema):
    """A series of orders, each for one box."""

    id: Text = key("order", "", "The orders' id, which gets a number if there are several.")
    count: Annotated[int, bounded(ge=0, le=MOST_ORDERS)] = key(
        1, "1", "How many orders are issued."
    )
    start: Seconds = key(0.0, "s", "When the first order is due.")
    every: Seconds = key(0.0, "s", "The time from one order to the next.")
    jitter: Seconds = key(0.0, "s", "Each is issued up to this late, as the seed draws it.")
    products: tuple[Text, ...] = key((), "", "The ids to draw from; all products if empty.")
    source: Text = key(..., "", "The conveyor on which each box appears.", alias="from")
    to: Text = key(..., "", "The conveyor or the buffer to which it is delivered.")
    label: Text | None = key(None, "", "An image in place of the QR code of the order's id.")

    @property
    def ids(self) -> Iterator[str]:
        """A single order keeps its `id` as it is."""
        return (self.id + f"-{k + 1:03}" * (self.count > 1) for k in range(self.count))


class Conveyor(Schema):
    """A straight belt between two points."""

    id: Name = key(..., "", _ID)
    start: _Place = key(..., "m", "The x and y at which it begins.", alias="from")
    to: _Place = key(..., "m", "The x and y at which it ends.")
    width: _Length = key(0.5, "m", "The belt's width.")
    height: _Height = key(0.6, "m", "The height of its surface above the floor.")
    speed: Annotated[float, bounded(ge=0.001, le=2)] = key(
        0.4, "m/s", "The belt's speed while it runs."
    )
    gap: _Length = key(0.25, "m", "The room that it keeps between boxes.")
    next: Text | None = key(
        None, "", "A belt that begins at its end, turns by at most 35°, and is at most 5 cm lower."
    )

    @property
    def length(self) -> float:
        return dist(self.start, self.to)

    @property
    def yaw(self) -> float:
        return atan2(self.to[1] - self.start[1], self.to[0] - self.start[0])

    def point(self, along: float, left: float = 0.0) -> tuple[float, float]:
        return beside(self.start, self.yaw, along, left)


class Buffer(Schema):
    """A table with rows and columns of slots for cargo."""

    id: Name = key(..., "", _ID)
    pos: _Place = key(..., "m", "The x and y of its middle.")
    yaw: Number = key(0.0, "rad", "The direction of its length.")
    height: _Height = key(0.6, "m", "The height of its top above the floor.")
    slots: Pair[Annotated[int, bounded(ge=1, le=10)]] = key(
        (1, 1), "1", "How many slots it has along its length, and across it."
    )
    dwell: Seconds | None = key(None, "s", "How long a delivered box stays; for good if absent.")


class Dock(Schema):
    """A place where a robot stands for an arm."""

    id: Name = key(..., "", _ID)
    pos: _Place = key(..., "m", "The x and y at which the robot stands.")
    yaw: Number = key(0.0, "rad", "The robot's heading there.")
    queue: tuple[_Pose, ...] = key(
        (), "m, m, rad", "The x, y and yaw for each waiting robot; the rest wait at their spawns."
    )


class StationCameraParams(CameraParams):
    """The parameters of a station's camera: any camera's, with defaults that suit a reader."""

    height: Annotated[int, bounded(ge=1, le=8192)] = key(640, "px", "The image's height.")
    fov_deg: Annotated[float, bounded(ge=0.01, le=179)] = key(
        40.0, "deg", "The horizontal field of view, from edge to edge."
    )


class StationCamera(Schema):
    """A camera over a belt, which reads each box's QR code and its colour."""

    id: Name = key(..., "", _ID)
    conveyor: Text = key(..., "", "The belt that it looks at.")
    at: Annotated[float, bounded(ge=0, le=1e5)] = key(..., "m", "How far along the belt it looks.")
    height: Annotated[float, bounded(ge=0.1, le=50)] = key(0.9, "m", "Its height above the belt.")
    tilt_deg: Annotated[float, bounded(ge=-85, le=85)] = key(
        0.0, "deg", "Its tilt from the vertical, which moves it to the belt's left."
    )
    rate: Annotated[float, bounded(ge=0.1, le=1e3)] = key(10.0, "Hz", "Its frame rate.")
    params: StationCameraParams = key(
        StationCameraParams.model_construct(), "", "Its image and its lens."
    )
    model: Text | None = key(None, "", "Your own ONNX colour model; the shipped one if absent.")
    classes: tuple[Text, ...] = key((), "", "The model's classes, unless its metadata names them.")
    min_confidence: Fraction = key(0.8, "1", "Under this probability, the colour is `unsure`.")

    @property
    def sensor(self) -> "SensorType":
        """The camera itself, without its mount."""
        return SENSOR_TYPES["camera"](self.id, "camera", self.params)


class Station(Schema):
    """A transfer of cargo by an arm."""

    arm: Text = key(..., "", "The arm's id. An arm may have several stations.")
    source: Text = key(..., "", "A conveyor's end, a buffer or a dock.", alias="from")
    to: Text = key(..., "", "A conveyor's start, a buffer or a dock.")
    lift: Annotated[float, bounded(ge=0.01, le=2)] = key(
        0.15, "m", "How far the box is lifted above the higher of the two places."
    )


class FactoryKeys(Schema):
    """Arms, belts and orders, in lists of at most 200 entries each.

    Every internal AMR without goals or payload works for the factory, also one that is added later.
    """

    robots: Annotated[int, bounded(ge=0, le=1000)] | None = key(
        None,
        "1",
        "How many AMRs work for it, so that a campaign can vary that. Fewer than the scene has "
        "leave the last ones out, and more are copies of the last, at `parking`.",
    )
    parking: tuple[_Pose, ...] = key((), "m, m, rad", "The x, y and yaw of each added robot.")
    in_line: Annotated[int, bounded(ge=1, le=100)] = key(
        12,
        "1",
        "The most boxes in the hall at once, with those that lie delivered or fallen. Each costs "
        "time, used or not.",
    )
    products: tuple[Product, ...] = key((), "", "The kinds of box.")
    orders: tuple[Orders, ...] = key((), "", "What is to be delivered where, and when.")
    conveyors: tuple[Conveyor, ...] = key((), "", "The belts.")
    buffers: tuple[Buffer, ...] = key((), "", "The tables.")
    docks: tuple[Dock, ...] = key((), "", "Where robots stand for arms.")
    cameras: tuple[StationCamera, ...] = key((), "", "The cameras that read boxes on belts.")
    arms: tuple[ArmKeys, ...] = key((), "", "The six-axis arms.")
    stations: tuple[Station, ...] = key((), "", "Which arm moves cargo from where to where.")
    line: Annotated[Line | None, written_as(str | Line)] = key(
        None, "", "A line's step times, for the review in the report."
    )


class Hop(NamedTuple):
    """A step of a route to the node `to`: by a station, or without one from belt to belt."""

    station: Station | None
    to: str


@dataclass(frozen=True)
class Factory:
    """A checked factory. `labels` and `models` hold its files, by their paths in `keys`."""

    keys: FactoryKeys
    robots: tuple[str, ...]
    labels: dict[str, Texture] = field(repr=False)
    models: dict[str, bytes] = field(repr=False)
    entry: SourceValue = field(compare=False, repr=False)

    @cached_property
    def places(self) -> dict[str, Conveyor | Buffer | Dock]:
        return {**self.conveyors, **{b.id: b for b in self.keys.buffers}, **self.docks}

    @property
    def names(self) -> list[str]:
        """The ids of all its equipment."""
        return [*self.places, *(c.id for c in self.keys.cameras), *(a.id for a in self.keys.arms)]

    @cached_property
    def conveyors(self) -> dict[str, Conveyor]:
        return {conveyor.id: conveyor for conveyor in self.keys.conveyors}

    @cached_property
    def docks(self) -> dict[str, Dock]:
        return {dock.id: dock for dock in self.keys.docks}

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

    def last_stop(self, belt: Conveyor) -> float:
        """How far along a belt cargo waits to be taken, or to cross onto the next."""
        return belt.length - self.end_m

    def cameras_on(self, place: str) -> list[StationCamera]:
        return [camera for camera in self.keys.cameras if camera.conveyor == place]

    @property
    def slot_m(self) -> tuple[float, float]:
        return self.largest[0] + 2 * _SPARE_M, self.largest[1] + 2 * _SPARE_M

    def slots(self, buffer: Buffer) -> list[tuple[float, float]]:
        (along, across), (length, width) = buffer.slots, self.slot_m
        aheads = [(i - (along - 1) / 2) * length for i in range(along)]
        lefts = [(j - (across - 1) / 2) * width for j in range(across)]
        return [beside(buffer.pos, buffer.yaw, ahead, left) for ahead in aheads for left in lefts]

    def node(self, place: str) -> str:
        """All docks are one place to a route, since a robot goes from any to any."""
        return ROBOTS if place in self.docks else place

    @cached_property
    def routes(self) -> dict[tuple[str, str], tuple[Hop, ...]]:
        """By node and destination, the fewest hops."""
        hops = [(belt.id, Hop(None, belt.next)) for belt in self.keys.conveyors if belt.next]
        hops += [(self.node(s.source), Hop(s, self.node(s.to))) for s in self.keys.stations]
        routes: dict[tuple[str, str], tuple[Hop, ...]] = {}
        for goal in dict.fromkeys(orders.to for orders in self.keys.orders):
            routes[goal, goal], reached = (), [goal]
            for node in reached:
                for source, hop in hops:
                    if hop.to == node and (source, goal) not in routes:
                        routes[source, goal] = (hop, *routes[node, goal])
                        reached.append(source)
        return routes

    @cached_property
    def unloaders(self) -> list[Station]:
        """The stations that take cargo from robots."""
        return [station for station in self.keys.stations if station.source in self.docks]

    def unloader(self, station: Station, goal: str) -> Station | None:
        """The station that takes from a robot what this one has put on it for a destination."""
        route = self.routes.get((ROBOTS, goal)) if station.to in self.docks else None
        return route[0].station if route else None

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
