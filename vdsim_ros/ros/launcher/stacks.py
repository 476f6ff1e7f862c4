"""What the launch files that also start a stack, such as Nav2, have in common."""

from dataclasses import dataclass
from pathlib import Path

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.ros.packages import package_share
from vdsim_ros.scene.model import Agent, Scene


@dataclass(frozen=True)
class Include:
    """A stock launch file of the stack. Those of one `group` share their arguments' scope."""

    file: str
    arguments: dict[str, str]
    group: str = ""


def required_share(package: str, cure: str) -> Path:
    """The package's share folder. Raises RunError."""
    if not (share := package_share(package)):
        raise RunError(f"the package {package} is missing; {cure}")
    return share


def driven_agents(scene: Scene, profile: str) -> list[Agent]:
    """The external agents of a profile. Raises SceneError if there is none."""
    if agents := [a for a in scene.agents if a.profile.name == profile and not a.internal]:
        return agents
    raise SceneError(f"no external agent has 'ros: {{profile: {profile}}}'", str(scene.file))
