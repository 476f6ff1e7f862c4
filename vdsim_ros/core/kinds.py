"""Every shipped kind, in one line each. A user's package adds its own as entry points."""

from typing import TYPE_CHECKING

from vdsim_ros.core.registry import Registry

if TYPE_CHECKING:
    from vdsim_ros.topics.profiles.base import Profile

PROFILES: "Registry[type[Profile]]" = Registry(
    "vdsim_ros.profiles",
    native="topics.profiles.native:Native",
    autoware="topics.profiles.autoware.profile:Autoware",
    nav2="topics.profiles.nav2:Nav2",
)
