"""Random draws that depend only on what they are for, never on the draws before them."""

import hashlib
from math import cos, log, pi, sqrt

import numpy as np

from vdsim_ros.core.jit import inlined

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIX_1 = np.uint64(0xBF58476D1CE4E5B9)
_MIX_2 = np.uint64(0x94D049BB133111EB)
_PER_53_BITS = 2.0**-53


def stream_key(*identity: object) -> int:
    """The key of the stream that belongs to these seeds and names."""
    return int.from_bytes(hashlib.blake2b(repr(identity).encode(), digest_size=8).digest(), "big")


@inlined
def _uniform(key: np.uint64, counter: int) -> float:
    """Output number `counter` of SplitMix64, in (0, 1]."""
    bits = key + np.uint64(counter) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _MIX_1
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_2
    bits ^= bits >> np.uint64(31)
    return (float(bits >> np.uint64(11)) + 1.0) * _PER_53_BITS


@inlined
def normal(key: np.uint64, counter: int) -> float:
    """Standard normal draw number `counter` of a stream, by Box and Muller."""
    return sqrt(-2.0 * log(_uniform(key, 2 * counter))) * cos(
        2 * pi * _uniform(key, 2 * counter + 1)
    )
