"""What an AMR knows, as a picture: its own map, its last hits and its route."""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from vdsim_ros.core.bodies import Floats
from vdsim_ros.formats.nav2_map import FREE, OCCUPIED
from vdsim_ros.scene.factory.keys import beside
from vdsim_ros.topics.naming import WORLD_FRAME
from vdsim_ros.view.fleet import Place
from vdsim_ros.view.picture.sensors import cloud_points
from vdsim_ros.view.picture.trails import ROUTE_COLOR, route_points

_UNSEEN, _FREE, _OCCUPIED, _ROBOT = (185, 191, 200), (252, 252, 252), (45, 48, 55), (200, 40, 90)
LEGEND = {
    "unseen": _UNSEEN,
    "occupied": _OCCUPIED,
    "lidar": (40, 120, 255),
    "camera": (255, 140, 26),
    "route": ROUTE_COLOR,
}
_SIDE_PX = 640
_MARGIN_CELLS = 12


def own_map_image(
    grid: Any, hits: Any, route: Any, robot: Place, half_size: tuple[float, float]
) -> NDArray[np.uint8]:
    """Draws the messages, of which `hits` and `route` may be None. North is up."""
    info, cells = grid.info, grid.data.reshape(grid.info.height, grid.info.width)
    corner = np.array([info.origin.position.x, info.origin.position.y])
    robot_cell = (robot[:2] - corner) // info.resolution
    seen = np.vstack([np.argwhere(cells >= FREE)[:, ::-1], robot_cell]).astype(int)
    low, high = seen.min(axis=0) - _MARGIN_CELLS, seen.max(axis=0) + _MARGIN_CELLS
    shades = np.full((*cells.shape, 3), _UNSEEN, np.uint8)
    shades[cells == FREE], shades[cells == OCCUPIED] = _FREE, _OCCUPIED
    image = Image.new("RGB", tuple(high - low), _UNSEEN)
    image.paste(Image.fromarray(shades), tuple(-low))
    scale = _SIDE_PX / max(image.size)
    size = (ceil(image.width * scale), ceil(image.height * scale))
    image = image.resize(size, Image.Resampling.NEAREST)

    def pixels(points_w: Floats) -> list[tuple[float, float]]:
        return list(map(tuple, (((points_w - corner) / info.resolution - low) * scale).tolist()))

    pen = ImageDraw.Draw(image)
    if hits and hits.width:
        # Each point ends in its blue, green and red.
        colors = hits.data.reshape(-1, hits.point_step)[:, 14:11:-1].tolist()
        points = cloud_points(hits)[:, :2]
        if hits.header.frame_id != WORLD_FRAME:
            points = np.array([beside(robot, robot.yaw, *point) for point in points.tolist()])
        for (x, y), color in zip(pixels(points), colors, strict=True):
            pen.rectangle((x - 1.5, y - 1.5, x + 1.5, y + 1.5), tuple(color))
    if route and len(route.poses) > 1:
        pen.line(pixels(route_points(route)), ROUTE_COLOR, 4)
    ahead, left = half_size
    outline = [(ahead, 0), (ahead / 2, left), (-ahead, left), (-ahead, -left), (ahead / 2, -left)]
    pen.polygon(pixels(np.array([beside(robot, robot.yaw, *point) for point in outline])), _ROBOT)
    return np.asarray(image)[::-1]
