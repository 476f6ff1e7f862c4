"""Where a `<population>` puts its copies of a model. Random places are the same at each reading."""

from math import ceil, cos, pi, sin, sqrt
from random import Random

from vdsim_ros.core.state import Vector
from vdsim_ros.formats.sdf.poses import Pose, read_pose
from vdsim_ros.formats.xml.elements import Element, quoted

_ROWS = ("linear-x", "linear-y", "linear-z")
_GOLDEN_SHARE = (3 - sqrt(5)) / 2


def members(population: Element, most: int) -> list[Pose]:
    """The pose of each copy in the world. The population's pose moves them, and turns none."""
    kind = population.text_at("distribution/type", "random")
    if kind not in ("random", "uniform", "grid", *_ROWS):
        raise population.error(f"has the unknown distribution {quoted(kind)}")
    rows, columns = (int(population.number_at(f"distribution/{n}", 1)) for n in ("rows", "cols"))
    count = rows * columns if kind == "grid" else int(population.number_at("model_count", 1))
    if not 0 <= count <= most:
        raise population.error(f"expected at most {most:,} models, found {count:,}")
    places: list[Vector]
    if kind == "grid":
        x, y, _ = population.vector_at("distribution/step", (0.5, 0.5, 0.0))
        places = [(index % columns * x, index // columns * y, 0.0) for index in range(count)]
    else:
        places = [_in_region(population, shares) for shares in _shares(kind, count, population)]
    origin = read_pose(population.find("pose"))
    return [Pose(origin.then(Pose(place)).pos) for place in places]


def _shares(kind: str, count: int, population: Element) -> list[Vector]:
    """Points in the unit cube."""
    evenly = [(index + 0.5) / count for index in range(count)]
    if kind == "random":
        draw = Random(population.name).random
        return [(draw(), draw(), draw()) for _ in evenly]
    if kind in _ROWS:
        x, y, z = (kind == row for row in _ROWS)
        return [(s if x else 0.5, s if y else 0.5, s if z else 0.5) for s in evenly]
    if population.find("cylinder"):
        return [(share, index * _GOLDEN_SHARE % 1, 0.0) for index, share in enumerate(evenly)]
    side = ceil(sqrt(count))
    rows = ceil(count / max(side, 1))
    return [((i % side + 0.5) / side, (i // side + 0.5) / rows, 0.0) for i in range(count)]


def _in_region(population: Element, shares: Vector) -> Vector:
    """A box has its corner at the population's pose, and a cylinder the centre of its base."""
    if cylinder := population.find("cylinder"):
        radius, angle = cylinder.number_at("radius", 1) * sqrt(shares[0]), 2 * pi * shares[1]
        return radius * cos(angle), radius * sin(angle), cylinder.number_at("length", 1) * shares[2]
    x, y, z = population.vector_at("box/size", (1.0, 1.0, 1.0))
    return x * shares[0], y * shares[1], z * shares[2]
