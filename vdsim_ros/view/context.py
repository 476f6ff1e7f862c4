"""What the panels work with."""

from dataclasses import dataclass
from pathlib import Path

from vdsim_ros.scene.files.finder import is_file
from vdsim_ros.view.draft import Draft
from vdsim_ros.view.fleet import FleetState
from vdsim_ros.view.live_scene import LiveScene
from vdsim_ros.view.page import Page
from vdsim_ros.view.picture.picture import Picture
from vdsim_ros.view.ros_client import RosClient
from vdsim_ros.view.sim_client import SimClient


@dataclass
class ViewContext:
    """The parts of the view for one simulation. `fleet` is replaced when agents come or go."""

    page: Page
    ros: RosClient
    sim: SimClient
    live: LiveScene
    draft: Draft
    picture: Picture
    fleet: FleetState
    folder: Path

    def source_file(self) -> Path | None:
        """The running scene's file, beside which its own catalog is found."""
        name = self.sim.get("scene") if self.live.is_running else None
        return Path(name) if name and is_file(Path(name)) else None
