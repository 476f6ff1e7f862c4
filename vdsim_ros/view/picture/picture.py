"""The whole 3D picture of one simulation."""

from math import inf

import numpy as np
import viser
from viser.transforms import SO3

from vdsim_ros.scene.model import Scene
from vdsim_ros.view.fleet import FleetState
from vdsim_ros.view.live_scene import arms_of
from vdsim_ros.view.page import Page
from vdsim_ros.view.picture import camera
from vdsim_ros.view.picture.agents import AgentDisplay
from vdsim_ros.view.picture.backdrop import SUN, draw_backdrop, extent_of
from vdsim_ros.view.picture.canvas import Canvas, OnPick
from vdsim_ros.view.picture.cutaway import Cutaway
from vdsim_ros.view.picture.markers import MarkerDisplay
from vdsim_ros.view.picture.obstacles import ObstacleDisplay
from vdsim_ros.view.picture.sensors import SensorDisplay
from vdsim_ros.view.picture.trails import RouteDisplay, TrailDisplay
from vdsim_ros.view.ros_client import RosClient

# What the user can hide.
LAYERS = (
    "Trails",
    "Paths and routes",
    "Sensor frames",
    "Lidar points",
    "Shadows",
    "Roofs and high walls",
)
_TRAILS, _PATHS, _FRAMES, _POINTS, _SHADOWS, _ROOFS = LAYERS
_ARM_SIZE_M = 1.6
# A small robot is shown with as much around it as a larger one.
_LEAST_CHASED_M = 1.5


class Picture:
    """The displays and the camera. `on_pick` gets the name of what was clicked."""

    def __init__(
        self, page: Page, ros: RosClient, scene: Scene, fleet: FleetState, on_pick: OnPick
    ) -> None:
        self._ros, self._scene, self.extent = ros, scene, extent_of(scene)
        self.canvas = Canvas(page, self.extent.centre, on_pick)
        self.mode = camera.ORBIT if self.extent.indoors else camera.CHASE
        self._sun = draw_backdrop(self.canvas, scene, self.extent)
        self._cutaway = Cutaway(scene)
        self.obstacles = ObstacleDisplay(self.canvas, ros, scene.obstacles, self._cutaway)
        self._markers = MarkerDisplay(self.canvas, ros, scene, self.obstacles)
        self._fleet_nodes, self._sensor_nodes = self.canvas.group(), self.canvas.group()
        self._sensors: SensorDisplay | None = None
        # The chosen agent's sensors that are switched off.
        self.switched_off: set[str] = set()
        self.shown, self._chosen, self._is_stale = dict.fromkeys(LAYERS, True), "", True
        self.shown[_ROOFS] = not self._cutaway.is_needed
        self.follow(fleet)

    def follow(self, fleet: FleetState) -> None:
        """Shows these agents from now on."""
        self._fleet_nodes.remove()
        self._fleet, self._fleet_nodes = fleet, self.canvas.group()
        self._agents = AgentDisplay(self._fleet_nodes, self._ros, fleet)
        self._trails = TrailDisplay(self._fleet_nodes, fleet)
        self._routes = RouteDisplay(self._fleet_nodes, self._ros, fleet, self._scene.ground.height)

    def choose(self, name: str) -> None:
        """Names the agent or the arm to chase and to show the sensors of, or nothing."""
        is_another, self._chosen, self._is_stale = name != self._chosen, name, True
        self._sensor_nodes.remove()
        self._sensors, self._sensor_nodes = None, self.canvas.group()
        if agent := self._fleet.agent(name):
            self._sensors = SensorDisplay(self._sensor_nodes, self._ros, self._fleet, agent)
        if is_another:
            self.switched_off.clear()
            if self.mode == camera.CHASE:
                self.look(camera.CHASE)

    def look(self, mode: str) -> None:
        self.mode, self._is_stale = mode, True
        for client in self.canvas.page.clients:
            self.aim(client)

    def aim(self, client: viser.ClientHandle) -> None:
        camera.aim(client, self.mode, self.extent, self._subject())

    def show(self, layer: str, shown: bool) -> None:
        self.shown[layer], self._is_stale = shown, True
        self._markers.show_paths(self.shown[_PATHS])
        self._sun.cast_shadow = self.shown[_SHADOWS]

    def record(self) -> None:
        """Notes that the agents have moved, which may happen more often than they are drawn."""
        self._is_stale = True
        self._trails.record()

    def update(self) -> None:
        shown, is_chase = self.shown, self.mode == camera.CHASE
        is_chased = is_chase and self._chosen in self._fleet.rows
        self._markers.update(self._subject().pos_w if is_chased and self._scene.factory else None)
        if self._fleet.stamp_ns is not None and self._chosen in self._fleet.rows:
            self._cutaway.follow(self._fleet.place(self._chosen).z)
        self.obstacles.update(inf if shown[_ROOFS] else self._cutaway.height)
        if self._fleet.stamp_ns is None:
            return
        self._routes.update(shown[_PATHS])
        if self._is_stale:
            self._is_stale = False
            self._trails.update(shown[_TRAILS])
            pos_w, yaw = self._subject()[:2] if is_chase else (self.extent.centre, 0.0)
            self.canvas.hold_still(pos_w, yaw)
            # The sun turns with the world.
            self._sun.position = SO3.from_z_radians(-yaw).apply(np.array(SUN))
            self._agents.update(self._chosen, is_chased=is_chased)
        if self._sensors:
            off = self.switched_off
            self._sensors.update(frames=shown[_FRAMES], points=shown[_POINTS], off=off)

    def _subject(self) -> camera.Subject:
        ground = self._scene.ground
        if agent := self._fleet.agent(self._chosen):
            x, y, yaw, z = self._fleet.place(agent.name)
            if (stunt := ground.stunt) and stunt.ground == "loop":
                cg_y = self._fleet.state(agent.name).y
                middle = np.array([stunt.center_x, cg_y, stunt.center_z])
                return camera.Subject(middle, 0.0, stunt.radius_m, is_loop=True)
            size = max(agent.model.size[0], _LEAST_CHASED_M)
            return camera.Subject(np.array([x, y, z]), yaw, size, is_indoors=agent.model.is_indoors)
        if arm := arms_of(self._scene).get(self._chosen):
            in_front = np.add(arm.pos, (0.15, -0.9, ground.height))
            return camera.Subject(in_front, np.pi / 2, _ARM_SIZE_M)
        return camera.Subject(self.extent.centre, np.pi / 2, self.extent.span / 3)
