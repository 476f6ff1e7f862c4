"""What the panels work with."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vdsim_ros.scene.files.finder import is_file
from vdsim_ros.scene.model import Scene
from vdsim_ros.view.draft import Draft, Place
from vdsim_ros.view.fleet import Fleet
from vdsim_ros.view.link import Link
from vdsim_ros.view.page import Page
from vdsim_ros.view.picture.picture import Picture
from vdsim_ros.view.remote import Remote
from vdsim_ros.view.running import Running
from vdsim_ros.world.ground.surface import Surface


@dataclass
class ViewContext:
    """For one simulation. `fleet` is replaced when agents come or go."""

    page: Page
    link: Link
    remote: Remote
    running: Running
    draft: Draft
    picture: Picture
    fleet: Fleet
    folder: Path

    @property
    def scene(self) -> Scene:
        assert self.running.scene
        return self.running.scene

    def place_of(self, agent: str) -> Place:
        """Of its base_link."""
        row = self.fleet.rows[agent]
        x, y, _ = self.fleet.bases().pos[row].tolist()
        return Place(x, y, float(self.fleet.field("yaw")[row]))

    def ground_height(self, x: float, y: float) -> float:
        return float(Surface(self.scene.ground).heights(np.array([[x, y]], float))[0])

    def source_file(self) -> Path | None:
        """The running scene's, beside which its own catalog is found."""
        name = self.remote.get("scene")[0] if self.running.is_there else None
        return Path(name) if name and is_file(Path(name)) else None
