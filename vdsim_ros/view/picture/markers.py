"""What the markers show: the road, paths, belts, docks, arms and cargo."""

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
from vdsim_ros.topics.markers import MARKER_TYPES
from vdsim_ros.topics.naming import MARKERS_TOPIC
from vdsim_ros.view.fleet import Poses
from vdsim_ros.view.live_scene import arms_of
from vdsim_ros.view.picture import meshes
from vdsim_ros.view.picture.backdrop import GRASS
from vdsim_ros.view.picture.canvas import Canvas, Instances, Lines, rgb_of, segments
from vdsim_ros.view.picture.obstacles import ObstacleDisplay
from vdsim_ros.view.ros_client import RosClient, Subscription, wxyz, xyz

_MODELS = {MARKER_TYPES[shape]: model for shape, model in meshes.PRIMITIVES.items()}
_ASPHALT, _PAINT, _PAINT_M = (62, 64, 69), (240, 240, 235), 0.02
_CONCRETE = (205, 200, 190)
_LOOP_OPACITY = 0.6
# Cargo this near to the middle of a chased robot lies on its deck.
_ON_DECK_M = 0.3
_LINE_WIDTH_PX = 2.0
_LABEL_SHARE, _LABEL_M, _LABEL_COLOR = 0.45, 0.002, (245, 245, 240)


class _Shapes:
    """The boxes and cylinders of some markers."""

    def __init__(self, canvas: Canvas) -> None:
        self._instances = {kind: Instances(canvas, model) for kind, model in _MODELS.items()}

    def read(self, markers: Sequence[Any], names: Sequence[str] = ()) -> None:
        self.poses = Poses(
            np.reshape([xyz(marker.pose.position) for marker in markers], (-1, 3)),
            SO3(np.reshape([wxyz(marker.pose.orientation) for marker in markers], (-1, 4))),
        )
        self.sizes = np.reshape([xyz(marker.scale) for marker in markers], (-1, 3))
        self._colors = rgb_of(np.reshape(list(map(_color, markers)), (-1, 3)))
        self._kinds, self._names = np.array([marker.type for marker in markers]), np.array(names)

    def show(self, poses: Poses, unbatched: Any = False) -> None:
        mask = np.full(len(self._kinds), unbatched)
        for kind, instances in self._instances.items():
            own = self._kinds == kind
            names = self._names[own].tolist() if self._names.size else ()
            instances.show(poses.rows(own), self.sizes[own], self._colors[own], names, mask[own])


class _Arm:
    """An arm's markers, which follow its joint states."""

    def __init__(self, canvas: Canvas, ros: RosClient, name: str, chain: Chain) -> None:
        self._name, self._chain, self._shapes = name, chain, _Shapes(canvas)
        self._joint_states = Subscription(ros, f"/{name}/joint_states", JOINT_STATE_TYPE)
        self._links: list[int] = []

    def read(self, markers: Sequence[Any]) -> None:
        frames = arm_frames(self._name)
        own = [marker for marker in markers if marker.header.frame_id in frames]
        self._links = [frames.index(marker.header.frame_id) for marker in own]
        self._shapes.read(own, [self._name] * len(own))

    def update(self) -> None:
        if self._links and (state := self._joint_states.new()):
            frames_w = (self._chain.base_w @ self._chain.frames(state.position.copy()))[self._links]
            links = Poses(frames_w[:, :3, 3], SO3.from_matrix(frames_w[:, :3, :3]))
            self._shapes.show(links.then(*self._shapes.poses))


class MarkerDisplay:
    """The scene's markers and the factory's cargo. Only what has changed is sent again."""

    def __init__(
        self, canvas: Canvas, ros: RosClient, scene: Scene, obstacles: ObstacleDisplay
    ) -> None:
        self._canvas, self._scene, self._shows_paths = canvas, scene, True
        self._obstacles = obstacles
        self._markers = Subscription(ros, MARKERS_TOPIC, MARKERS_TYPE, latched=True)
        self._cargo_markers = Subscription(ros, CARGO_TOPIC, MARKERS_TYPE)
        self._fixed, self._cargo = _Shapes(canvas), _Shapes(canvas)
        self._labels = Instances(canvas, meshes.BOX)
        self._lines, self._paths = Lines(canvas, _LINE_WIDTH_PX), Lines(canvas, _LINE_WIDTH_PX)
        self._surfaces: dict[str, tuple[Floats, Any]] = {}
        self._groups: dict[str, list[Any]] = defaultdict(list)
        self._arms = [
            _Arm(canvas, ros, name, Chain(keys, scene.ground.height))
            for name, keys in arms_of(scene).items()
        ]

    def update(self, chased_w: Floats | None) -> None:
        """`chased_w` is where the agent is that the camera follows."""
        if message := self._markers.new():
            self._groups.clear()
            for marker in message.markers:
                self._groups[marker.ns].append(marker)
            self._show_markers()
        for arm in self._arms:
            arm.update()
        if self._scene.factory and (message := self._cargo_markers.new()):
            self._show_cargo([m for m in message.markers if m.ns == "cargo"], chased_w)

    def show_paths(self, shown: bool) -> None:
        self._shows_paths = shown
        self._paths.show(map(_line, self._groups["paths"] if shown else []))

    def _show_markers(self) -> None:
        groups, ground = self._groups, self._scene.ground
        # A loop would hide its car from above and from outside.
        opacity = _LOOP_OPACITY if ground.shape == "loop" else None
        self._show_surface("ground", _CONCRETE if ground.stunt else GRASS, opacity)
        # Each stretch of road is two triangles, of which these corners lie along its sides.
        edges = self._show_surface("road", _ASPHALT).reshape(-1, 6, 3)[:, [0, 5, 1, 2]]
        painted = np.add(edges.reshape(-1, 2, 3), (0, 0, _PAINT_M))
        self._lines.show([(painted, _PAINT), *map(_line, groups["friction"])])
        self.show_paths(self._shows_paths)
        self._obstacles.move(groups["obstacles"])
        fixed = groups["belts"] + groups["docks"]
        self._fixed.read(fixed, [marker.text for marker in fixed])
        self._fixed.show(self._fixed.poses)
        for arm in self._arms:
            arm.read(groups["arms"])

    def _show_surface(self, group: str, color: meshes.Rgb, opacity: float | None = None) -> Floats:
        """Draws the triangles of a group's first marker, and returns their corners."""
        corners = _points(self._groups[group][0]) if self._groups[group] else np.zeros((0, 3))
        before, node = self._surfaces.get(group, (np.zeros((0, 3)), None))
        if not np.array_equal(corners, before):
            if node:
                node.remove()
            node = self._canvas.surface(corners, color, opacity) if len(corners) else None
            self._surfaces[group] = (corners, node)
        return corners

    def _show_cargo(self, markers: list[Any], chased_w: Floats | None) -> None:
        cargo, carried = self._cargo, np.zeros(len(markers), bool)
        cargo.read(markers)
        if chased_w is not None:
            carried = np.linalg.norm((cargo.poses.pos - chased_w)[:, :2], axis=1) < _ON_DECK_M
        cargo.show(cargo.poses, carried)
        tops = cargo.poses.then(cargo.sizes * (0, 0, 0.5))
        sides = _LABEL_SHARE * cargo.sizes[:, :2].min(axis=1)
        sizes = np.column_stack([sides, sides, np.full_like(sides, _LABEL_M)])
        self._labels.show(tops, sizes, [_LABEL_COLOR] * len(markers), unbatched=carried)


def _points(marker: Any) -> Floats:
    return np.array(list(map(xyz, marker.points)))


def _color(marker: Any) -> tuple[float, float, float]:
    return marker.color.r, marker.color.g, marker.color.b


def _line(marker: Any) -> tuple[Floats, Any]:
    return segments(_points(marker)), rgb_of(_color(marker))
