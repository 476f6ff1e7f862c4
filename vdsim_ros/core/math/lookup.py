"""Tables of any size for kernels, which lie in a Pool and are read by interpolation."""

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.jit import inlined

# The index of the node below a value, and how far the value is toward the next, from 0 to 1.
Cell = tuple[int, float]


@inlined
def on_grid(position: float, count: int) -> Cell:
    """Among `count` nodes one apart from 0, held at the ends. A NaN reads the first."""
    inside = min(position, count - 1.0) if position > 0 else 0.0
    index = min(int(inside), count - 2)
    return index, inside - index


@inlined
def among(data: Floats, start: int, count: int, value: float) -> Cell:
    """Among at least two rising nodes, held at the ends."""
    index = 0
    while index < count - 2 and value > data[start + index + 1]:
        index += 1
    low, high = data[start + index], data[start + index + 1]
    return index, min(max((value - low) / (high - low), 0.0), 1.0)


@inlined
def linear(data: Floats, start: int, cell: Cell) -> float:
    """A row's value."""
    low = data[start + cell[0]]
    return float(low + cell[1] * (data[start + cell[0] + 1] - low))


@inlined
def bilinear(data: Floats, start: int, columns: int, row: Cell, column: Cell) -> float:
    """The value of a table that is stored row by row."""
    low = linear(data, start + row[0] * columns, column)
    return low + row[1] * (linear(data, start + (row[0] + 1) * columns, column) - low)
