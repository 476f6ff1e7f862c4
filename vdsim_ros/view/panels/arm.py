"""The chosen arm: its joints, jogging its tool point, and teaching it poses."""

import time
from functools import partial
from math import degrees, radians

import numpy as np
from transforms3d.euler import quat2euler

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.names import NAME_RULE, is_valid_name
from vdsim_ros.factory.topics.names import ARM_JOINTS
from vdsim_ros.messages.types import (
    ARM_STATUS_TYPE,
    JOINT_STATE_TYPE,
    STRING_TYPE,
    TWIST_TYPES,
)
from vdsim_ros.scene.factory.arms import TOOL_ACTIONS, ArmKeys
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.link import Feed, Outlet
from vdsim_ros.view.panels import html
from vdsim_ros.view.picture.scenery import numbers

# For each coordinate, its rate in m/s or rad/s. A press of its button jogs for half a second.
_COORDINATES = {
    "X": 0.1,
    "Y": 0.1,
    "Z": 0.1,
    "Rx": radians(40),
    "Ry": radians(40),
    "Rz": radians(40),
}
_JOG_SHARES = {"50 mm, 20°": 1.0, "10 mm, 4°": 0.2, "1 mm, 0.4°": 0.02}
# A slider stays where the user put it for this long, before it follows the arm again.
_HELD_S = 1.5


class ArmPanel:
    """Any command suspends the arm's work, until Resume."""

    def __init__(self, context: ViewContext, arm: ArmKeys) -> None:
        self._context, self._name, page, gui = context, arm.id, context.page, context.page.gui
        self._states = Feed(context.link, f"/{arm.id}/joint_states", JOINT_STATE_TYPE)
        self._status = Feed(context.link, f"/{arm.id}/status", ARM_STATUS_TYPE)
        kinds = {
            "target_joints": JOINT_STATE_TYPE,
            "jog": TWIST_TYPES["stamped"],
            "cmd": STRING_TYPE,
        }
        self._outlets = {
            leaf: Outlet(context.link, f"/{arm.id}/{leaf}", kind) for leaf, kind in kinds.items()
        }
        self._joints: list[float] = []
        self._held_until = 0.0
        self._figures = gui.add_html("")
        words = {"Stop": "stop", "Resume": "resume", "Grip": "play grip", "Release": "play release"}
        page.buttons("Arm", {label: partial(self._command, word) for label, word in words.items()})
        with gui.add_folder("Joints [°]"):
            self._sliders = [
                page.on_change(
                    gui.add_slider(f"Joint {k + 1}", low, high, 0.1, low),
                    partial(self._turn, k),
                )
                for k, (low, high) in enumerate(joint.range_deg for joint in arm.model.joints)
            ]
        with gui.add_folder("Jog the tool point"):
            self._share = gui.add_dropdown("Each press", list(_JOG_SHARES))
            for axis, name in enumerate(_COORDINATES):
                page.buttons(
                    name,
                    {
                        f"{name} {sign}": partial(self._jog, axis, way)
                        for sign, way in (("−", -1), ("+", 1))
                    },
                )
        with gui.add_folder("Poses"):
            self._new_name = gui.add_text("Pose name", "pose1")
            page.button("Teach this pose", self._teach)
            self._poses = gui.add_dropdown("Taught", ["home"])
            page.button("Go to it", self._go)

    def update(self) -> None:
        if state := self._states.new():
            self._joints = state.position.tolist()
            if state.velocity.any() and self._held_until > time.monotonic():
                self._held_until = time.monotonic() + _HELD_S / 3
            for slider, angle in zip(self._sliders, self._joints, strict=True):
                if time.monotonic() > self._held_until and slider.value != round(degrees(angle), 1):
                    slider.value = round(degrees(angle), 1)
        if status := self._status.new():
            angles = quat2euler(numbers(status.tool.orientation, "wxyz"))
            values = [f"{html.fixed(1e3 * x, 1)} mm" for x in numbers(status.tool.position, "xyz")]
            values += [f"{html.fixed(degrees(angle), 1)}°" for angle in angles]
            doing = ": ".join(
                filter(
                    None, (status.state, status.reason, status.holds and f"holds {status.holds}")
                )
            )
            self._figures.content = html.block(
                html.line(doing, html.PLAIN), html.tiles(zip(values, _COORDINATES, strict=True), 3)
            )
            self._poses.options = tuple(dict.fromkeys([*status.poses, *self._taught()]))

    def close(self) -> None:
        for outlet in self._outlets.values():
            outlet.close()

    def _taught(self) -> dict[str, list[float]]:
        """The arm forgets these at a reset."""
        return self._context.draft.edits.poses.get(self._name, {})

    def _command(self, words: str) -> None:
        self._outlets["cmd"].deliver(data=words)

    def _turn(self, joint: int, angle_deg: float) -> None:
        self._held_until = time.monotonic() + _HELD_S
        angles_deg = [angle_deg if k == joint else s.value for k, s in enumerate(self._sliders)]
        self._move(np.radians(angles_deg).tolist())

    def _move(self, joints: list[float]) -> None:
        self._outlets["target_joints"].deliver(name=ARM_JOINTS, position=joints)

    def _jog(self, axis: int, way: int) -> None:
        rates = np.zeros(len(_COORDINATES))
        rates[axis] = way * list(_COORDINATES.values())[axis] * _JOG_SHARES[self._share.value]
        self._outlets["jog"].deliver(twist=rates.reshape(2, 3).tolist())

    def _teach(self) -> None:
        name = self._new_name.value.strip()
        if not is_valid_name(name) or name in TOOL_ACTIONS:
            raise SceneError(
                f"expected {NAME_RULE}, but not grip or release; found '{name}'", key="Pose name"
            )
        if self._joints:
            self._command(f"teach {name}")
            self._context.draft.teach(self._name, name, self._joints)
            self._context.page.tell(
                "Taught", f"{self._name} has the pose {name}; saving the scene keeps it"
            )

    def _go(self) -> None:
        if joints := self._taught().get(self._poses.value):
            self._move(joints)
        else:
            self._command(f"play {self._poses.value}")
