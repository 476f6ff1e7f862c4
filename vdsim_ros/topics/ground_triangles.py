"""The ground's shape as triangles, for pictures."""

from collections.abc import Sequence

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.scene.world.ground import Ground
from vdsim_ros.world.ground.surface import Surface
from vdsim_ros.world.tessellation.solids import grid_triangles

_MOST_TERRAIN_NODES = 80
_CURVE_NODES = 64
# How far a shape without an end is drawn, to either side of the cars.
_MARGIN_M = 6.0


def ground_triangles(ground: Ground, surface: Surface, spawn_y: Sequence[float]) -> Floats:
    """Rows of x, y and z; three make a triangle. A plane has none."""
    terrain, stunt = ground.terrain, ground.stunt
    across = np.array([min(spawn_y, default=0) - _MARGIN_M, max(spawn_y, default=0) + _MARGIN_M])
    turn = np.linspace(0, 2 * np.pi, _CURVE_NODES + 1)
    if terrain:
        x, y = np.meshgrid(
            *(
                np.linspace(start, start + (count - 1) * step, min(count, _MOST_TERRAIN_NODES))
                for start, step, count in (
                    (terrain.x0, terrain.dx, terrain.nx),
                    (terrain.y0, terrain.dy, terrain.ny),
                )
            )
        )
    elif not stunt:
        return np.zeros((0, 3))
    elif stunt.ground == "loop":
        angle, y = np.meshgrid(turn, across)
        x, z = stunt.radius_m * np.sin(angle), -stunt.radius_m * np.cos(angle)
        return grid_triangles(np.stack([stunt.center_x + x, y, stunt.center_z + z], axis=-1))
    elif stunt.ground == "ramp":
        end = stunt.x_top + stunt.lip_m
        along = [*np.linspace(stunt.x_start, stunt.x_top, _CURVE_NODES // 4), end, end + 1e-6]
        x, y = np.meshgrid(along, across)
    else:
        radii = [max(stunt.radius_m - _MARGIN_M, 0.0), stunt.radius_m + _MARGIN_M]
        radius, angle = np.meshgrid(radii, turn)
        x, y = stunt.center_x + radius * np.cos(angle), stunt.center_z + radius * np.sin(angle)
    z = surface.heights(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    return grid_triangles(np.stack([x, y, z], axis=-1))
