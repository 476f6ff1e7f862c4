"""The chosen arm: its joints, jogging its tool point, and teaching it poses."""

import time
from functools import partial
from math import degrees, radians

import numpy as np
from transforms3d.euler import quat2euler

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.names import NAME_RULE, is_valid_name
from vdsim_ros.factory.topics.names import ARM_JOINTS
from vdsim_ros.messages.types import ARM_STATUS_TYPE, JOINT_STATE_TYPE, STRING_TYPE, TWIST_TYPES
from vdsim_ros.scene.factory.arms import TOOL_ACTIONS, ArmKeys
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.panels import html
from vdsim_ros.view.ros_client import Publisher, Subscription, wxyz, xyz

_AXES = ("X", "Y", "Z", "Rx", "Ry", "Rz")
# In m/s or rad/s along each axis. A press of its button jogs for half a second.
_JOG_RATES = np.diag(np.repeat([0.1, radians(40)], 3))
_COMMANDS = {"Stop": "stop", "Resume": "resume", "Grip": "play grip", "Release": "play release"}
_JOG_SHARES = {"50 mm, 20°": 1.0, "10 mm, 4°": 0.2, "1 mm, 0.4°": 0.02}
# A slider stays where the user put it for this long, before it follows the arm again.
_HELD_S = 1.5


class ArmPanel:
    """An arm's controls. Any command suspends the arm's work, until Resume."""

    def __init__(self, context: ViewContext, arm: ArmKeys) -> None:
        self._context, self._name, page, gui = context, arm.id, context.page, context.page.gui
        self._states = Subscription(context.ros, f"/{arm.id}/joint_states", JOINT_STATE_TYPE)
        self._status = Subscription(context.ros, f"/{arm.id}/status", ARM_STATUS_TYPE)
        self._targets = Publisher(context.ros, f"/{arm.id}/target_joints", JOINT_STATE_TYPE)
        self._jogs = Publisher(context.ros, f"/{arm.id}/jog", TWIST_TYPES["stamped"])
        self._commands = Publisher(context.ros, f"/{arm.id}/cmd", STRING_TYPE)
        self._joints: list[float] = []
        self._held_until, self._sliders = 0.0, []
        self._figures = gui.add_html("")
        page.button_row("Arm", {label: partial(self._command, label) for label in _COMMANDS})
        with gui.add_folder("Joints [°]"):
            for k, (low, high) in enumerate(joint.range_deg for joint in arm.model.joints):
                slider = gui.add_slider(f"Joint {k + 1}", low, high, 0.1, low)
                self._sliders.append(page.on_change(slider, partial(self._turn, k)))
        with gui.add_folder("Jog the tool point"):
            self._share = gui.add_dropdown("Each press", list(_JOG_SHARES))
            for axis, twist in zip(_AXES, _JOG_RATES, strict=True):
                back, forth = partial(self._jog, -twist), partial(self._jog, twist)
                page.button_row(axis, {f"{axis} −": back, f"{axis} +": forth})
        with gui.add_folder("Poses"):
            self._new_name = gui.add_text("Pose name", "pose1")
            page.button("Teach this pose", self._teach)
            self._poses = gui.add_dropdown("Taught", ["home"])
            page.button("Go to it", self._go)

    def update(self) -> None:
        if state := self._states.new():
            self._joints, now = state.position.tolist(), time.monotonic()
            if now > self._held_until:
                for slider, angle in zip(self._sliders, self._joints, strict=True):
                    slider.value = round(degrees(angle), 1)
            elif state.velocity.any():
                self._held_until = now + _HELD_S / 3
        if status := self._status.new():
            angles = quat2euler(wxyz(status.tool.orientation))
            values = [f"{html.fixed(1e3 * x, 1)} mm" for x in xyz(status.tool.position)]
            values += [f"{html.fixed(degrees(angle), 1)}°" for angle in angles]
            holding = status.holds and f"holds {status.holds}"
            doing = html.line(html.activity(status.state, status.reason, holding), html.PLAIN)
            tool = html.tiles(zip(values, _AXES, strict=True), 3)
            self._figures.content = html.block(doing, tool)
            self._poses.options = tuple(dict.fromkeys([*status.poses, *self._taught()]))

    def close(self) -> None:
        for publisher in (self._targets, self._jogs, self._commands):
            publisher.close()

    def _taught(self) -> dict[str, list[float]]:
        """The poses taught here, which the arm forgets at a reset."""
        return self._context.draft.edits.poses.get(self._name, {})

    def _command(self, label: str) -> None:
        self._commands.deliver(data=_COMMANDS[label])

    def _turn(self, joint: int, angle_deg: float) -> None:
        self._held_until = time.monotonic() + _HELD_S
        angles_deg = [angle_deg if k == joint else s.value for k, s in enumerate(self._sliders)]
        self._targets.deliver(name=ARM_JOINTS, position=np.radians(angles_deg))

    def _jog(self, twist: Floats) -> None:
        self._jogs.deliver(twist=(twist * _JOG_SHARES[self._share.value]).reshape(2, 3).tolist())

    def _teach(self) -> None:
        name = self._new_name.value.strip()
        if not is_valid_name(name) or name in TOOL_ACTIONS:
            problem = f"expected {NAME_RULE}, but not grip or release; found '{name}'"
            raise SceneError(problem, key="Pose name")
        if self._joints:
            self._commands.deliver(data=f"teach {name}")
            self._context.draft.edits.poses.setdefault(self._name, {})[name] = self._joints
            words = f"{self._name} has the pose {name}; saving the scene keeps it"
            self._context.page.notify("Taught", words)

    def _go(self) -> None:
        if joints := self._taught().get(self._poses.value):
            self._targets.deliver(name=ARM_JOINTS, position=joints)
        else:
            self._commands.deliver(data=f"play {self._poses.value}")
