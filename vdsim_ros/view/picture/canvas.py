"""Draws in the world's coordinates. A browser has 32-bit floats, so it counts from `origin`."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from viser.transforms import SO3

from vdsim_ros.core.bodies import Floats
from vdsim_ros.view.fleet import Poses
from vdsim_ros.view.page import Page
from vdsim_ros.view.picture.meshes import Model, Rgb

# A page remembers a node's pose by its name, so no name is used twice.
_NUMBERS = count()


def rgb_of(shares: ArrayLike) -> NDArray[np.uint8]:
    """From red, green, blue and perhaps alpha, each up to 1."""
    return np.asarray(np.round(np.array(shares, float)[..., :3] * 255), np.uint8)


class Canvas:
    """`on_pick` gets the name of what was clicked."""

    def __init__(self, page: Page, origin: Floats, on_pick: Callable[[str], None]) -> None:
        self.page, self.scene, self.origin, self.on_pick = page, page.server.scene, origin, on_pick
        self._root = self.scene.add_frame(f"/world{next(_NUMBERS)}", show_axes=False)

    def name(self) -> str:
        """For a new node. No user's text gets into these."""
        return f"{self._root.name}/{next(_NUMBERS)}"

    def local(self, points_w: ArrayLike) -> NDArray[np.float32]:
        return np.asarray(np.array(points_w, float) - self.origin, np.float32)

    def hold_still(self, pos_w: Floats, yaw: float) -> None:
        """Moves the world, so that this pose lies at the page's origin."""
        turn = SO3.from_z_radians(-yaw)
        self._root.wxyz, self._root.position = turn.wxyz, turn.apply(self.origin - pos_w)

    def ray_in_world(self, start: ArrayLike, direction: ArrayLike) -> tuple[Floats, Floats]:
        """From the page's coordinates."""
        back = SO3(self._root.wxyz).inverse()
        start_w = back.apply(np.array(start) - self._root.position) + self.origin
        return start_w, np.array(back.apply(np.array(direction)), float)

    def surface(self, corners_w: Floats, color: Rgb) -> Any:
        """Triangles that take shadows, and cast none."""
        return self.scene.add_mesh_simple(
            self.name(),
            self.local(corners_w),
            _faces(corners_w),
            color=color,
            side="double",
            cast_shadow=False,
        )

    def remove(self) -> None:
        self._root.remove()


def _linear(colors: ArrayLike) -> NDArray[np.uint8]:
    """viser takes the colours of copies and of line ends as linear light."""
    return np.asarray(np.ceil(255 * (np.array(colors, float) / 255) ** 2.2), np.uint8)


def _faces(corners: Floats) -> NDArray[np.uint32]:
    return np.arange(len(corners), dtype=np.uint32).reshape(-1, 3)


class Copies:
    """Any number of one model, at the cost of one message."""

    def __init__(self, canvas: Canvas, model: Model) -> None:
        self._canvas, self._model = canvas, model
        self._nodes: list[Any] = []
        self._names: Sequence[str] = ()
        self._looks: tuple[Any, ...] = ()

    def show(
        self, poses: Poses, sizes: ArrayLike, paints: ArrayLike = (), names: Sequence[str] = ()
    ) -> None:
        """With `names`, they can be clicked."""
        pos, wxyz = self._canvas.local(poses.pos), np.asarray(poses.rot.wxyz, np.float32)
        scales, colors = np.array(sizes, np.float32), _linear(paints)
        self._names = names
        if (looks := (scales.tobytes(), colors.tobytes())) == self._looks:
            for node in self._nodes:
                node.batched_positions, node.batched_wxyzs = pos, wxyz
            return
        self.remove()
        self._looks = looks
        for corners, color in self._model if len(scales) else ():
            node = self._canvas.scene.add_batched_meshes_simple(
                self._canvas.name(),
                corners.astype(np.float32),
                _faces(corners),
                wxyz,
                pos,
                batched_scales=scales,
                batched_colors=_linear([color] * len(scales)) if color else colors,
                lod="off",
                flat_shading=True,
            )
            if names:
                node.on_click(self._canvas.page.queued(self._pick))
            self._nodes.append(node)

    def remove(self) -> None:
        for node in self._nodes:
            node.remove()
        self._nodes, self._looks = [], ()

    def _pick(self, event: Any) -> None:
        if event.instance_index in range(len(self._names)):
            self._canvas.on_pick(self._names[event.instance_index])


class Lines:
    """A set of segments that changes."""

    def __init__(self, canvas: Canvas, width_px: float) -> None:
        self._canvas = canvas
        self._node = canvas.scene.add_line_segments(
            canvas.name(),
            np.zeros((1, 2, 3)),
            np.zeros((1, 2, 3), np.uint8),
            thickness=width_px,
            thickness_units="screen",
            visible=False,
        )

    def show(self, ends_w: Floats, colors: ArrayLike) -> None:
        """Both have a row for each segment, and in it one for each end."""
        self._node.visible = bool(len(ends_w))
        if len(ends_w):
            self._node.points = self._canvas.local(ends_w)
            self._node.colors = np.broadcast_to(_linear(colors), ends_w.shape).copy()

    def remove(self) -> None:
        self._node.remove()


def segments(points: Floats) -> Floats:
    """Of a line through these."""
    return np.stack([points[:-1], points[1:]], axis=1)
