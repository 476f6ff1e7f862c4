"""The chosen agent's sensor frames, and its lidars' points."""

from collections.abc import Collection
from typing import Any

import numpy as np
from viser.transforms import SO3

from vdsim_ros.core.bodies import Floats
from vdsim_ros.messages.types import CLOUD_TYPE, SCAN_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.topics.naming import sensor_topics, topic_name
from vdsim_ros.view.fleet import Fleet, Poses
from vdsim_ros.view.link import Link, stamp_ns
from vdsim_ros.view.picture.canvas import Canvas
from vdsim_ros.view.picture.vehicles import body_size
from vdsim_ros.view.samples import SampleFeed

_MOST_POINTS = 30_000
# By height above base_link.
_HEIGHTS_M = (0.0, 0.6, 1.4, 3.0)
_COLORS = np.array([(40, 120, 255), (0, 215, 200), (255, 215, 40), (255, 70, 50)])


def cloud_points(cloud: Any) -> Floats:
    """Of a PointCloud2 whose points begin with x, y and z."""
    rows = cloud.data.reshape(-1, cloud.point_step)[:, :12]
    return np.ascontiguousarray(rows).view(np.float32).astype(float)


def _scan_points(scan: Any) -> Floats:
    angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    hit = np.isfinite(scan.ranges)
    rays = np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)])
    return np.asarray(rays[hit] * scan.ranges[hit, None])


class _Lidar:
    def __init__(self, canvas: Canvas, feed: SampleFeed, name: str, index: int) -> None:
        self.index, self.name, self.feed = index, name, feed
        self.node = canvas.scene.add_point_cloud(
            canvas.name(),
            np.zeros((0, 3)),
            (0, 0, 0),
            point_size=0.035,
            point_shape="circle",
            precision="float32",
            point_shading="flat",
        )


class Sensing:
    """Points stay where they were measured."""

    def __init__(self, canvas: Canvas, link: Link, fleet: Fleet, agent: Agent) -> None:
        self._canvas, self._fleet, self._row = canvas, fleet, fleet.rows[agent.name]
        sensors, length = agent.sensors, 0.1 * body_size(agent)[0] ** 0.7
        self._mounts_b = Poses(
            np.array([sensor.pos for sensor in sensors]),
            SO3.from_rpy_radians(*np.transpose([sensor.rpy for sensor in sensors])),
        )
        self._axes = canvas.scene.add_batched_axes(
            canvas.name(),
            self._mounts_b.rot.wxyz,
            self._mounts_b.pos,
            axes_length=length,
            axes_radius=length / 25,
            visible=False,
        )
        self._lidars = []
        for index, sensor in enumerate(sensors):
            for leaf, topic in sensor_topics(agent, sensor).items():
                if topic.type in (SCAN_TYPE, CLOUD_TYPE):
                    feed = SampleFeed(link, topic_name(agent, leaf), topic.type)
                    self._lidars.append(_Lidar(canvas, feed, sensor.name, index))
                    break

    def update(self, *, frames: bool, points: bool, off: Collection[str]) -> None:
        """`off` are the sensors that are switched off."""
        base = self._fleet.bases().rows(self._row)
        self._axes.position, self._axes.wxyz = self._canvas.local(base.pos), base.rot.wxyz
        self._axes.visible = frames
        for lidar in self._lidars:
            if points and lidar.name not in off:
                for message in lidar.feed.arrived()[-1:]:
                    self._show(lidar, message)
            elif lidar.node.visible:
                lidar.node.visible = False
                lidar.feed.forget()

    def _show(self, lidar: _Lidar, message: Any) -> None:
        own = (_scan_points if lidar.feed.type == SCAN_TYPE else cloud_points)(message)
        mount, base = (
            self._mounts_b.rows(lidar.index),
            self._fleet.bases(stamp_ns(message)).rows(self._row),
        )
        points_b = own[:: len(own) // _MOST_POINTS + 1] @ mount.rot.as_matrix().T + mount.pos
        colors = [np.interp(points_b[:, 2], _HEIGHTS_M, channel) for channel in _COLORS.T]
        lidar.node.points = self._canvas.local(points_b @ base.rot.as_matrix().T + base.pos)
        lidar.node.colors = np.column_stack(colors).astype(np.uint8)
        lidar.node.visible = True

    def remove(self) -> None:
        for node in (self._axes, *(lidar.node for lidar in self._lidars)):
            node.remove()
