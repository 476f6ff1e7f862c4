"""The chosen AMR: what it knows, what its drive can do, and its goal."""

import time
from math import atan2
from typing import Any

import numpy as np

from vdsim_ros.messages.template import pose_fields, stamped
from vdsim_ros.messages.types import (
    AMR_STATUS_TYPE,
    CLOUD_TYPE,
    GOAL_TYPE,
    MAP_TYPE,
    PATH_TYPE,
)
from vdsim_ros.scene.model import Agent
from vdsim_ros.topics.naming import WORLD_FRAME, own_map_leaf, topic_name
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.link import Feed, Outlet
from vdsim_ros.view.panels import html
from vdsim_ros.view.panels.manual import ManualControls
from vdsim_ros.view.panels.own_map import LEGEND, own_map_image
from vdsim_ros.view.panels.sensors import SensorSwitches, agent_camera

_MAP_S = 0.4


class AmrPanel:
    """Every figure is the robot's own, from its `status`."""

    def __init__(self, context: ViewContext, agent: Agent, manual: ManualControls) -> None:
        self._context, self._agent, gui = context, agent, context.page.gui
        self._status = Feed(context.link, topic_name(agent, "status"), AMR_STATUS_TYPE)
        self._figures = gui.add_html("")
        self._guide = _Knowledge(context, agent) if agent.internal else None
        if not agent.internal:
            manual.show(agent)
        self._parts = (SensorSwitches(context, agent), agent_camera(context, agent))

    def update(self) -> None:
        if self._guide:
            self._guide.update()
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
            doing = ": ".join(filter(None, (status.state.replace("_", " "), status.reason)))
            self._figures.content = html.block(html.line(doing, html.PLAIN), html.tiles(figures, 3))

    def cancel_goal_click(self) -> None:
        if self._guide:
            self._guide.listen(is_on=False)

    def close(self) -> None:
        if self._guide:
            self._guide.close()


class _Knowledge:
    """Of one that drives itself."""

    def __init__(self, context: ViewContext, agent: Agent) -> None:
        self._context, self._agent, page = context, agent, context.page
        leaves = {own_map_leaf(agent): MAP_TYPE, "hits": CLOUD_TYPE, "route": PATH_TYPE}
        self._messages: dict[Feed, Any] = dict.fromkeys(
            Feed(context.link, topic_name(agent, leaf), kind) for leaf, kind in leaves.items()
        )
        self._goals = Outlet(context.link, topic_name(agent, "goal_pose"), GOAL_TYPE)
        self._on_click = page.queued(self._send_goal)
        self._is_listening = False
        self._switch = page.on_change(
            page.gui.add_checkbox("Click to set its goal", initial_value=False), self.listen
        )
        self._image = page.gui.add_image(np.zeros((1, 1, 3), np.uint8), format="png", visible=False)
        page.gui.add_html(html.block(html.legend(LEGEND)))
        self._next_image = 0.0

    def update(self) -> None:
        if (now := time.monotonic()) < self._next_image:
            return
        self._next_image = now + _MAP_S
        self._messages = {feed: feed.new() or last for feed, last in self._messages.items()}
        grid, hits, route = self._messages.values()
        if grid and (amr := self._agent.amr):
            self._image.image = own_map_image(
                grid, hits, route, self._context.place_of(self._agent.name), amr.half_size
            )
            self._image.visible = True

    def close(self) -> None:
        self.listen(is_on=False)
        self._goals.close()

    def listen(self, is_on: bool) -> None:
        """For clicks that set its goal."""
        self._is_listening = self._switch.value = is_on
        scene = self._context.page.server.scene
        scene.remove_click_callback()
        if is_on:
            scene.on_click()(self._on_click)

    def _send_goal(self, click: Any) -> None:
        """It is to arrive facing away from where it is now."""
        picture, here = self._context.picture, self._context.place_of(self._agent.name)
        start, way = picture.canvas.ray_in_world(click.ray_origin, click.ray_direction)
        drop = picture.extent.centre[2] - start[2]
        if way[2] * drop <= 0 or not self._is_listening:
            return
        x, y, z = start + way * drop / way[2]
        pose = pose_fields((x, y, z, 0.0, 0.0, atan2(y - here.y, x - here.x)))
        self._goals.deliver(header=stamped(WORLD_FRAME, 0), pose=pose)
        self._context.page.tell("Goal", f"{self._agent.name} is sent to ({x:.2f}, {y:.2f})")
