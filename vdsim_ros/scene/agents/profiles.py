"""Reads an agent's `ros:` key as its profile, and mounts sensors by the profile's kit."""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

from vdsim_ros.core.kinds import PROFILES, SYSTEMS
from vdsim_ros.formats.autoware.calibration import read_mounts
from vdsim_ros.formats.schema import KindKeys, OneOf, Schema, Text, key, read_schema
from vdsim_ros.formats.source_value import Report, SourceValue, is_remark, source_value_of
from vdsim_ros.scene.agents.sensors import Carrier, read_suite
from vdsim_ros.scene.files.finder import Finder

if TYPE_CHECKING:
    from vdsim_ros.topics.profiles.base import Profile


class RosKeys(Schema):
    """How an agent appears in ROS. Its profile may add keys."""

    name: Annotated[str, OneOf(registry=PROFILES)] = key(
        "native", "", "The stack whose topics and frames the agent has.", alias="profile"
    )
    cmd_vel: Annotated[str, OneOf("auto", "twist", "stamped")] = key(
        "auto", "", "Twist or TwistStamped on cmd_vel. auto follows the newest publisher."
    )
    topics: dict[str, Text] = key(
        {}, "", "Renames, such as imu/data: imu. A name without a leading / stays in the namespace."
    )
    frames: dict[str, Text] = key({}, "", "Renames, as whole frame names.")
    publish_description: bool = key(
        True, "", "False leaves the URDF and its frames to your robot_state_publisher."
    )
    publish_map: bool = key(True, "", "False on any agent leaves the map to your map server.")

    @classmethod
    def kind_keys(cls) -> Iterable[KindKeys]:
        profiles = PROFILES.items() if cls is RosKeys else ()
        return (KindKeys(profile, when=("profile", name)) for name, profile in profiles)

    def written(self) -> dict[str, Any]:
        """As in a resolved scene, whose text `--resume` compares, so the order must stay."""
        keys = self.model_dump(mode="json", by_alias=True, exclude_none=True)
        return dict(sorted(keys.items(), key=lambda item: item[0].startswith("publish_")))


@cache
def default_profile() -> "Profile":
    """The profile of an agent without a `ros:` key."""
    return PROFILES["native"].model_construct()


def read_profile(entry: SourceValue, report: Report) -> "Profile":
    """From a `ros:` key. A key of another profile only warns. Raises SceneError."""
    choice = {name: value for name, value in entry.items().items() if name == "profile"}
    name = read_schema(RosKeys, entry.holding(choice), report).name
    profile, keys = PROFILES[name], dict(entry.value)
    for system in (system for system in profile.systems if system not in SYSTEMS):
        raise entry.error_at("profile", f"needs '{system}', which {SYSTEMS.group} does not list")
    for strange in entry.value:
        if strange in profile.model_fields or strange == "profile" or is_remark(strange):
            continue
        if any(strange in other.model_fields for other in PROFILES.values()):
            report.no_effect(entry.get(strange), f"in the {name} profile", warn=True)
            del keys[strange]
    return read_schema(profile, entry.holding(keys), report)


def mounted_by_kit(
    block: SourceValue,
    carrier: Carrier,
    profile: "Profile",
    calibration: SourceValue | None,
    finder: Finder,
    report: Report,
) -> SourceValue:
    """The `sensors:` block, in which a sensor without a position is at its frame."""
    references = calibration or source_value_of(profile.calibration)
    files = references.elements() if references.is_list else [references]
    mounts = read_mounts([finder.load(file) for file in files], report)
    sensors = read_suite(block, carrier, float("inf"), finder, Report()).sensors
    stock, listed = profile.stock_names(sensors), block.get("list") or block
    entries = []
    for sensor, entry in zip(sensors, listed.elements(), strict=True):
        default = stock[sensor.name].frame if sensor.name in stock else sensor.name
        frame, keys = profile.frames.get(sensor.name, default), dict(entry.value)
        mount = keys.get("mount") or entry.holding({})
        if mount.is_map and "pos" not in mount.value:
            if frame in mounts:
                of_kit = source_value_of(mounts[frame]).value
                if "yaw" in keys:
                    del of_kit["rpy"]
                keys["mount"] = mount.holding(of_kit | mount.value)
            elif sensor.name in stock or sensor.placement != "origin":
                place = ", ".join(f"{metres:.3g}" for metres in sensor.pos)
                problem = (
                    f"the calibration has no frame '{frame}', so {sensor.name} is at [{place}]"
                )
                report.warn(entry if entry.file else references, problem)
        entries.append(entry.holding(keys))
    listed = listed.holding(entries)
    return block.holding(block.value | {"list": listed}) if block.is_map else listed
