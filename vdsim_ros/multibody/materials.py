"""What meets what in MuJoCo, and the springs that give a contact its friction and restitution."""

from functools import lru_cache
from math import acos, acosh, exp, sqrt
from typing import Any

from vdsim_ros.core.jit import kernel
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.scene.agents.amr import STEP_NS

STEP_S = STEP_NS / NS_PER_S
# What a geom is, as bits; it meets those that name it.
ON_FLOOR, SOLID, ON_BELT = 1, 2, 4
CARGO_BITS = ON_FLOOR | SOLID | ON_BELT
FIRM = [0.95, 0.99, 0.001, 0.5, 2.0]
# The impedance of a contact that passes on momentum. It falls short of its restitution by the rest.
HARD = 0.998
# MuJoCo divides by a contact's friction.
LEAST_FRICTION = 1e-5
# The friction of a joint or a tendon, as nearly rigid as the solver allows.
RIGID_FRICTION = {
    "solref_friction": [2 * STEP_S, 1.0],
    "solimp_friction": [0.9999, 0.9999, 0.001, 0.5, 2.0],
}
_CONTACT_RAD_S, _MOST_DAMPING = 120.0, 2.0


def contact_law(friction: float, restitution: float) -> dict[str, Any]:
    """A geom's keys. Of two geoms that touch, the one of the higher priority gives the law."""
    damping = _damping_ratio(restitution)
    return {
        "condim": 3 if friction else 1,
        "friction": [friction, 0, 0],
        "solref": [1 / (_CONTACT_RAD_S * damping), damping],
        "solimp": FIRM,
    }


@kernel
def restitution_of(damping_ratio: float) -> float:
    """The restitution of a spring and damper that only push; 0 at the most damping."""
    if damping_ratio >= _MOST_DAMPING:
        return 0.0
    ratio = damping_ratio + 1e-12
    phase = (acos(ratio) if ratio < 1 else acosh(ratio)) / sqrt(abs(1 - ratio**2))
    return exp(-2 * ratio * phase)


@lru_cache(maxsize=256)
def _damping_ratio(restitution: float) -> float:
    """The inverse of `restitution_of`. A spring gives a restitution of at least 0.05."""
    low, high = 0.0, _MOST_DAMPING
    for _ in range(30):
        ratio = (low + high) / 2 + 1e-12
        low, high = (ratio, high) if restitution_of(ratio) > restitution else (low, ratio)
    return high
