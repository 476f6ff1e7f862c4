"""Draws in the world's coordinates. A browser has 32-bit floats, so it counts from `origin`."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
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

OnPick = Callable[[str], None]
# A page remembers a node's pose by its name, so no name is used twice.
_NUMBERS = count()


def rgb_of(shares: ArrayLike) -> NDArray[np.uint8]:
    """Colour bytes from red, green, blue and perhaps alpha, each up to 1."""
    return np.asarray(np.round(np.array(shares, float)[..., :3] * 255), np.uint8)


class Canvas:
    """A part of viser's scene graph. `on_pick` gets the name of what was clicked."""

    def __init__(self, page: Page, origin: Floats, on_pick: OnPick) -> None:
        self.page, self.scene, self.origin, self.on_pick = page, page.server.scene, origin, on_pick
        self._page_frame = self.scene.add_frame(f"/picture{next(_NUMBERS)}", show_axes=False)
        self._world = self._world_frame = self.scene.add_frame(self.name(in_page=True), False)

    def group(self) -> "Canvas":
        """A canvas within this one, whose nodes can be removed all at once."""
        group = copy(self)
        group._page_frame = self.scene.add_frame(self.name(in_page=True), show_axes=False)
        group._world_frame = self.scene.add_frame(self.name(), show_axes=False)
        return group

    def name(self, *, in_page: bool = False) -> str:
        """A name for a new node, in the world's or the page's coordinates, with no user's text."""
        return f"{(self._page_frame if in_page else self._world_frame).name}/{next(_NUMBERS)}"

    def local(self, points_w: ArrayLike) -> NDArray[np.float32]:
        return np.asarray(np.array(points_w, float) - self.origin, np.float32)

    def in_page(self, point_w: Floats) -> Floats:
        return np.array(SO3(self._world.wxyz).apply(point_w - self.origin) + self._world.position)

    def hold_still(self, pos_w: Floats, yaw: float) -> None:
        """Moves the world, so that this pose lies at the page's origin."""
        turn = SO3.from_z_radians(-yaw)
        self._world.wxyz, self._world.position = turn.wxyz, turn.apply(self.origin - pos_w)

    def ray_in_world(self, start: ArrayLike, direction: ArrayLike) -> tuple[Floats, Floats]:
        """A ray's start and direction in the world, from the page's coordinates."""
        back = SO3(self._world.wxyz).inverse()
        start_w = back.apply(np.array(start) - self._world.position) + self.origin
        return start_w, np.array(back.apply(np.array(direction)), float)

    def surface(self, corners_w: Floats, color: Rgb, opacity: float | None = None) -> Any:
        """Triangles that take shadows, and cast none."""
        mesh = (self.local(corners_w), _faces(corners_w))
        return self.scene.add_mesh_simple(
            self.name(), *mesh, color=color, opacity=opacity, side="double", cast_shadow=False
        )

    def remove(self) -> None:
        self._world_frame.remove()
        self._page_frame.remove()


def _linear(colors: ArrayLike) -> NDArray[np.uint8]:
    """viser takes the colours of instances and of line ends as linear light."""
    return np.asarray(np.ceil(255 * (np.array(colors, float) / 255) ** 2.2), np.uint8)


def _faces(corners: Floats) -> NDArray[np.uint32]:
    return np.arange(len(corners), dtype=np.uint32).reshape(-1, 3)


class Instances:
    """Any number of one model, at the cost of one message.

    A page draws a batch's new poses one frame later than a node's, and so than the world's in a
    chase. An instance that must not lag is therefore unbatched: it gets a node of its own.
    """

    def __init__(self, canvas: Canvas, model: Model) -> None:
        self._canvas, self._model = canvas, model
        self._batch: list[Any] = []
        self._single_nodes: list[Any] = []
        self._names: Sequence[str] = ()
        self._looks: tuple[bytes, ...] = ()

    def show(
        self,
        poses: Poses,
        sizes: ArrayLike,
        colors: ArrayLike = (),
        names: Sequence[str] = (),
        unbatched: ArrayLike = False,
    ) -> None:
        """With `names`, the instances can be clicked. `unbatched` is a mask."""
        canvas, self._names = self._canvas, names
        pos, wxyz = canvas.local(poses.pos), np.asarray(poses.rot.wxyz, np.float32)
        scales, tints = np.array(sizes, np.float32), _linear(colors)
        is_single = np.full(len(scales), unbatched, bool)
        singles, batched = np.flatnonzero(is_single), np.flatnonzero(~is_single)
        if (looks := (scales.tobytes(), tints.tobytes(), singles.tobytes())) == self._looks:
            for node in self._batch:
                node.batched_positions, node.batched_wxyzs = pos[batched], wxyz[batched]
            for node, k in zip(self._single_nodes, singles, strict=True):
                node.position, node.wxyz = pos[k], wxyz[k]
            return
        for node in (*self._batch, *self._single_nodes):
            node.remove()
        self._batch, self._single_nodes, self._looks = [], [], looks

        def add(name: str, part: Part, rows: Any, pos: Any, wxyz: Any) -> Any:
            node = canvas.scene.add_batched_meshes_simple(
                name,
                part.corners.astype(np.float32),
                _faces(part.corners),
                wxyz,
                pos,
                batched_scales=scales[rows],
                batched_colors=_linear([part.color] * len(rows)) if part.color else tints[rows],
                lod="off",
                flat_shading=True,
            )
            if names:
                node.on_click(canvas.page.queued(partial(self._pick, rows)))
            return node

        for part in self._model if len(batched) else ():
            self._batch.append(add(canvas.name(), part, batched, pos[batched], wxyz[batched]))
        for k in singles:
            node = canvas.scene.add_frame(canvas.name(), False, position=pos[k], wxyz=wxyz[k])
            self._single_nodes.append(node)
            for number, part in enumerate(self._model):
                add(f"{node.name}/{number}", part, [k], np.zeros((1, 3)), np.eye(1, 4))

    def _pick(self, rows: Sequence[int], click: Any) -> None:
        if click.instance_index in range(len(rows)):
            self._canvas.on_pick(self._names[rows[click.instance_index]])


class Lines:
    """A set of segments that changes."""

    def __init__(self, canvas: Canvas, width_px: float) -> None:
        self._canvas, nothing = canvas, np.zeros((1, 2, 3), np.uint8)
        self._node = canvas.scene.add_line_segments(
            canvas.name(), nothing, nothing, thickness=width_px, thickness_units="screen"
        )
        self.show([])

    def show(self, lines: Iterable[tuple[Floats, ArrayLike]]) -> None:
        """Each line has its segments in the world, and one colour or one for each end."""
        drawn = [(ends, _linear(color)) for ends, color in lines if len(ends)]
        self._node.visible = bool(drawn)
        if drawn:
            self._node.points = self._canvas.local(np.vstack([ends for ends, _ in drawn]))
            self._node.colors = np.vstack([np.full(ends.shape, color) for ends, color in drawn])


def segments(points: Floats) -> Floats:
    """The two ends of each segment of a line through these points."""
    return np.stack([points[:-1], points[1:]], axis=1)
