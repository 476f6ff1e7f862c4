"""The obstacles. Their looks come from the scene, and the poses of those that move from topics."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from math import inf
from typing import Any, NamedTuple

import numpy as np
from transforms3d.euler import euler2quat
from viser.transforms import SO3

from vdsim_ros.core.state import Vector
from vdsim_ros.formats.meshes.mesh import GREY
from vdsim_ros.messages.types import TF_TYPE
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.scene.world.parts import Part, as_vector, shifted
from vdsim_ros.topics.naming import OBSTACLES_TOPIC, WORLD_FRAME, obstacle_frame
from vdsim_ros.view.fleet import Place, Poses
from vdsim_ros.view.picture.canvas import Canvas, Instances, Lines, rgb_of
from vdsim_ros.view.picture.cutaway import Cutaway
from vdsim_ros.view.picture.meshes import PRIMITIVES
from vdsim_ros.view.ros_client import RosClient, Subscription, wxyz, xyz
from vdsim_ros.world.tessellation.appearance import look_of, shown_mesh
from vdsim_ros.world.tessellation.sections import cross_section

# Of one mesh. A page tests each of them against the mouse.
_MOST_TRIANGLES = 300_000
_CUT_COLOR, _CUT_WIDTH_PX = (70, 74, 82), 1.5
_TOP_EDGES = np.roll(np.repeat([(1, 1, 1), (-1, 1, 1), (-1, -1, 1), (1, -1, 1)], 2, 0), 1, 0) / 2
_UPRIGHT_COSINE = 1 - 1e-6


class _Look(NamedTuple):
    """What all instances of a mesh share. It is cut at `height` along its own direction `up`."""

    part: Part
    up: Vector = (0.0, 0.0, 1.0)
    height: float = inf
    casts_shadow: bool = True


class _Instance(NamedTuple):
    """A part as it is drawn, in the obstacle of the index `owner`."""

    owner: int
    centre: Vector
    size: Vector
    part: Part
    is_cut: bool = False


class _MeshInstances:
    """Any number of one mesh or textured shape, which a page gets only once."""

    def __init__(self, canvas: Canvas, look: _Look) -> None:
        from vdsim_ros.view.picture.gltf import glb_files

        self._canvas, self._nodes, self._names = canvas.group(), [], list[str]()
        mesh, up = shown_mesh(look.part, _MOST_TRIANGLES), np.array(look.up)
        for glb in glb_files(mesh, up, look.height):
            node = canvas.scene.add_batched_glb(
                self._canvas.name(),
                glb,
                np.eye(1, 4),
                np.zeros((1, 3)),
                lod="off",
                cast_shadow=look.casts_shadow,
            )
            node.on_click(canvas.page.queued(self._pick))
            self._nodes.append(node)
        # A cut mesh is hollow, and from above only these lines show its walls.
        points = mesh.vertices[mesh.triangles]
        by_height = np.concatenate([points[..., :2], (points @ up)[..., None], points], axis=2)
        self._edges = cross_section(by_height, look.height)[..., 3:].reshape(-1, 3)
        self._lines = Lines(self._canvas, _CUT_WIDTH_PX) if len(self._edges) else None

    def show(self, poses: Poses, names: list[str]) -> None:
        self._names = names
        for node in self._nodes:
            node.batched_positions = self._canvas.local(poses.pos)
            node.batched_wxyzs = np.asarray(poses.rot.wxyz, np.float32)
        if self._lines:
            edges = self._edges @ poses.rot.as_matrix().transpose(0, 2, 1) + poses.pos[:, None]
            self._lines.show([(edges.reshape(-1, 2, 3), _CUT_COLOR)])

    def remove(self) -> None:
        self._canvas.remove()

    def _pick(self, click: Any) -> None:
        if click.instance_index in range(len(self._names)):
            self._canvas.on_pick(self._names[click.instance_index])


class _Batch:
    """Instances that are drawn together, and sent again only when one of them has moved."""

    def __init__(self, instances: list[_Instance], show: Any) -> None:
        self._owners, self._show = [instance.owner for instance in instances], show
        centres = np.reshape([instance.centre for instance in instances], (-1, 3))
        self._local = Poses(centres, _rotations([instance.part.rpy for instance in instances]))
        self._shown: bytes | None = None

    def place(self, obstacles: Poses) -> None:
        own = obstacles.rows(self._owners)
        if (state := own.pos.tobytes() + own.rot.wxyz.tobytes()) != self._shown:
            self._shown = state
            self._show(own.then(*self._local))


class ObstacleDisplay:
    """Plain shapes are one batch for each kind, and meshes one for each look."""

    def __init__(
        self, canvas: Canvas, ros: RosClient, obstacles: Sequence[Obstacle], cutaway: Cutaway
    ) -> None:
        self._canvas, self._cutaway, self._obstacles = canvas, cutaway, obstacles
        self._plain = {shape: Instances(canvas, model) for shape, model in PRIMITIVES.items()}
        self._meshes: dict[_Look, _MeshInstances] = {}
        self._cut_edges = Lines(canvas, _CUT_WIDTH_PX)
        self._batches: list[_Batch] = []
        # By obstacle, the first of its markers.
        self._markers: dict[str, Any] = {}
        self._transforms = Subscription(ros, OBSTACLES_TOPIC, TF_TYPE, latched=True)
        # By frame, the transform of each free obstacle.
        self._free: dict[str, Any] = {}
        # The height of the cut for which the batches were made, or None if they are out of date.
        self._cut: float | None = None
        self._has_moved = True

    def follow(self, obstacles: Sequence[Obstacle]) -> None:
        if list(map(_build, obstacles)) != list(map(_build, self._obstacles)):
            self._cut = None
        self._obstacles, self._has_moved = obstacles, True

    def move(self, markers: Sequence[Any]) -> None:
        """Markers come sooner and more often than the scene. Scenery has none among them."""
        self._markers = {m.text: m for m in markers[::-1] if m.header.frame_id == WORLD_FRAME}
        self._has_moved = True

    def free_place(self, name: str) -> Place | None:
        """Where an obstacle with a mass is now."""
        if transform := self._free.get(obstacle_frame(name)):
            x, y, z = xyz(transform.translation)
            return Place(
                x, y, float(SO3(np.array(wxyz(transform.rotation))).compute_yaw_radians()), z
            )
        return None

    def update(self, cut: float) -> None:
        """Buildings are drawn up to the height `cut`."""
        if message := self._transforms.new():
            self._free = {each.child_frame_id: each.transform for each in message.transforms}
            self._has_moved = True
        if cut != self._cut:
            self._cut, self._has_moved = cut, True
            self._make_batches(cut)
        if self._has_moved:
            self._has_moved, poses = False, self._poses()
            for batch in self._batches:
                batch.place(poses)

    def _poses(self) -> Poses:
        obstacles = self._obstacles
        pos = np.array([obstacle.pos for obstacle in obstacles], float).reshape(-1, 3)
        rot = _rotations([obstacle.rpy for obstacle in obstacles]).wxyz
        firsts = {k: _first_marked(o) for k, o in enumerate(obstacles) if o.id in self._markers}
        if parts := {k: part for k, part in firsts.items() if part}:
            poses = [self._markers[obstacles[k].id].pose for k in parts]
            turned = SO3(np.array([wxyz(pose.orientation) for pose in poses]))
            turned = turned @ _rotations([part.rpy for part in parts.values()]).inverse()
            offsets = turned.apply(np.array([part.centre for part in parts.values()]))
            pos[list(parts)] = [xyz(pose.position) for pose in poses] - offsets
            rot[list(parts)] = turned.wxyz
        for k, obstacle in enumerate(obstacles):
            if obstacle.mass and (transform := self._free.get(obstacle_frame(obstacle.id))):
                pos[k], rot[k] = xyz(transform.translation), wxyz(transform.rotation)
        return Poses(pos, SO3(rot))

    def _make_batches(self, cut: float) -> None:
        plain: dict[str, list[_Instance]] = {shape: [] for shape in PRIMITIVES}
        meshes: dict[_Look, list[_Instance]] = defaultdict(list)
        for owner, obstacle in enumerate(self._obstacles):
            is_cut = self._cutaway.building_parts(obstacle)
            heights = obstacle.part_bounds()[..., 2].tolist()
            for part, is_building, (bottom, top) in zip(
                obstacle.parts, is_cut, heights, strict=True
            ):
                if part.visible and not (is_building and bottom >= cut):
                    height = cut if is_building and top > cut else inf
                    instance, look = _drawn(owner, obstacle, part, height)
                    # A floor would shade itself, in bands that follow the camera.
                    if look and self._cutaway.is_floor(obstacle, top):
                        look = look._replace(casts_shadow=False)
                    (meshes[look] if look else plain[part.shape]).append(instance)
        for look in self._meshes.keys() - meshes.keys():
            self._meshes.pop(look).remove()
        cut_boxes = [instance for instance in plain["box"] if instance.is_cut]
        self._batches = [_Batch(cut_boxes, partial(self._outline, [box.size for box in cut_boxes]))]
        for shape, instances in plain.items():
            sizes = np.reshape([instance.size for instance in instances], (-1, 3))
            colors = rgb_of(np.reshape([i.part.color or GREY for i in instances], (-1, 3)))
            show = partial(self._plain[shape].show, sizes=sizes, colors=colors)
            self._batches.append(_Batch(instances, partial(show, names=self._names(instances))))
        for look, instances in meshes.items():
            if look not in self._meshes:
                self._meshes[look] = _MeshInstances(self._canvas, look)
            show = partial(self._meshes[look].show, names=self._names(instances))
            self._batches.append(_Batch(instances, show))

    def _outline(self, sizes: list[Vector], poses: Poses) -> None:
        """From above, a floor plan's walls are too thin to see without lines on their tops."""
        edges = np.reshape(sizes, (-1, 1, 3)) * _TOP_EDGES @ poses.rot.as_matrix().swapaxes(1, 2)
        self._cut_edges.show([((edges + poses.pos[:, None]).reshape(-1, 2, 3), _CUT_COLOR)])

    def _names(self, instances: list[_Instance]) -> list[str]:
        return [self._obstacles[instance.owner].id for instance in instances]


def _drawn(
    owner: int, obstacle: Obstacle, part: Part, cut: float
) -> tuple[_Instance, _Look | None]:
    """A part up to a height in the world, and its look unless it is a plain shape."""
    whole, is_plain = (
        _Instance(owner, part.centre, part.size, part),
        not (part.mesh or part.textures),
    )
    if cut == inf:
        return whole, None if is_plain else _Look(look_of(part))
    centre, rot = obstacle.pose_of(part)
    height = float(cut - centre[2])
    if is_plain and part.shape != "sphere" and rot[2, 2] > _UPRIGHT_COSINE:
        lost = part.size[2] / 2 - height
        lower = shifted(part.pos, part.rpy, (0.0, 0.0, -lost / 2))
        return _Instance(
            owner, lower, (*part.size[:2], part.size[2] - lost), part, is_cut=True
        ), None
    return whole, _Look(look_of(part), as_vector(rot[2].round(6).tolist()), round(height, 3))


def _build(obstacle: Obstacle) -> tuple[Any, ...]:
    """What its batches depend on. A building's cut changes with its height and its tilt."""
    level = None if obstacle.mass else (obstacle.pos[2], *obstacle.rpy[:2])
    return obstacle.id, obstacle.parts, level


def _first_marked(obstacle: Obstacle) -> Part | None:
    """The part that its first marker shows. Those of meshes come last."""
    visible = (part for part in obstacle.parts if part.visible)
    return min(visible, key=lambda part: part.mesh is not None, default=None)


def _rotations(rpys: Sequence[Vector]) -> SO3:
    return SO3(np.reshape([euler2quat(*rpy) for rpy in rpys], (-1, 4)))
