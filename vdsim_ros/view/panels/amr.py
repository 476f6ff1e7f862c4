"""The chosen AMR: what it knows, what its drive can do, and its goal."""

import time
from math import atan2
from typing import Any

from vdsim_ros.agents.robot.model import Amr, own_map_leaf
from vdsim_ros.messages.template import pose_fields, stamped
from vdsim_ros.messages.types import AMR_STATUS_TYPE, CLOUD_TYPE, GOAL_TYPE, MAP_TYPE, PATH_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.topics.naming import WORLD_FRAME, topic_name
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.panels import html
from vdsim_ros.view.panels.own_map import LEGEND, own_map_image
from vdsim_ros.view.panels.sensors import NO_IMAGE, SensorSwitches, agent_camera
from vdsim_ros.view.panels.teleop import TeleopControls
from vdsim_ros.view.ros_client import Publisher, Subscription

_MAP_S = 0.4


class AmrPanel:
    """An AMR's read-outs. Every figure is the robot's own, from its `status`."""

    def __init__(self, context: ViewContext, agent: Agent[Amr], teleop: TeleopControls) -> None:
        self._status = Subscription(context.ros, topic_name(agent, "status"), AMR_STATUS_TYPE)
        self._figures = context.page.gui.add_html("")
        self._navigation = _NavigationPanel(context, agent) if agent.internal else None
        if not agent.internal:
            teleop.show(agent)
        self._parts = (SensorSwitches(context, agent), agent_camera(context, agent))

    def update(self) -> None:
        if self._navigation:
            self._navigation.update()
        for part in self._parts:
            part.update()
        if status := self._status.new():
            figures = [
                (html.fixed(status.speed, 2), "speed [m/s]"),
                (" | ".join(html.fixed(rpm, 0) for rpm in status.motor_rpm), "motors [rpm]"),
                (f"{status.payload_kg:g}", "load [kg]"),
                (f"{status.accel_limit:.2f}", "can gain [m/s²]"),
                (f"{status.braking_limit:.2f}", "can brake [m/s²]"),
                (f"{status.stopping_distance:.2f}", "stops within [m]"),
            ]
            doing = html.activity(status.state.replace("_", " "), status.reason)
            self._figures.content = html.block(html.line(doing, html.PLAIN), html.tiles(figures, 3))

    def cancel_goal_click(self) -> None:
        if self._navigation:
            self._navigation.listen(is_on=False)

    def close(self) -> None:
        if self._navigation:
            self._navigation.close()


class _NavigationPanel:
    """The map and the goal of an AMR that drives itself."""

    def __init__(self, context: ViewContext, agent: Agent[Amr]) -> None:
        self._context, self._agent, page = context, agent, context.page
        self._map = Subscription(context.ros, topic_name(agent, own_map_leaf(agent)), MAP_TYPE)
        self._hits = Subscription(context.ros, topic_name(agent, "hits"), CLOUD_TYPE)
        self._route = Subscription(context.ros, topic_name(agent, "route"), PATH_TYPE)
        self._goals = Publisher(context.ros, topic_name(agent, "goal_pose"), GOAL_TYPE)
        self._is_listening, self._next_image = False, 0.0
        self._switch = page.checkbox("Click to set its goal", self.listen)
        self._image = page.gui.add_image(NO_IMAGE, format="png", visible=False)
        page.gui.add_html(html.block(html.legend(LEGEND)))

    def update(self) -> None:
        if (now := time.monotonic()) < self._next_image:
            return
        self._next_image = now + _MAP_S
        grid, hits, route = self._map.latest(), self._hits.latest(), self._route.latest()
        if grid:
            place = self._context.fleet.place(self._agent.name)
            self._image.image = own_map_image(grid, hits, route, place, self._agent.model.half_size)
            self._image.visible = True

    def close(self) -> None:
        self.listen(is_on=False)
        self._goals.close()

    def listen(self, is_on: bool) -> None:
        """Lets clicks in the picture set the goal, or ends that."""
        self._is_listening = self._switch.value = is_on
        scene = self._context.page.server.scene
        scene.remove_click_callback()
        if is_on:
            scene.on_click()(self._context.page.queued(self._send_goal))

    def _send_goal(self, click: Any) -> None:
        """The robot is to arrive facing away from where it is now."""
        picture, here = self._context.picture, self._context.fleet.place(self._agent.name)
        start, way = picture.canvas.ray_in_world(click.ray_origin, click.ray_direction)
        drop = picture.extent.centre[2] - start[2]
        if way[2] * drop <= 0 or not self._is_listening:
            return
        x, y, z = start + way * drop / way[2]
        pose = pose_fields((x, y, z, 0.0, 0.0, atan2(y - here.y, x - here.x)))
        self._goals.deliver(header=stamped(WORLD_FRAME, 0), pose=pose)
        self._context.page.notify("Goal", f"{self._agent.name} is sent to ({x:.2f}, {y:.2f})")
