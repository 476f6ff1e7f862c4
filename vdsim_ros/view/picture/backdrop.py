"""The sky, the light, the ground's plane, and an occupancy map's walls."""

from math import ceil, log10, tan
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from viser import DirectionalLightHandle
from viser.transforms import SO3

from vdsim_ros.core.bodies import Floats
from vdsim_ros.scene.model import Scene
from vdsim_ros.view.fleet import Poses
from vdsim_ros.view.live_scene import arms_of
from vdsim_ros.view.picture import meshes
from vdsim_ros.view.picture.canvas import Canvas, Instances, segments
from vdsim_ros.world.geometry.obstacles import WALL_COLOR, WALL_HEIGHT_M
from vdsim_ros.world.tessellation.solids import grid_triangles

GRASS = (116, 140, 98)
_FLOOR, _YARD = (150, 156, 162), (205, 211, 217)
_HAZE, _SKY = (222, 231, 238), (140, 182, 226)
_SUNLIGHT, _BOUNCE = (255, 247, 235), (170, 165, 155)
SUN = (-0.35, -0.55, 0.8)
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)])
_MOST_GRID_LINES, _GRID_PIECES = 120, 40
_HORIZON_SPANS = 25
_AROUND_M = np.array([[-1.0], [1.0]])
_LEAST_SPAN_M = {True: 4.0, False: 60.0}


class Extent(NamedTuple):
    """The bounds of all that a scene starts with. A scene is `indoors` if it has no car."""

    centre: Floats
    size: Floats
    indoors: bool

    @property
    def span(self) -> float:
        return float(self.size.max())


def extent_of(scene: Scene) -> Extent:
    """The scene's extent, with its centre on the ground's plane."""
    places = [(agent.spawn.x, agent.spawn.y) for agent in scene.agents]
    for obstacle in scene.obstacles:
        # The origin of a mesh or of several parts may lie anywhere, even outside them.
        corners = obstacle.part_bounds() + _AROUND_M if obstacle.is_complex else obstacle.pos
        places += np.reshape(corners, (-1, 3))[:, :2].tolist()
    places += [(arm.pos[0], arm.pos[1]) for arm in arms_of(scene).values()]
    for route in filter(None, {scene.driving_line, *(agent.route for agent in scene.agents)}):
        places += [point[:2] for point in route.points]
    if (stunt := scene.ground.stunt) and stunt.ground == "ramp":
        places += [(stunt.x_start, 0.0), (2 * stunt.x_top - stunt.x_start, 0.0)]
    if stunt and stunt.ground == "loop":
        places += [(stunt.center_x + side * stunt.radius_m, 0.0) for side in (-1, 1)]
    places += _walls(scene)[0].pos[:, :2].tolist()
    points, indoors = (
        np.array(places or [(0.0, 0.0)]),
        all(agent.model.is_indoors for agent in scene.agents),
    )
    x, y = (points.min(axis=0) + points.max(axis=0)) / 2
    size = np.maximum(np.ptp(points, axis=0), _LEAST_SPAN_M[indoors])
    return Extent(np.array([x, y, _plane_height(scene, x, y)]), size, indoors)


def _plane_height(scene: Scene, x: float, y: float) -> float:
    ground = scene.ground
    if ground.terrain:
        return float(ground.terrain.heights.min())
    return ground.height + tan(ground.grade) * x + tan(ground.bank) * y


def _walls(scene: Scene) -> tuple[Poses, Floats]:
    grid = scene.occupancy_map
    cells = grid.walls * grid.resolution if grid else np.zeros((0, 4))
    x, y, yaw = grid.origin if grid else (0.0, 0.0, 0.0)
    yaws = np.full(len(cells), yaw)
    corner = Poses(np.array([x, y, scene.ground.height]), SO3.from_z_radians(yaws))
    sizes = np.insert(cells[:, 2:], 2, WALL_HEIGHT_M, axis=1)
    return corner.then(np.insert(cells[:, :2], 2, 0, axis=1) + sizes / 2), sizes


def draw_backdrop(canvas: Canvas, scene: Scene, extent: Extent) -> DirectionalLightHandle:
    """Draws what stays as it is for as long as the simulation runs. Returns the sun."""
    _draw_plane(canvas, scene, extent)
    walls, sizes = _walls(scene)
    Instances(canvas, meshes.BOX).show(walls, sizes, [np.multiply(WALL_COLOR, 255)] * len(sizes))
    shares, page = np.clip(np.linspace(0, 3, 64), 0, 1)[:, None, None], canvas.scene
    sky = np.repeat(np.add(_SKY, shares * np.subtract(_HAZE, _SKY)), 2, axis=1)
    page.set_background_image(sky.astype(np.uint8), "png")
    # No fog: with it, viser's outline of a hovered shape ends the drawing.
    page.configure_default_lights(enabled=False)
    page.configure_environment_map("city", environment_intensity=0.3)
    page.add_light_hemisphere("/daylight", ground_color=_BOUNCE, intensity=0.6, position=(0, 0, 1))
    return page.add_light_directional(
        "/sun", color=_SUNLIGHT, intensity=1.9, cast_shadow=True, position=SUN
    )


def _draw_plane(canvas: Canvas, scene: Scene, extent: Extent) -> None:
    """Draws the grid and the ground. Each layer lies below the last, to avoid z-fighting."""
    color, cell, drop = (_FLOOR, 1.0, 0.003) if extent.indoors else (GRASS, 10.0, 0.04)
    half = extent.size / 2 if extent.indoors else np.full(2, 1.5 * extent.span)
    low, high = extent.centre[:2] - half, extent.centre[:2] + half

    def laid(points: ArrayLike, layer: int) -> Floats:
        flat = np.reshape(points, (-1, 2))
        return np.array([(x, y, _plane_height(scene, x, y) - layer * drop) for x, y in flat])

    cell *= 10 ** max(ceil(log10(2 * half.max() / cell / _MOST_GRID_LINES)), 0)
    xs, ys = (np.arange(ceil(a / cell) * cell, b, cell) for a, b in zip(low, high, strict=True))
    ends = [[(x, low[1]), (x, high[1])] for x in xs] + [[(low[0], y), (high[0], y)] for y in ys]
    # A long line's depth is too coarse, and it would show through the road.
    lines = [segments(np.linspace(start, end, _GRID_PIECES + 1)) for start, end in ends]
    canvas.scene.add_line_segments(
        canvas.name(),
        canvas.local(laid(lines, 1)).reshape(-1, 2, 3),
        np.multiply(color, 0.98).astype(np.uint8),
        thickness=1.0,
        thickness_units="screen",
    )
    if extent.indoors:
        canvas.surface(laid(extent.centre[:2] + half * _SQUARE, 2), color)
    # In tiles that grow outwards. The depth of one huge triangle is too coarse for the road on it.
    ticks = _HORIZON_SPANS * extent.span * np.sinh(np.linspace(-4, 4, 41)) / np.sinh(4)
    nodes = laid(np.stack(np.meshgrid(ticks, ticks), axis=-1) + extent.centre[:2], 4)
    tiles = grid_triangles(nodes.reshape(len(ticks), -1, 3))
    canvas.surface(tiles, _YARD if extent.indoors else color)
