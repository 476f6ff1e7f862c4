"""Draws in the world's coordinates. A browser has 32-bit floats, so it counts from `origin`."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from viser.transforms import SO3

from vdsim_ros.core.bodies import Floats
from vdsim_ros.view.fleet import Poses
from vdsim_ros.view.page import Page
from vdsim_ros.view.picture.meshes import Model, Part, Rgb

# A page remembers a node's pose by its name, so no name is used twice.
_NUMBERS = count()


def rgb_of(shares: ArrayLike) -> NDArray[np.uint8]:
    """From red, green, blue and perhaps alpha, each up to 1."""
    return np.asarray(np.round(np.array(shares, float)[..., :3] * 255), np.uint8)


class Canvas:
    """`on_pick` gets the name of what was clicked."""

    def __init__(self, page: Page, origin: Floats, on_pick: Callable[[str], None]) -> None:
        self.page, self.scene, self.origin, self.on_pick = page, page.server.scene, origin, on_pick
        self._top = self.scene.add_frame(f"/picture{next(_NUMBERS)}", show_axes=False)
        self._root = self.scene.add_frame(f"{self._top.name}/world", show_axes=False)

    def name(self, *, in_page: bool = False) -> str:
        """For a new node, in the world or in the page's coordinates. It has no user's text."""
        return f"{(self._top if in_page else self._root).name}/{next(_NUMBERS)}"

    def local(self, points_w: ArrayLike) -> NDArray[np.float32]:
        return np.asarray(np.array(points_w, float) - self.origin, np.float32)

    def in_page(self, point_w: Floats) -> Floats:
        return np.array(SO3(self._root.wxyz).apply(point_w - self.origin) + self._root.position)

    def hold_still(self, pos_w: Floats, yaw: float) -> None:
        """Moves the world, so that this pose lies at the page's origin."""
        turn = SO3.from_z_radians(-yaw)
        self._root.wxyz, self._root.position = turn.wxyz, turn.apply(self.origin - pos_w)

    def ray_in_world(self, start: ArrayLike, direction: ArrayLike) -> tuple[Floats, Floats]:
        """From the page's coordinates."""
        back = SO3(self._root.wxyz).inverse()
        start_w = back.apply(np.array(start) - self._root.position) + self.origin
        return start_w, np.array(back.apply(np.array(direction)), float)

    def surface(self, corners_w: Floats, color: Rgb, opacity: float | None = None) -> Any:
        """Triangles that take shadows, and cast none."""
        return self.scene.add_mesh_simple(
            self.name(),
            self.local(corners_w),
            _faces(corners_w),
            color=color,
            opacity=opacity,
            side="double",
            cast_shadow=False,
        )

    def remove(self) -> None:
        self._top.remove()


def _linear(colors: ArrayLike) -> NDArray[np.uint8]:
    """viser takes the colours of copies and of line ends as linear light."""
    return np.asarray(np.ceil(255 * (np.array(colors, float) / 255) ** 2.2), np.uint8)


def _faces(corners: Floats) -> NDArray[np.uint32]:
    return np.arange(len(corners), dtype=np.uint32).reshape(-1, 3)


class Copies:
    """Any number of one model, at the cost of one message.

    A page draws their new places one frame later than a node's, and so than the world's in a chase.
    A copy that must not lag is therefore given a node of its own.
    """

    def __init__(self, canvas: Canvas, model: Model) -> None:
        self._canvas, self._model = canvas, model
        self._batch: list[Any] = []
        self._own_nodes: list[Any] = []
        self._names: Sequence[str] = ()
        self._looks: tuple[Any, ...] = ()

    def show(
        self,
        poses: Poses,
        sizes: ArrayLike,
        paints: ArrayLike = (),
        names: Sequence[str] = (),
        prompt: Sequence[int] = (),
    ) -> None:
        """With `names`, they can be clicked. `prompt` are those that must not lag."""
        pos, wxyz = self._canvas.local(poses.pos), np.asarray(poses.rot.wxyz, np.float32)
        scales, colors = np.array(sizes, np.float32), _linear(paints)
        self._names, rest = names, np.delete(np.arange(len(scales)), list(prompt))
        if (looks := (scales.tobytes(), colors.tobytes(), *prompt)) == self._looks:
            for node in self._batch:
                node.batched_positions, node.batched_wxyzs = pos[rest], wxyz[rest]
            for node, k in zip(self._own_nodes, prompt, strict=True):
                node.position, node.wxyz = pos[k], wxyz[k]
            return
        self.remove()
        self._looks, canvas = looks, self._canvas

        def add(name: str, part: Part, rows: Any, pos: Any, wxyz: Any) -> Any:
            node = canvas.scene.add_batched_meshes_simple(
                name,
                part.corners.astype(np.float32),
                _faces(part.corners),
                wxyz,
                pos,
                batched_scales=scales[rows],
                batched_colors=_linear([part.color] * len(rows)) if part.color else colors[rows],
                lod="off",
                flat_shading=True,
            )
            if names:
                node.on_click(canvas.page.queued(partial(self._pick, rows)))
            return node

        for part in self._model if len(rest) else ():
            self._batch.append(add(canvas.name(), part, rest, pos[rest], wxyz[rest]))
        for k in prompt:
            node = canvas.scene.add_frame(canvas.name(), False, position=pos[k], wxyz=wxyz[k])
            self._own_nodes.append(node)
            for number, part in enumerate(self._model):
                add(f"{node.name}/{number}", part, [k], np.zeros((1, 3)), np.eye(1, 4))

    def remove(self) -> None:
        for node in (*self._batch, *self._own_nodes):
            node.remove()
        self._batch, self._own_nodes, self._looks = [], [], ()

    def _pick(self, rows: Sequence[int], event: Any) -> None:
        if event.instance_index in range(len(rows)) and rows[event.instance_index] < len(
            self._names
        ):
            self._canvas.on_pick(self._names[rows[event.instance_index]])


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
