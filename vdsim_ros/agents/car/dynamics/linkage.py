"""Solves a suspension's hardpoints into tables of toe and camber. Needs no numba.

The knuckle is a rigid body. Each type of linkage leaves it one motion, or two with the rack, and
Newton's method follows them outward from rest.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.scene.vdsim.hardpoints import Hardpoints

# The tables' rows are the hub's rise [m], and their columns the wheel's steering angle [rad].
TRAVEL_NODES, TRAVEL_STEP = 51, 0.008
STEER_NODES, STEER_STEP = 61, 0.03
# A pose is a row of the knuckle's rotation vector, the hub's shift, and the rack's travel.
_RISE, _RACK, _UNKNOWNS = 5, 6, 7
_TOLERANCE = 1e-10
_NUDGE = 1e-7
# A longer stride from one node to the next has jumped to another branch, or nears a dead centre.
_LONGEST_STRIDE = 0.15
_LEAST_TRAVEL_NODES = 2

_Residuals = Callable[[Floats], Floats]


class LinkageError(ValueError):
    """Hardpoints that guide no wheel."""


@lru_cache(maxsize=256)
def alignment_tables(points: Hardpoints, *, steered: bool) -> Floats:
    """The left wheel's toe, then its camber, against the body.

    Toe is the angle that it turns to the left, beyond the steering angle. Camber is positive when
    its top leans to the left. Where the linkage cannot reach, the last values hold.
    """
    linkage = _Linkage(points)
    rest = np.zeros((1, _UNKNOWNS))
    static_toe = linkage.angles(rest)[0]
    _, slopes = _jacobian(lambda pose: linkage.errors(pose, pose[:, _RISE], pose[:, _RACK]), rest)
    if not np.isfinite(slopes).all() or np.linalg.svd(slopes[0], compute_uv=False)[-1] < 1e-4:
        raise LinkageError("these hardpoints leave the wheel loose, or let it not rise")

    def at_steer(angle: float, _: Floats) -> _Residuals:
        return lambda poses: linkage.errors(
            poses, poses[:, _RISE], linkage.angles(poses)[0] - static_toe - angle
        )

    def at_rise(rise: float, start: Floats) -> _Residuals:
        return lambda poses: linkage.errors(
            poses, poses[:, _RISE] - rise, poses[:, _RACK] - np.resize(start[:, _RACK], len(poses))
        )

    level = rest
    if steered and points.type != "trailing_arm":
        level = _follow(rest, at_steer, STEER_NODES, STEER_STEP)[:, 0]
    poses = _follow(level, at_rise, TRAVEL_NODES, TRAVEL_STEP)
    middle = TRAVEL_NODES // 2
    for nodes in (-_LEAST_TRAVEL_NODES, _LEAST_TRAVEL_NODES):
        if abs(poses[middle + nodes, len(level) // 2, _RISE] - nodes * TRAVEL_STEP) > 1e-6:
            travel = abs(nodes) * TRAVEL_STEP
            raise LinkageError(f"these hardpoints lock within {travel:g} m of rest")
    toe, camber = (a.reshape(poses.shape[:2]) for a in linkage.angles(poses.reshape(-1, _UNKNOWNS)))
    tables = np.stack([toe - toe[middle] + static_toe, camber])
    return np.broadcast_to(tables, (2, TRAVEL_NODES, STEER_NODES))


def _follow(
    start: Floats, problem: Callable[[float, Floats], _Residuals], nodes: int, step: float
) -> Floats:
    """The poses at each node, with `start` in the middle."""
    poses = np.repeat(start[None], nodes, axis=0)
    for direction in (-1, 1):
        last, moving = start, np.ones(len(start), bool)
        for node in range(1, nodes // 2 + 1):
            found, solved = _newton(problem(direction * node * step, start), last)
            moving &= solved & (np.abs(found - last).max(axis=1) < _LONGEST_STRIDE)
            last = poses[nodes // 2 + direction * node] = np.where(moving[:, None], found, last)
    return poses


def _newton(residuals: _Residuals, poses: Floats) -> tuple[Floats, Floats]:
    """The new poses, and which are solved. Least squares, as some joints repeat a constraint."""
    for _ in range(8):
        errors, slopes = _jacobian(residuals, poses)
        solved = np.abs(errors).max(axis=1) < _TOLERANCE
        if solved.all():
            break
        normal = np.einsum("nri,nrj->nij", slopes, slopes) + 1e-14 * np.eye(_UNKNOWNS)
        change = np.linalg.solve(normal, np.einsum("nri,nr->ni", slopes, errors)[..., None])[..., 0]
        poses = np.where(solved[:, None], poses, poses - np.clip(change, -0.2, 0.2))
    return poses, solved


def _jacobian(residuals: _Residuals, poses: Floats) -> tuple[Floats, Floats]:
    nudges = np.vstack([np.zeros(_UNKNOWNS), _NUDGE * np.eye(_UNKNOWNS)])
    values = residuals((poses + nudges[:, None]).reshape(-1, _UNKNOWNS))
    values = values.reshape(len(nudges), len(poses), -1)
    return values[0], np.moveaxis(values[1:] - values[0], 0, -1) / _NUDGE


class _Linkage:
    """The joints of one left wheel."""

    def __init__(self, points: Hardpoints) -> None:
        rods = []
        if points.type == "five_link" and points.links:
            rods = [(link.chassis, link.knuckle) for _, link in points.links]
        elif points.type != "trailing_arm" and points.tie_rod:
            arms = [points.lca, points.uca if points.type == "double_wishbone" else None]
            for arm in filter(None, arms):
                rods += [(arm.chassis_front, arm.knuckle), (arm.chassis_rear, arm.knuckle)]
            rods.append((points.tie_rod.rack, points.tie_rod.knuckle))
        strut = points.strut if points.type == "macpherson" else None
        pivot = points.arm_pivot if points.type == "trailing_arm" else None
        mirror = np.array([1, 1 if points.side == "left" else -1, 1])
        self._hub = mirror * points.wheel.center
        axis = mirror * points.wheel.spin_axis
        self._axis = axis * np.sign(axis[1]) / np.linalg.norm(axis)
        # Each rod's two ends; the last rod is the one that steers.
        self._rods = np.reshape(rods, (-1, 2, 3)) * mirror
        self._strut = mirror * [strut.top, strut.bottom] if strut else None
        self._hinge = mirror * [pivot.chassis_inboard, pivot.chassis_outboard] if pivot else None

    def errors(self, poses: Floats, *more: Floats) -> Floats:
        """For each pose, how far each joint is from holding [m], and then `more`."""
        errors = []
        if len(self._rods):
            spans = self._moved(poses, self._rods[:, 1]) - self._rods[:, 0]
            spans[:, -1, 1] -= poses[:, _RACK]
            lengths = np.linalg.norm(self._rods[:, 1] - self._rods[:, 0], axis=1)
            errors.append(np.linalg.norm(spans, axis=2) - lengths)
        if self._strut is not None:
            top, bottom = self._moved(poses, self._strut).swapaxes(0, 1)
            errors.append(np.cross(self._strut[0] - bottom, top - bottom))
        if self._hinge is not None:
            errors.append((self._moved(poses, self._hinge) - self._hinge).reshape(len(poses), -1))
        return np.column_stack([*errors, *more])

    def angles(self, poses: Floats) -> tuple[Floats, Floats]:
        """The wheel's heading and its camber."""
        x, y, z = _rotated(poses[:, :3], self._axis[None])[:, 0].T
        return np.arctan2(-x, y), np.arctan2(-z, np.hypot(x, y))

    def _moved(self, poses: Floats, points: Floats) -> Floats:
        turned = _rotated(poses[:, :3], points - self._hub)
        return np.asarray(turned + self._hub + poses[:, None, 3:6])


def _rotated(turns: Floats, vectors: Floats) -> Floats:
    """Each vector under each rotation vector, by Rodrigues' formula."""
    angle = np.linalg.norm(turns, axis=1)[:, None, None] / np.pi
    once = np.cross(turns[:, None], vectors)
    twice = np.cross(turns[:, None], once)
    return np.asarray(vectors + np.sinc(angle) * once + np.sinc(angle / 2) ** 2 / 2 * twice)
