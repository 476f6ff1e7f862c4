"""The whole picture of one simulation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import viser

from vdsim_ros.scene.model import Scene
from vdsim_ros.view.fleet import Fleet
from vdsim_ros.view.link import Link
from vdsim_ros.view.page import Page
from vdsim_ros.view.picture import camera
from vdsim_ros.view.picture.backdrop import Backdrop, extent_of
from vdsim_ros.view.picture.canvas import Canvas
from vdsim_ros.view.picture.scenery import Scenery
from vdsim_ros.view.picture.sensing import Sensing
from vdsim_ros.view.picture.tracks import Routes, Trails
from vdsim_ros.view.picture.vehicles import Vehicles, body_size

_ARM_SIZE_M = 1.6
# A small robot is shown with as much around it as a larger one.
_LEAST_CHASED_M = 1.5


@dataclass
class Layers:
    """What the user can hide."""

    trails: bool = True
    paths: bool = True
    frames: bool = True
    points: bool = True
    shadows: bool = True


class Picture:
    """`follow` gives it the agents, and `choose` the one to chase and to show the sensors of."""

    def __init__(
        self, page: Page, link: Link, scene: Scene, fleet: Fleet, on_pick: Callable[[str], None]
    ) -> None:
        self._page, self._link, self._scene = page, link, scene
        self.extent = extent_of(scene)
        self.canvas = Canvas(page, self.extent.centre, on_pick)
        self.layers = Layers()
        self.mode = camera.ORBIT if self.extent.indoors else camera.CHASE
        self._backdrop = Backdrop(self.canvas, scene, self.extent)
        self._scenery = Scenery(self.canvas, link, scene)
        self._sensing: Sensing | None = None
        # The chosen agent's sensors that are switched off.
        self.switched_off: set[str] = set()
        self._chosen, self._is_stale = "", True
        self._build_agents(fleet)

    def follow(self, fleet: Fleet) -> None:
        for part in (self._vehicles, self._trails, self._routes):
            part.remove()
        self._build_agents(fleet)

    def choose(self, name: str) -> None:
        """An agent, an arm or nothing."""
        is_another, self._chosen, self._is_stale = name != self._chosen, name, True
        if is_another:
            self.switched_off.clear()
        if self._sensing:
            self._sensing.remove()
        row = self._fleet.rows.get(name)
        self._sensing = (
            None
            if row is None
            else Sensing(self.canvas, self._link, self._fleet, self._fleet.agents[row])
        )
        if is_another and self.mode == camera.CHASE:
            self.look(camera.CHASE)

    def look(self, mode: str) -> None:
        self.mode, self._is_stale = mode, True
        for client in self._page.clients:
            self.aim(client)

    def aim(self, client: viser.ClientHandle) -> None:
        camera.aim(client, self.mode, self.extent, self._subject())

    def show(self, layer: str, shown: bool) -> None:
        setattr(self.layers, layer, shown)
        self._scenery.show_paths(self.layers.paths)
        self._backdrop.show_shadows(self.layers.shadows)
        self._is_stale = True

    def record(self) -> None:
        """The agents have moved. It may be told so more often than it is drawn."""
        self._is_stale = True
        self._trails.record()

    def update(self) -> None:
        layers, is_chased = (
            self.layers,
            self.mode == camera.CHASE and self._chosen in self._fleet.rows,
        )
        self._scenery.update(self._subject().pos_w if is_chased and self._scene.factory else None)
        if self._fleet.stamp_ns is None:
            return
        self._routes.update(layers.paths)
        if self._is_stale:
            self._is_stale = False
            self._trails.update(layers.trails)
            pos_w, yaw = (
                self._subject()[:2] if self.mode == camera.CHASE else (self.extent.centre, 0.0)
            )
            self.canvas.hold_still(pos_w, yaw)
            self._backdrop.turn_sun(yaw)
            self._vehicles.update(self._chosen, is_chased=is_chased)
        if self._sensing:
            self._sensing.update(frames=layers.frames, points=layers.points, off=self.switched_off)

    def remove(self) -> None:
        self.canvas.remove()

    def _build_agents(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._vehicles = Vehicles(self.canvas, self._link, fleet)
        self._trails = Trails(self.canvas, fleet)
        self._routes = Routes(self.canvas, self._link, fleet, self._scene.ground.height)

    def _subject(self) -> camera.Subject:
        fleet, factory = self._fleet, self._scene.factory
        if (row := fleet.rows.get(self._chosen)) is not None:
            if (stunt := self._scene.ground.stunt) and stunt.ground == "loop":
                middle = np.array([stunt.center_x, fleet.field("y")[row], stunt.center_z])
                return camera.Subject(middle, 0.0, stunt.radius_m, is_loop=True)
            size = max(body_size(fleet.agents[row])[0], _LEAST_CHASED_M)
            pos_w, yaw = fleet.bases().pos[row], float(fleet.field("yaw")[row])
            return camera.Subject(pos_w, yaw, size, is_robot=bool(fleet.agents[row].amr))
        for arm in (a for a in (factory.keys.arms if factory else ()) if a.id == self._chosen):
            return camera.Subject(
                np.add(arm.pos, (0.15, -0.9, self._scene.ground.height)), np.pi / 2, _ARM_SIZE_M
            )
        return camera.Subject(self.extent.centre, np.pi / 2, self.extent.span / 3)
