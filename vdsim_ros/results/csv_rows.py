"""The columns of a run's CSV, and their text, which Python formats slower than the car drives."""

from math import floor, isinf, isnan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.bodies import BODY, Floats, columns
from vdsim_ros.core.jit import inlined, long_kernel

# By column, the field of the body table.
_SCALARS = {name: name for name in ("x", "y", "yaw", "vx", "vy")} | {
    "r": "yaw_rate",
    "ax": "ax",
    "ay": "ay",
    "steer": "steer_applied",
}
_PER_WHEEL = {"Fz": "Fz", "Fx": "Fx", "Fy": "Fy", "a": "slip_angle", "k": "slip_ratio"}
_HEIGHT_AND_TILT = ("z", "roll", "pitch")
_OF_BASE = ("base_x", "base_y")
CSV_COLUMNS = [
    "t",
    *_SCALARS,
    *(f"{name}{w}" for name in _PER_WHEEL for w in range(4)),
    *_HEIGHT_AND_TILT,
    *_OF_BASE,
]
CSV_HEADER = (",".join(CSV_COLUMNS) + "\n").encode()
# The whole header of a file that ends before `z`, as the first release wrote them.
SHORT_CSV_HEADER = CSV_HEADER.partition(b",z,")[0] + b"\n"
_AT = columns(BODY)
# Where the columns after `t` lie in a flat row of the body table.
BODY_COLUMNS = np.hstack(
    [
        *(_AT[name] for name in (*_SCALARS.values(), *_PER_WHEEL.values(), *_HEIGHT_AND_TILT)),
        _AT["base_pos_w"][:2],
    ]
)
_TIME_DIGITS, _DIGITS, _MOST_DIGITS = 12, 6, 17
# Positions and times count from an origin that may be far away, so they keep this many decimals.
_DECIMALS = 6
_KEEPS_DECIMALS = np.isin(CSV_COLUMNS, ("t", "x", "y", "z", "yaw", *_OF_BASE))
_LONGEST_CELL = 25
_TENS = np.array([float(f"1e{power}") for power in range(300)])
_MINUS, _PLUS, _POINT, _ZERO, _E, _COMMA, _NEWLINE = b"-+.0e,\n"

_Bytes = NDArray[np.uint8]


def csv_text(rows: Floats) -> bytes:
    """Rows of `CSV_COLUMNS` as text, each number as `%g` gives it with its column's digits."""
    rows = np.ascontiguousarray(rows)
    out, row, end = np.empty(rows.size * _LONGEST_CELL, np.uint8), 0, 0
    digits = np.empty(rows.shape[1], np.int64)
    while True:
        row, end = _write_rows(rows, rows.view(np.int64), row, digits, out, end)
        if row == len(rows):
            return out[:end].tobytes()
        cells = zip(rows[row].tolist(), digits.tolist(), strict=True)
        line = ",".join(f"{value:.{count}g}" for value, count in cells) + "\n"
        out[end : end + len(line)] = np.frombuffer(line.encode(), np.uint8)
        row, end = row + 1, end + len(line)


@inlined
def _digits_for(value: float, column: int) -> int:
    digits = _DIGITS if column else _TIME_DIGITS
    if _KEEPS_DECIMALS[column]:
        while digits < _MOST_DIGITS and abs(value) >= _TENS[digits - _DECIMALS]:
            digits += 1
    return digits


@long_kernel
def _write_rows(
    rows: Floats, bits: Any, first: int, digits: Any, out: _Bytes, end: int
) -> tuple[int, int]:
    """Stops before a row with a number that only exact arithmetic can round, or that is none.

    `digits` then has those of that row.
    """
    for row in range(first, len(rows)):
        for column in range(rows.shape[1]):
            digits[column] = _digits_for(rows[row, column], column)
        at = end
        for column in range(rows.shape[1]):
            at = _write_number(rows[row, column], bits[row, column], digits[column], out, at)
            if at < 0:
                return row, end
            out[at] = _COMMA
            at += 1
        out[at - 1], end = _NEWLINE, at
    return len(rows), end


@inlined
def _write_number(value: float, bits: int, digits: int, out: _Bytes, at: int) -> int:
    size = abs(value)
    if isnan(value) or isinf(value) or size > 1e250 or 0 < size < 1e-250:
        return -1
    if bits < 0:
        out[at] = _MINUS
        at += 1
    if size == 0:
        out[at] = _ZERO
        return at + 1
    # From the binary exponent, this is the decimal one or just below it.
    exponent = floor((((bits >> 52) & 2047) - 1023) * 0.30102999566)
    exponent += _shifted(size, digits - 1 - exponent) >= _TENS[digits]
    scaled = _shifted(size, digits - 1 - exponent)
    whole = int(scaled + 0.5)
    if abs(abs(scaled - whole) - 0.5) < _TENS[digits] * 1e-15:
        return -1
    if whole >= _TENS[digits]:
        whole, exponent = whole // 10, exponent + 1
    return _write_digits(whole, digits, exponent, out, at)


@inlined
def _shifted(size: float, places: int) -> float:
    return float(size * _TENS[places] if places >= 0 else size / _TENS[-places])


@inlined
def _write_digits(whole: int, count: int, exponent: int, out: _Bytes, at: int) -> int:
    """`whole` has `count` digits, of which the first stands for 10 to the `exponent`."""
    is_plain = -4 <= exponent < count
    before_point = exponent + 1 if is_plain else 1
    while count > max(before_point, 1) and whole % 10 == 0:
        whole, count = whole // 10, count - 1
    if before_point <= 0:
        count, before_point = count + 1 - before_point, 1
    end = at + count + (count > before_point)
    for place in range(end - 1, at - 1, -1):
        if place == at + before_point:
            out[place] = _POINT
        else:
            out[place], whole = _ZERO + whole % 10, whole // 10
    if is_plain:
        return end
    out[end], out[end + 1], power = _E, _MINUS if exponent < 0 else _PLUS, abs(exponent)
    width = 2 + (power > 99)
    for place in range(end + 1 + width, end + 1, -1):
        out[place], power = _ZERO + power % 10, power // 10
    return end + 2 + width
