"""What stands still in a factory, as obstacles: frames, tables, pedestals and camera stands."""

from collections.abc import Iterator
from functools import partial
from math import pi, radians, tan

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.core.state import Vector
from vdsim_ros.scene.factory.keys import Factory, StationCamera
from vdsim_ros.scene.world.obstacles import Obstacle, plain_obstacle
from vdsim_ros.scene.world.parts import as_vector

BELT_M = 0.05
# The size of the pad that pictures show at a dock.
DOCK_SIZE = (1.1, 0.8, 0.004)
_STEEL, _TABLE, _DARK = (0.55, 0.58, 0.62), (0.72, 0.66, 0.55), (0.2, 0.21, 0.24)
_HOUSING_M, _POST_M = 0.1, 0.05
_part = partial(plain_obstacle, is_equipment=True)


def camera_mount(factory: Factory, camera: StationCamera, floor_z: float) -> tuple[Vector, Vector]:
    """A camera's position and rotation, with x aimed at the top of the tallest cargo."""
    belt, tilt = factory.conveyors[camera.conveyor], radians(camera.tilt_deg)
    x, y = belt.point(camera.at, (camera.height - factory.largest[2]) * tan(tilt))
    return (x, y, floor_z + belt.height + camera.height), (0.0, pi / 2 - tilt, belt.yaw - pi / 2)


def belt_tops(factory: Factory, floor_z: float) -> Iterator[Obstacle]:
    """The belts on their frames, as a map has them. In a simulation they are no obstacles."""
    for belt in factory.keys.conveyors:
        size = (belt.length, belt.width, BELT_M)
        pos = (*belt.point(belt.length / 2), floor_z + belt.height - BELT_M / 2)
        yield _part(f"{belt.id} belt", "box", size, pos, (0.0, 0.0, belt.yaw), _DARK)


def equipment(factory: Factory, floor_z: float) -> Iterator[Obstacle]:
    """The obstacles. Each has the id of its part of the factory, or begins with it."""

    def standing(
        name: str, shape: str, place: tuple[float, ...], size: Vector, yaw: float, color: Vector
    ) -> Obstacle:
        pos = (place[0], place[1], floor_z + size[2] / 2)
        return _part(name, shape, size, pos, (0.0, 0.0, yaw), color)

    for belt in factory.keys.conveyors:
        size = (belt.length, belt.width + 0.04, belt.height - BELT_M)
        yield standing(belt.id, "box", belt.point(belt.length / 2), size, belt.yaw, _STEEL)
    for buffer in factory.keys.buffers:
        length, width = (n * side for n, side in zip(buffer.slots, factory.slot_m, strict=True))
        size = (length, width, buffer.height)
        yield standing(buffer.id, "box", buffer.pos, size, buffer.yaw, _TABLE)
    for arm in factory.keys.arms:
        if arm.pos[2] > 0:
            across = 3.2 * arm.model.joints[0].radius
            size = (across, across, arm.pos[2])
            yield standing(f"{arm.id} pedestal", "cylinder", arm.pos, size, 0.0, _DARK)
    for camera in factory.keys.cameras:
        name, belt = camera.id, factory.conveyors[camera.conveyor]
        pos, rpy = camera_mount(factory, camera, floor_z)
        behind = np.array(pos) - euler2mat(*rpy)[:, 0] * (_HOUSING_M / 2 + 0.001)
        yield _part(name, "box", (_HOUSING_M,) * 3, as_vector(behind.tolist()), rpy, _DARK)
        left = (behind[:2] - belt.point(camera.at)) @ euler2mat(0, 0, belt.yaw)[:2, 1]
        post = float(np.copysign(max(abs(left), belt.width / 2 + 0.1), camera.tilt_deg))
        size = (_POST_M, _POST_M, float(behind[2]) - floor_z)
        yield standing(f"{name} post", "box", belt.point(camera.at, post), size, belt.yaw, _STEEL)
        middle = (*belt.point(camera.at, float(left + post) / 2), float(behind[2]))
        size = (_POST_M, float(abs(post - left)) + _POST_M, _POST_M)
        yield _part(f"{name} boom", "box", size, middle, (0.0, 0.0, belt.yaw), _STEEL)
