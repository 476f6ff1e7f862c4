"""Ramps, kerbs and roads, as obstacles and as mesh files."""

from math import cos, sin

import numpy as np
from worlds import box


def tilted_box(foot_x, angle, length=20.0, width=6.0, **keys):
    """A slab whose top rises along x from the floor at `foot_x`."""
    c, s, half = cos(angle), sin(angle), length / 2
    pos = (foot_x + half * c + 0.1 * s, 0.0, half * s - 0.1 * c)
    return box(pos, (length, width, 0.2), rpy=[0.0, -angle, 0.0], **keys)


def save_strips(path, *profiles, half_width=5.0, origin=(0, 0, 0)):
    """An OBJ file with one strip along x for each list of x and z. Returns its name."""
    lines, count = [], 0
    for profile in profiles:
        for x, z in profile:
            for y in (-half_width, half_width):
                point = np.add(origin, (x, y, z), dtype=float).tolist()
                lines.append("v {!r} {!r} {!r}".format(*point))
        starts = range(count + 1, count + 2 * len(profile) - 1, 2)
        lines += [f"f {k} {k + 2} {k + 3} {k + 1}" for k in starts]
        count += 2 * len(profile)
    path.write_text("\n".join(lines))
    return str(path)


def trace(sim, seconds, *fields):
    """For each field of the first agent's state, its value after every step."""
    rows = []
    for _ in range(round(seconds / sim.scene.timing.dt)):
        sim.step()
        state = sim.state(0)
        rows.append([getattr(state, field) for field in fields])
    return np.array(rows).T
