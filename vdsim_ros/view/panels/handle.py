"""The handle by which a thing is dragged over the ground and turned."""

from collections.abc import Callable
from typing import Any

import numpy as np
from viser.transforms import SO3

from vdsim_ros.core.state import Vector
from vdsim_ros.view.draft import Place
from vdsim_ros.view.picture.canvas import Canvas

_SIZE_PX = 110
_REACH_M = 1e6
_OUTLINE = (255, 160, 0)


class Handle:
    """It carries an outline of `size`, whose middle is `middle` from it. `drop` gets its place."""

    def __init__(
        self, canvas: Canvas, size: Vector, middle: Vector, drop: Callable[[Place], None]
    ) -> None:
        self._canvas, self._drop, self.is_held = canvas, drop, False
        self._node = canvas.scene.add_transform_controls(
            # By this name, the page's script gives it the mouse first.
            f"{canvas.name()}-handle",
            _SIZE_PX,
            line_width=4,
            fixed=True,
            active_axes=(True, True, False),
            translation_limits=((-_REACH_M, _REACH_M),) * 3,
            depth_test=False,
            visible=False,
        )
        canvas.scene.add_box(
            f"{self._node.name}/outline",
            _OUTLINE,
            np.multiply(size, 1.02),
            opacity=0.35,
            cast_shadow=False,
            position=middle,
        )
        self._node.on_update(self._moved)

    def show(self, place: Place, z: float) -> None:
        if not self.is_held:
            self._node.position = self._canvas.local((place.x, place.y, z))
            self._node.wxyz, self._node.visible = SO3.from_z_radians(place.yaw).wxyz, True

    def remove(self) -> None:
        self._node.remove()

    async def _moved(self, event: Any) -> None:
        """On viser's thread, so that `show` cannot take the handle back before it is read."""
        self.is_held = True
        if event.phase == "end":
            x, y, _ = self._canvas.origin + self._node.position
            yaw = SO3(self._node.wxyz).compute_yaw_radians()
            place = Place(round(float(x), 3), round(float(y), 3), round(float(yaw), 4))
            self._canvas.page.later(lambda: self._let_go(place))

    def _let_go(self, place: Place) -> None:
        self.is_held = False
        self._drop(place)
