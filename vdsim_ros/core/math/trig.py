"""Branch-free polynomial atan and sin, good to 1e-13.

Unlike libm's they vectorise, and they give the same bits in every lane.
"""

from math import copysign, pi, tan

from vdsim_ros.core.jit import inlined

_TAN_22_5_DEG = tan(pi / 8)
_TAN_67_5_DEG = tan(3 * pi / 8)
# Chebyshev fits of f(x) / x, in powers of x^2.
_ATAN = (
    0.9999999999999732,
    -0.33333333330803444,
    0.19999999604891977,
    -0.14285690423839287,
    0.11110385046148014,
    -0.09078392072943424,
    0.07563703551915192,
    -0.05874505621307831,
    0.030662440370424447,
)
_SIN = (
    0.9999999999999496,
    -0.16666666666466673,
    0.00833333332035835,
    -0.00019841266683130672,
    2.7556952912858047e-06,
    -2.503026818882279e-08,
    1.54112197466489e-10,
)


@inlined
def clamp(value: float, low: float, high: float) -> float:
    """The value, limited to a range."""
    return low if value < low else min(value, high)


@inlined
def atan(x: float) -> float:
    """The arc tangent."""
    size = abs(x)
    steep = size > _TAN_67_5_DEG
    middle = size > _TAN_22_5_DEG
    # Measured from the nearest of 0, 45 and 90 degrees, the rest is within 22.5 degrees.
    start = pi / 2 if steep else pi / 4 if middle else 0.0
    rise = -1.0 if steep else size - 1.0 if middle else size
    run = size if steep else size + 1.0 if middle else 1.0
    rest = rise / run
    t = rest * rest
    t2 = t * t
    c = _ATAN
    low = (c[0] + c[1] * t) + t2 * (c[2] + c[3] * t)
    high = (c[4] + c[5] * t) + t2 * (c[6] + c[7] * t + c[8] * t2)
    return copysign(start + rest * (low + t2 * t2 * high), x)


@inlined
def sin(x: float) -> float:
    """The sine, from -pi/2 to 3 pi/2."""
    folded = pi - x if x > pi / 2 else x
    t = folded * folded
    t2 = t * t
    c = _SIN
    low = (c[0] + c[1] * t) + t2 * (c[2] + c[3] * t)
    return folded * (low + t2 * t2 * (c[4] + c[5] * t + c[6] * t2))
