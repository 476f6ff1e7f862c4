"""The chosen agent's sensor frames, and its lidars' points."""

from collections.abc import Collection
from typing import Any

import numpy as np
from viser.transforms import SO3

from vdsim_ros.core.bodies import Floats
from vdsim_ros.messages.types import CLOUD_TYPE, SCAN_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.topics.naming import sensor_topics, topic_name
from vdsim_ros.view.fleet import FleetState
from vdsim_ros.view.picture.canvas import Canvas
from vdsim_ros.view.ros_client import RosClient, SampleSubscription, stamp_ns

_MOST_POINTS = 30_000
# A point's colour shows its height above base_link.
_HEIGHTS_M = (0.0, 0.6, 1.4, 3.0)
_COLORS = np.array([(40, 120, 255), (0, 215, 200), (255, 215, 40), (255, 70, 50)])


def cloud_points(cloud: Any) -> Floats:
    """The points of a PointCloud2 whose records begin with x, y and z."""
    rows = cloud.data.reshape(-1, cloud.point_step)[:, :12]
    return np.ascontiguousarray(rows).view(np.float32).astype(float)


def _scan_points(scan: Any) -> Floats:
    angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    hit = np.isfinite(scan.ranges)
    rays = np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)])
    return np.asarray(rays[hit] * scan.ranges[hit, None])


_POINTS_OF = {SCAN_TYPE: _scan_points, CLOUD_TYPE: cloud_points}


class SensorDisplay:
    """One agent's sensors. Their points stay where they were measured."""

    def __init__(self, canvas: Canvas, ros: RosClient, fleet: FleetState, agent: Agent) -> None:
        self._canvas, self._fleet, self._row = canvas, fleet, fleet.rows[agent.name]
        pos_b = np.array([sensor.pos for sensor in agent.sensors])
        rot_b = SO3.from_rpy_radians(*np.transpose([sensor.rpy for sensor in agent.sensors]))
        length = 0.1 * agent.model.size[0] ** 0.7
        self._axes = canvas.scene.add_batched_axes(
            canvas.name(), rot_b.wxyz, pos_b, axes_length=length, axes_radius=length / 25
        )
        self._axes.visible = False
        self._lidars = []
        for sensor in agent.sensors:
            for leaf, topic in sensor_topics(agent, sensor).items():
                if topic.type in _POINTS_OF:
                    samples = SampleSubscription(ros, topic_name(agent, leaf), topic.type)
                    self._lidars.append((sensor, samples, self._add_cloud()))
                    break

    def update(self, *, frames: bool, points: bool, off: Collection[str]) -> None:
        """`off` are the sensors that are switched off."""
        base = self._fleet.bases().rows(self._row)
        self._axes.position, self._axes.wxyz = self._canvas.local(base.pos), base.rot.wxyz
        self._axes.visible = frames
        for sensor, samples, cloud in self._lidars:
            if points and sensor.name not in off:
                if message := samples.new():
                    measured = _POINTS_OF[samples.type](message)
                    thinned = measured[:: len(measured) // _MOST_POINTS + 1]
                    rot_b = SO3.from_rpy_radians(*sensor.rpy).as_matrix()
                    self._show(cloud, thinned @ rot_b.T + sensor.pos, stamp_ns(message))
            elif cloud.visible:
                cloud.visible = False
                samples.clear()

    def _add_cloud(self) -> Any:
        return self._canvas.scene.add_point_cloud(
            self._canvas.name(),
            np.zeros((0, 3)),
            (0, 0, 0),
            point_size=0.035,
            point_shape="circle",
            precision="float32",
            point_shading="flat",
        )

    def _show(self, cloud: Any, points_b: Floats, measured_ns: int) -> None:
        base = self._fleet.bases(measured_ns).rows(self._row)
        colors = [np.interp(points_b[:, 2], _HEIGHTS_M, channel) for channel in _COLORS.T]
        cloud.points = self._canvas.local(points_b @ base.rot.as_matrix().T + base.pos)
        cloud.colors, cloud.visible = np.column_stack(colors).astype(np.uint8), True
