"""Blocks of cars laid out for SIMD, and the integrator that advances their states.

A block is one record. Each field ends in an axis of LANES cars, so a loop over lanes reads
consecutive memory at offsets that the compiler knows. Lanes never mix: a car's result does not
depend on its lane or on its neighbours.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Floats, Record
from vdsim_ros.core.jit import inlined
from vdsim_ros.core.math.vectors import dot, moved, times
from vdsim_ros.core.state import Vector

LANES = 32
# A tire's fields of 8 rows hold the four wheels' longitudinal values, then their lateral ones.
LATERAL = 4
FLAG = np.dtype(np.int64)
# Each stage's weight in the result, and how far ahead the next stage is evaluated.
STAGES: dict[str, Floats] = {
    "rk4": np.array([[1 / 6, 0.5], [1 / 3, 0.5], [1 / 3, 1.0], [1 / 6, 0.0]]),
    "euler": np.array([[1.0, 0.0]]),
}
# One stage that computes the outputs and moves nothing.
STANDSTILL = np.zeros((1, 2))
# A settling car's states decay without end, and denormal numbers are slow.
_NEGLIGIBLE = 1e-100


def lane_record(**fields: int | np.dtype[Any]) -> np.dtype[np.void]:
    """A record whose fields are nested records, or this many rows of lanes. 1 is a bare row."""
    return np.dtype(
        [
            (name, "f8", (LANES,) if rows == 1 else (rows, LANES))
            if isinstance(rows, int)
            else (name, rows)
            for name, rows in fields.items()
        ]
    )


def integrated(rows: int) -> np.dtype[np.void]:
    """States to integrate. A model reads `now` and writes `rate`."""
    return lane_record(now=rows, rate=rows, start=rows, change=rows)


def fill(record: Record, values: Mapping[str, object]) -> None:
    """Writes the fields of the first lane, in which every car is set up."""
    for name, value in values.items():
        record[name][..., 0] = value


def start_at(states: Record, values: object) -> None:
    """Writes the integrated states of the first lane."""
    fill(states, {"now": values, "start": values})


@inlined
def get(field: Floats, row: int, i: int) -> Vector:
    """The vector in three rows of a field."""
    return field[row, i], field[row + 1, i], field[row + 2, i]


@inlined
def put(field: Floats, row: int, i: int, vector: Vector) -> None:
    """Writes a vector into three rows of a field."""
    field[row, i], field[row + 1, i], field[row + 2, i] = vector


@inlined
def to_world(axes_w: Floats, i: int, local: Vector) -> Vector:
    """Out of the frame whose three axes stand in nine rows."""
    in_plane = moved(times(local[0], get(axes_w, 0, i)), local[1], get(axes_w, 3, i))
    return moved(in_plane, local[2], get(axes_w, 6, i))


@inlined
def to_local(axes_w: Floats, i: int, world: Vector) -> Vector:
    """Into that frame."""
    return (
        dot(get(axes_w, 0, i), world),
        dot(get(axes_w, 3, i), world),
        dot(get(axes_w, 6, i), world),
    )


@inlined
def advance(states: Record, count: int, weight_s: float, reach_s: float) -> None:
    """Takes in one stage's rates, and moves to the next stage or, with no reach, to the end."""
    for row in range(len(states.now)):
        if reach_s:
            for i in range(count):
                states.change[row, i] += weight_s * states.rate[row, i]
                states.now[row, i] = states.start[row, i] + reach_s * states.rate[row, i]
        else:
            for i in range(count):
                end = states.start[row, i] + (
                    states.change[row, i] + weight_s * states.rate[row, i]
                )
                end = 0.0 if abs(end) < _NEGLIGIBLE else end
                states.now[row, i] = states.start[row, i] = end
                states.change[row, i] = 0.0
