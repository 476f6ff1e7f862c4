"""One arm's motion: moves, programs and jogging. It is played back, with no torques."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from math import cos, radians, sin
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.errors import UnreachableError
from vdsim_ros.factory.arms.kinematics import Chain, coordinates_of, pose_from
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.scene.factory.arms import HOME, JOINTS, ArmKeys, Step, TaughtPose

_JOG_M_S, _JOG_RAD_S = 0.12, radians(45)
# The quintic's highest speed, over its mean.
_PEAK = 15 / 8
_SAME_TIME_S, _DIFFERENCE_S = 1e-9, 1e-6
_JOG_SHARES = (1.0, 0.5, 0.25, 0.125)


class Move(NamedTuple):
    """A move, which takes longer than `seconds` if a joint needs it. Without `joints`, a wait."""

    joints: Floats | None
    seconds: float


# Or `grip` or `release`.
Action = Move | str


@dataclass
class _Jog:
    coordinates: Floats
    rates: Floats
    left_s: float


def quintic(share: float) -> tuple[float, float]:
    """How much of its way a move has made after this share of its time, and the slope."""
    return share**3 * (10 + share * (6 * share - 15)), 30 * (share * (1 - share)) ** 2


class Arm:
    """An arm. `work` is from its program or its station, and waits while there is a `manual`."""

    def __init__(self, keys: ArmKeys, entry: SourceValue, floor_z: float) -> None:
        """Raises SceneError for a pose that it cannot take."""
        self.keys, self.name, self.chain = keys, keys.id, Chain(keys, floor_z)
        self.poses: dict[str, Floats] = {}
        near = np.radians(keys.model.home_deg)
        taught = [(TaughtPose(id=HOME, joints=tuple(near)), entry.value["model"])]
        taught += zip(keys.poses, entry.value["poses"].value if keys.poses else (), strict=True)
        for pose, place in taught:
            try:
                self.poses[pose.id] = near = self.joints_for(pose, near)
            except UnreachableError as error:
                raise place.error(f"{self.name} cannot take '{pose.id}': {error}") from None
        self.joints, self.speeds = self.poses[HOME], np.zeros(JOINTS)
        self.work = deque(self.actions(keys.program))
        self.manual: deque[Action] | None = None
        # Why it did not do what it was last told.
        self.refusal = ""
        self._jog: _Jog | None = None
        # The present move's start, its time so far, and its whole time.
        self._start, self._elapsed_s, self._seconds = self.joints, 0.0, 0.0

    @property
    def is_busy(self) -> bool:
        return bool(self._jog or self._queue)

    @property
    def is_jogging(self) -> bool:
        return self._jog is not None

    @property
    def tool_speed(self) -> float:
        soon = self.chain.tool(self.joints + _DIFFERENCE_S * self.speeds)
        return float(np.linalg.norm((soon - self.chain.tool(self.joints))[:3, 3])) / _DIFFERENCE_S

    @property
    def _queue(self) -> deque[Action]:
        return self.work if self.manual is None else self.manual

    def joints_for(self, pose: TaughtPose, near: Floats) -> Floats:
        """The angles for a pose, as near as can be to `near`. Raises UnreachableError."""
        if pose.pos is None:
            return self.chain.checked(pose.joints or ())
        target = pose_from(pose.pos, pose.rpy)
        target = self.chain.in_base(target) if pose.frame == "world" else target
        return self.chain.solve(target, near)

    def actions(self, steps: Iterable[Step]) -> list[Action]:
        """The actions of a program. Raises KeyError for a pose that has not been taught."""
        usual_s = self.keys.move_seconds
        return [
            Move(self.poses[step.to], usual_s if step.seconds is None else step.seconds)
            if step.to is not None
            else step.tool or Move(None, step.wait or 0.0)
            for step in steps
        ]

    def duration(self, start: Floats, move: Move) -> float:
        if move.joints is None:
            return move.seconds
        needed = _PEAK * np.abs(move.joints - start) / (self.keys.speed * self.chain.speed_limits)
        return max(move.seconds, float(needed.max()))

    def command(self, actions: Iterable[Action] | None) -> None:
        """Replaces whatever the arm does. None returns it to its work."""
        self.manual = None if actions is None else deque(actions)
        self._jog, self.refusal, self._elapsed_s = None, "", 0.0

    def replace_work(self, actions: Iterable[Action]) -> None:
        """Starts other work from where the arm is now. It must not be under commands."""
        self.work, self._elapsed_s = deque(actions), 0.0

    def jog(self, rates: Floats, seconds: float) -> None:
        """`rates` are those of the tool's six coordinates."""
        # A jog that goes on keeps its own angles, which a pose does not fix at a pitch of 90°.
        start = self._jog.coordinates if self._jog else coordinates_of(self.chain.tool(self.joints))
        self.command(())
        self._jog = _Jog(start, rates, seconds) if rates.any() and seconds else None

    def step(self, dt: float) -> str:
        """Returns what the tool is to do now, if anything."""
        if self._jog:
            self._step_jog(self._jog, dt)
            return ""
        if self.manual is None and not self.work and self.keys.repeat:
            self.work.extend(self.actions(self.keys.program))
        queue = self._queue
        if not queue or isinstance(move := queue[0], str) or move.joints is None:
            self.speeds = np.zeros(JOINTS) if self.speeds.any() else self.speeds
        if not queue:
            return ""
        if isinstance(move, str):
            return str(queue.popleft())
        if not self._elapsed_s:
            self._start, self._seconds = self.joints, self.duration(self.joints, move)
        self._elapsed_s += dt
        if self._elapsed_s + _SAME_TIME_S >= (seconds := self._seconds):
            self.joints = self.joints if move.joints is None else move.joints
            self.speeds, self._elapsed_s = np.zeros(JOINTS), 0.0
            queue.popleft()
        elif move.joints is not None:
            way, (made, slope) = move.joints - self._start, quintic(self._elapsed_s / seconds)
            self.joints, self.speeds = self._start + made * way, slope / seconds * way
        return ""

    def _step_jog(self, jog: _Jog, dt: float) -> None:
        """Each step is solved for the coordinates themselves, so no error adds up."""
        roll, pitch, yaw = jog.rates[3:]
        tilt = jog.coordinates[4]
        turning = np.linalg.norm((roll * cos(tilt), pitch, yaw - roll * sin(tilt)))
        speed = np.linalg.norm(jog.rates[:3])
        excess = max(float(speed) / _JOG_M_S, float(turning) / _JOG_RAD_S, 1.0)
        change = jog.rates / excess * min(dt, jog.left_s)
        jog.left_s -= dt
        self._jog, self.speeds = None, np.zeros(JOINTS)
        most = self.chain.speed_limits * dt
        for share in _JOG_SHARES:
            wanted = jog.coordinates + share * change
            joints = self.chain.descend(pose_from(wanted[:3], wanted[3:]), self.joints)
            if joints is not None and (abs(joints - self.joints) <= most).all():
                try:
                    self.chain.checked(joints)
                except UnreachableError as error:
                    self.refusal = str(error)
                    return
                self.speeds = (joints - self.joints) / dt
                self.joints, jog.coordinates = joints, wanted
                self._jog = jog if jog.left_s > _SAME_TIME_S else None
                return
        self.refusal = "it is at the edge of its reach, or at a singularity"
