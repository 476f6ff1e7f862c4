"""What the markers show: the road, paths, obstacles, belts, docks, arms and cargo."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from viser.transforms import SO3

from vdsim_ros.core.bodies import Floats
from vdsim_ros.factory.arms.kinematics import Chain
from vdsim_ros.factory.topics.names import CARGO_TOPIC, arm_frames
from vdsim_ros.messages.types import JOINT_STATE_TYPE, MARKERS_TYPE
from vdsim_ros.scene.model import Scene
from vdsim_ros.topics.markers import CUBE, CYLINDER
from vdsim_ros.topics.naming import MARKERS_TOPIC
from vdsim_ros.view.fleet import Poses
from vdsim_ros.view.link import Feed, Link
from vdsim_ros.view.picture import meshes
from vdsim_ros.view.picture.backdrop import GRASS
from vdsim_ros.view.picture.canvas import Canvas, Copies, Lines, rgb_of, segments

_ASPHALT, _PAINT, _PAINT_M = (62, 64, 69), (240, 240, 235), 0.02
_CONCRETE = (205, 200, 190)
_LOOP_OPACITY = 0.6
# Cargo this near to the middle of a chased robot lies on its deck.
_ON_DECK_M = 0.3
_LINE_WIDTH_PX = 2.0
_LABEL_SHARE, _LABEL_M, _LABEL_COLOR = 0.45, 0.002, (245, 245, 240)


def numbers(message: Any, names: str) -> list[float]:
    """Such as `xyz` of a point."""
    return [getattr(message, name) for name in names]


class _Shapes:
    """The boxes and cylinders of some markers."""

    def __init__(self, canvas: Canvas) -> None:
        self._copies = {
            CUBE: Copies(canvas, meshes.box()),
            CYLINDER: Copies(canvas, meshes.cylinder()),
        }
        self.take([])

    def take(self, markers: Sequence[Any], names: Sequence[str] = ()) -> None:
        self.poses = Poses(
            np.reshape([numbers(m.pose.position, "xyz") for m in markers], (-1, 3)),
            SO3(np.reshape([numbers(m.pose.orientation, "wxyz") for m in markers], (-1, 4))),
        )
        self.sizes = np.reshape([numbers(m.scale, "xyz") for m in markers], (-1, 3))
        self._paints = rgb_of(np.reshape([numbers(m.color, "rgb") for m in markers], (-1, 3)))
        self._rows = {
            kind: [k for k, m in enumerate(markers) if m.type == kind] for kind in self._copies
        }
        self._names = names

    def show(self, poses: Poses, prompt: Sequence[int] = ()) -> None:
        for kind, rows in self._rows.items():
            names = [self._names[row] for row in rows] if self._names else ()
            own = [k for k, row in enumerate(rows) if row in prompt]
            looks = (self.sizes[rows], self._paints[rows], names)
            self._copies[kind].show(poses.rows(rows), *looks, own)


class _Arm:
    def __init__(self, canvas: Canvas, link: Link, name: str, chain: Chain) -> None:
        self._name, self._chain, self._shapes = name, chain, _Shapes(canvas)
        self._feed = Feed(link, f"/{name}/joint_states", JOINT_STATE_TYPE)
        self._links: list[int] = []

    def take(self, markers: Sequence[Any]) -> None:
        frames = arm_frames(self._name)
        own = [m for m in markers if m.header.frame_id in frames]
        self._links = [frames.index(m.header.frame_id) for m in own]
        self._shapes.take(own, [self._name] * len(own))

    def update(self) -> None:
        if self._links and (state := self._feed.new()):
            frames_w = (self._chain.base_w @ self._chain.frames(state.position.copy()))[self._links]
            links = Poses(frames_w[:, :3, 3], SO3.from_matrix(frames_w[:, :3, :3]))
            self._shapes.show(links.then(*self._shapes.poses))


class Scenery:
    """Only what has changed is sent again."""

    def __init__(self, canvas: Canvas, link: Link, scene: Scene) -> None:
        self._canvas = canvas
        self._markers = Feed(link, MARKERS_TOPIC, MARKERS_TYPE, latched=True)
        self._cargo_feed = Feed(link, CARGO_TOPIC, MARKERS_TYPE) if scene.factory else None
        self._obstacles, self._fittings, self._cargo = (_Shapes(canvas) for _ in range(3))
        self._labels = Copies(canvas, meshes.box())
        self._lines, self._kerbs, self._paths = (Lines(canvas, _LINE_WIDTH_PX) for _ in range(3))
        self._surfaces: dict[str, tuple[Floats, Any]] = {}
        self._arms = [
            _Arm(canvas, link, keys.id, Chain(keys, scene.ground.height))
            for keys in (scene.factory.keys.arms if scene.factory else ())
        ]
        self._groups: dict[str, list[Any]] = defaultdict(list)
        self._shows_paths, self._ground_color = True, _CONCRETE if scene.ground.stunt else GRASS
        # A loop would hide its car from above and from outside.
        self._ground_opacity = _LOOP_OPACITY if scene.ground.shape == "loop" else None

    def update(self, chased_w: Floats | None) -> None:
        """`chased_w` is where the agent is that the camera follows."""
        if message := self._markers.new():
            self._groups.clear()
            for marker in message.markers:
                self._groups[marker.ns].append(marker)
            self._show_markers()
        for arm in self._arms:
            arm.update()
        if self._cargo_feed and (message := self._cargo_feed.new()):
            self._show_cargo(
                [marker for marker in message.markers if marker.ns == "cargo"], chased_w
            )

    def show_paths(self, shown: bool) -> None:
        self._shows_paths = shown
        _show_strips(self._paths, self._groups["paths"] if shown else [])

    def _show_markers(self) -> None:
        groups = self._groups
        self._show_surface("ground", groups["ground"], self._ground_color, self._ground_opacity)
        self._show_surface("road", groups["road"][:1], _ASPHALT)
        _show_strips(self._lines, groups["friction"])
        # Each stretch of road is two triangles, of which these corners lie along its sides.
        stretches = (
            self._surfaces["road"][0].reshape(-1, 6, 3) if groups["road"] else np.zeros((0, 6, 3))
        )
        self._kerbs.show(
            stretches[:, [0, 5, 1, 2]].reshape(-1, 2, 3) + np.array([0, 0, _PAINT_M]), _PAINT
        )
        self.show_paths(self._shows_paths)
        for shapes, markers in (
            (self._obstacles, groups["obstacles"]),
            (self._fittings, groups["belts"] + groups["docks"]),
        ):
            shapes.take(markers, [marker.text for marker in markers])
            shapes.show(shapes.poses)
        for arm in self._arms:
            arm.take(groups["arms"])

    def _show_surface(
        self, group: str, markers: list[Any], color: meshes.Rgb, opacity: float | None = None
    ) -> None:
        corners = _points(markers[0]) if markers else np.zeros((0, 3))
        before, node = self._surfaces.get(group, (np.zeros((0, 3)), None))
        if not np.array_equal(corners, before):
            if node:
                node.remove()
            self._surfaces[group] = (
                corners,
                self._canvas.surface(corners, color, opacity) if markers else None,
            )

    def _show_cargo(self, markers: list[Any], chased_w: Floats | None) -> None:
        cargo, carried = self._cargo, []
        cargo.take(markers)
        if chased_w is not None:
            gaps = np.linalg.norm((cargo.poses.pos - chased_w)[:, :2], axis=1)
            carried = np.flatnonzero(gaps < _ON_DECK_M).tolist()
        cargo.show(cargo.poses, carried)
        sides = _LABEL_SHARE * cargo.sizes[:, :2].min(axis=1)
        self._labels.show(
            cargo.poses.then(cargo.sizes * (0, 0, 0.5)),
            np.column_stack([sides, sides, np.full_like(sides, _LABEL_M)]),
            [_LABEL_COLOR] * len(markers),
            prompt=carried,
        )


def _points(marker: Any) -> Floats:
    return np.array([(p.x, p.y, p.z) for p in marker.points])


def _show_strips(lines: Lines, markers: list[Any]) -> None:
    strips = [segments(_points(marker)) for marker in markers]
    colors = [
        np.broadcast_to(rgb_of(numbers(marker.color, "rgb")), strip.shape)
        for marker, strip in zip(markers, strips, strict=True)
    ]
    nothing = np.zeros((0, 2, 3))
    lines.show(np.vstack([nothing, *strips]), np.vstack([nothing, *colors]))
