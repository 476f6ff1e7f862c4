"""Random draws that depend only on what they are for, never on the draws before them."""

import hashlib
from math import copysign, cos, exp, log, sin, sqrt

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.core.math.quaternions import product, quaternion
from vdsim_ros.core.math.vectors import length

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIX_1 = np.uint64(0xBF58476D1CE4E5B9)
_MIX_2 = np.uint64(0x94D049BB133111EB)
_PER_53_BITS = 2.0**-53
# A ziggurat covers the bell with layers of one area. The lowest holds the tail, from this x on.
_LAYERS, _TAIL, _AREA = 256, 3.6541528853610088, 0.00492867323399


def _layer_edges() -> list[float]:
    edges = [_AREA / exp(-(_TAIL**2) / 2), _TAIL]
    while len(edges) < _LAYERS:
        edges.append(sqrt(-2 * log(_AREA / edges[-1] + exp(-(edges[-1] ** 2) / 2))))
    return [*edges, 0.0]


_EDGES = np.array(_layer_edges())
_HEIGHTS = np.array([exp(-x * x / 2) for x in _EDGES])


def stream_key(*identity: object) -> int:
    """The key of the stream that belongs to these seeds and names."""
    return int.from_bytes(hashlib.blake2b(repr(identity).encode(), digest_size=8).digest(), "big")


@inlined
def _mixed(bits: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    bits = (bits ^ (bits >> np.uint64(30))) * _MIX_1
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_2
    return bits ^ (bits >> np.uint64(31))


@inlined
def _uniform(bits: np.uint64) -> float:
    """In (0, 1], from the high bits."""
    return float(np.int64(bits >> np.uint64(11)) + 1) * _PER_53_BITS


@inlined
def normal(key: np.uint64, counter: int) -> float:
    """Standard normal draw number `counter` of a stream, by Marsaglia and Tsang's ziggurat."""
    bits = _mixed(key + np.uint64(counter) * _GOLDEN)
    while True:
        layer = np.int64(bits & np.uint64(_LAYERS - 1))
        x: float = (2 * _uniform(bits) - 1) * _EDGES[layer]
        if abs(x) < _EDGES[layer + 1]:
            return x
        # One draw in seventy needs more bits, which it takes from its own.
        bits = _mixed(bits + _GOLDEN)
        if layer == 0:
            return copysign(_tail(bits), x)
        low, high = _HEIGHTS[layer], _HEIGHTS[layer + 1]
        if low + _uniform(bits) * (high - low) < exp(-x * x / 2):
            return x
        bits = _mixed(bits + _GOLDEN)


@inlined
def jitter(quat: Floats, std: float, key: np.uint64, step: int) -> None:
    """Turns a quaternion by white noise about each axis."""
    x, y, z = normal(key, 3 * step), normal(key, 3 * step + 1), normal(key, 3 * step + 2)
    size = length((x, y, z))
    sine = sin(std * size / 2) / size
    turn = (x * sine, y * sine, z * sine, cos(std * size / 2))
    quat[0], quat[1], quat[2], quat[3] = product(quaternion(quat), turn)


@kernel
def disturb(values: Floats, stds: Floats, key: np.uint64, step: int) -> None:
    """Adds white noise. With one deviation for its last four values, those are a quaternion."""
    has_quat = len(values) > len(stds)
    for k in range(len(stds) - has_quat):
        values[k] += stds[k] * normal(key, step * len(stds) + k)
    if has_quat:
        jitter(values[-4:], stds[-1], _mixed(key), step)


@inlined
def _tail(bits: np.uint64) -> float:
    while True:
        more = _mixed(bits + _GOLDEN)
        beyond = -log(_uniform(bits)) / _TAIL
        if -2 * log(_uniform(more)) > beyond * beyond:
            return _TAIL + beyond
        bits = _mixed(more + _GOLDEN)
