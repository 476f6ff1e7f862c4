"""Forward and inverse kinematics of a six-axis arm. A pose is a 4 by 4 matrix in its base frame."""

from collections.abc import Iterator, Sequence
from math import atan2, cos, degrees, inf, sin, tau
from typing import Any

import numpy as np
from transforms3d.euler import euler2mat, mat2euler

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.errors import UnreachableError
from vdsim_ros.core.jit import inlined, kernel
from vdsim_ros.core.math.quaternions import axes_from, quaternion_from
from vdsim_ros.core.math.vectors import (
    Axes,
    axes_into,
    axes_of,
    cross,
    length,
    minus,
    out_of,
    plus,
    times,
    vector,
)
from vdsim_ros.core.state import Vector
from vdsim_ros.scene.factory.arms import JOINTS, ArmKeys

_SOLVED = 1e-9  # m and rad
_MOST_ROUNDS, _PATIENT_ROUNDS = 200, 12
_LONGEST_STEP_RAD = 0.5
_TURNED_SEEDS, _RANDOM_SEEDS = 8, 64
_ZERO = (0.0, 0.0, 0.0)


def pose_from(pos: Sequence[float] | Floats, rpy: Sequence[float] | Floats = _ZERO) -> Floats:
    """A pose from its position, and its roll, pitch and yaw about the fixed axes."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = euler2mat(*rpy), pos
    return pose


def coordinates_of(pose: Floats) -> Floats:
    """A pose's x, y, z, roll, pitch and yaw."""
    return np.array([*pose[:3, 3], *mat2euler(pose[:3, :3])])


class Chain:
    """An arm's kinematic chain, which never changes. `base_w` is its base frame in the world."""

    def __init__(self, keys: ArmKeys, floor_z: float) -> None:
        model, joints = keys.model, keys.model.joints
        self.base_w = pose_from(np.add(keys.pos, (0, 0, floor_z)), (0, 0, keys.yaw))
        flange = pose_from(_ZERO, np.radians(model.flange_rpy_deg))
        tool = flange @ pose_from((0, 0, keys.tool_length))
        self.offsets = np.array([*(pose_from(j.pos, np.radians(j.rpy_deg)) for j in joints), tool])
        self.axes = np.array([np.divide(j.axis, np.linalg.norm(j.axis)) for j in joints])
        self.low, self.high = np.radians([joint.range_deg for joint in joints]).T
        self.speed_limits = np.radians([joint.speed_deg_s for joint in joints])
        self._span_m = float(np.linalg.norm(self.offsets[:, :3, 3], axis=1).sum())

    def __deepcopy__(self, _: Any) -> "Chain":
        return self

    def frames(self, joints: Floats) -> Floats:
        """The poses of the base, the six links and the tool."""
        frames = np.empty((JOINTS + 2, 4, 4))
        _place_frames(self.offsets, self.axes, joints, frames)
        return frames

    def tool(self, joints: Floats) -> Floats:
        return np.asarray(self.frames(joints)[-1])

    def in_base(self, pose_w: Floats) -> Floats:
        return np.linalg.inv(self.base_w) @ pose_w

    def checked(self, joints: Sequence[float] | Floats) -> Floats:
        """The angles as an array. Raises UnreachableError for one past its limits."""
        angles = np.array(joints, float)
        if angles.shape != (JOINTS,) or not np.isfinite(angles).all():
            raise UnreachableError(f"expected {JOINTS} finite angles, found {angles.tolist()}")
        for k in np.flatnonzero((angles < self.low) | (angles > self.high)):
            span = f"{degrees(self.low[k]):g} to {degrees(self.high[k]):g}"
            found = f"{degrees(angles[k]):.1f} degrees"
            raise UnreachableError(f"joint {k + 1} would be at {found}, past its limit of {span}")
        return angles

    def solve(self, target: Floats, near: Floats) -> Floats:
        """The nearest solution that it finds within the limits. Raises UnreachableError."""
        if not np.isfinite(target).all():
            raise UnreachableError("expected a finite pose")
        past_limits = []
        for seeds in self._seeds(near) if np.linalg.norm(target[:3, 3]) <= self._span_m else ():
            reached = (self.descend(target, seed) for seed in seeds)
            found = [self._wrapped(joints, near) for joints in reached if joints is not None]
            found.sort(key=lambda joints: np.abs(joints - near).sum())
            for joints in found:
                if ((self.low <= joints) & (joints <= self.high)).all():
                    return joints
            past_limits += found
        if past_limits:
            self.checked(past_limits[0])
        x, y, z = target[:3, 3]
        raise UnreachableError(f"({x:.3g}, {y:.3g}, {z:.3g}) from its base is out of reach")

    def descend(self, target: Floats, seed: Floats) -> Floats | None:
        """The solution to which damped least squares leads, whatever the limits."""
        joints, least, patience = seed, inf, _PATIENT_ROUNDS
        error, jacobian = np.empty(6), np.empty((6, JOINTS))
        for _ in range(_MOST_ROUNDS):
            _linearise(self.frames(joints), self.axes, target, error, jacobian)
            if (squares := float(error @ error)) < _SOLVED**2:
                return joints
            if squares < 0.9 * least:
                least, patience = squares, _PATIENT_ROUNDS
            elif not (patience := patience - 1):
                break
            damped = jacobian.T @ jacobian + (0.1 * squares + 1e-14) * np.eye(JOINTS)
            step = np.linalg.solve(damped, jacobian.T @ error)
            joints = joints + step * _LONGEST_STEP_RAD / max(np.abs(step).max(), _LONGEST_STEP_RAD)
        return None

    def _seeds(self, near: Floats) -> Iterator[Floats]:
        """First its own posture, turned about its base, since that keeps the elbow's side."""
        yield near + np.outer(np.arange(_TURNED_SEEDS) * tau / _TURNED_SEEDS, np.eye(JOINTS)[0])
        rng = np.random.default_rng(0)
        for _ in range(_RANDOM_SEEDS // _TURNED_SEEDS):
            yield rng.uniform(self.low, self.high, (_TURNED_SEEDS, JOINTS))

    def _wrapped(self, joints: Floats, near: Floats) -> Floats:
        """The same posture, by whole turns as near to `near` as the limits allow."""
        turns = np.round((near - joints) / tau)
        fewest, most = np.ceil((self.low - joints) / tau), np.floor((self.high - joints) / tau)
        turns = np.where(fewest <= most, np.clip(turns, fewest, most), turns)
        return np.asarray(joints + tau * turns)


@inlined
def composed(axes: Axes, inner: Axes) -> Axes:
    """The axes of a frame that is given in another."""
    return out_of(axes, inner[0]), out_of(axes, inner[1]), out_of(axes, inner[2])


@inlined
def origin_of(pose: Floats) -> Vector:
    """The translation of a 4 by 4 matrix."""
    return pose[0, 3], pose[1, 3], pose[2, 3]


@kernel
def _place_frames(offsets: Floats, joint_axes: Floats, joints: Floats, frames: Floats) -> None:
    frames[:] = np.eye(4)
    for k in range(JOINTS + 1):
        before = axes_of(frames[k])
        origin = plus(origin_of(frames[k]), out_of(before, origin_of(offsets[k])))
        axes = composed(before, axes_of(offsets[k]))
        if k < JOINTS:
            x, y, z = times(sin(joints[k] / 2), vector(joint_axes[k]))
            axes = composed(axes, axes_from((x, y, z, cos(joints[k] / 2))))
        for row in range(3):
            frames[k + 1, row, 3] = origin[row]
            for column in range(3):
                frames[k + 1, row, column] = axes[column][row]


@kernel
def _linearise(
    frames: Floats, joint_axes: Floats, target: Floats, error: Floats, jacobian: Floats
) -> None:
    tip, axes = origin_of(frames[-1]), axes_of(frames[-1])
    x, y, z, w = quaternion_from(axes_into(axes, axes_of(target)))
    sine = length((x, y, z))
    turn = out_of(axes, times(2 * atan2(sine, w) / max(sine, 1e-300), (x, y, z)))
    error[0], error[1], error[2] = minus(origin_of(target), tip)
    error[3], error[4], error[5] = turn
    for k in range(JOINTS):
        axis = out_of(axes_of(frames[k + 1]), vector(joint_axes[k]))
        lever = minus(tip, origin_of(frames[k + 1]))
        jacobian[0, k], jacobian[1, k], jacobian[2, k] = cross(axis, lever)
        jacobian[3, k], jacobian[4, k], jacobian[5, k] = axis
