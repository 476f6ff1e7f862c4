"""An agent's `ros:` key, and what its profile fills in."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from vdsim_ros.core.commands import AutowareGear
from vdsim_ros.core.names import TOPIC
from vdsim_ros.formats.autoware.calibration import read_mounts
from vdsim_ros.formats.schema import OneOf, Schema, Text
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.scene.agents.sensor_params import Lidar
from vdsim_ros.scene.agents.sensors import Carrier, Sensor, read_suite
from vdsim_ros.scene.files.finder import Finder

_STOCK_CALIBRATION = "autoware/calibration.yaml"
# The keys that only some profiles read.
_OWN_KEYS = {
    "localization": ("autoware", "nav2"),
    "initial_gear": ("autoware",),
    "namespace": ("nav2",),
    "scan_use_inf": ("nav2",),
    "cmd_vel": ("native", "nav2"),
}


def _gear_name(value: Any) -> Any:
    return (
        AutowareGear(value).name if type(value) is int and value in tuple(AutowareGear) else value
    )


_Gear = Annotated[str, OneOf(*AutowareGear.__members__), BeforeValidator(_gear_name)]


class RosBlock(Schema):
    """How an agent appears in ROS."""

    profile: Annotated[str, OneOf("native", "autoware", "nav2")] = "native"
    cmd_vel: Annotated[str, OneOf("auto", "twist", "stamped")] = "auto"
    topics: dict[str, Text] = {}  # noqa: RUF012
    frames: dict[str, Text] = {}  # noqa: RUF012
    localization: Annotated[str, OneOf("ground_truth", "external", "none")] = "ground_truth"
    initial_gear: _Gear = "PARK"
    scan_use_inf: bool = True
    # The profile fills these in.
    namespace: Text | None = None
    publish_description: bool | None = None
    publish_map: bool | None = None

    def written(self) -> dict[str, Any]:
        """The keys that act in its profile."""
        keys = self.model_dump(mode="json", exclude_none=True)
        return {k: v for k, v in keys.items() if self.profile in _OWN_KEYS.get(k, [self.profile])}


class StockName(NamedTuple):
    """What a stack calls a sensor: a part of its topics' names, and its frame."""

    topic: str
    frame: str


_STOCK_NAMES = {
    "autoware": {
        "imu": StockName("tamagawa", "tamagawa/imu_link"),
        "gnss": StockName("ublox", "gnss_link"),
        "lidar": StockName("top", "sensor_kit_base_link"),
        "camera": StockName("traffic_light", "traffic_light_left_camera/camera_link"),
    },
    "nav2": {"imu": StockName("imu", "imu_link"), "lidar": StockName("scan", "base_scan")},
}


def stock_names(profile: str, sensors: Sequence[Sensor]) -> dict[str, StockName]:
    """By sensor name. Of each kind, the one that is called so has it, or else the first."""
    names = {}
    for kind, stock in _STOCK_NAMES.get(profile, {}).items():
        fitting = [
            sensor.name
            for sensor in sensors
            if sensor.kind == kind
            and not (
                profile == "nav2"
                and isinstance(sensor.optics, Lidar)
                and sensor.optics.channels > 1
            )
        ]
        if fitting:
            names[stock.topic if stock.topic in fitting else fitting[0]] = stock
    return names


def resolved_ros(
    ros: RosBlock, entry: SourceValue, default_namespace: str, report: Report
) -> RosBlock:
    """With the profile's defaults, and without the keys that it does not read."""
    for key, profiles in _OWN_KEYS.items():
        if ros.profile not in profiles:
            report.no_effect(entry.get(key), f"in the {ros.profile} profile", warn=True)
    namespace = (default_namespace if ros.namespace is None else ros.namespace).strip("/")
    if namespace and not (TOPIC.fullmatch(namespace) and len(namespace) <= 100):
        problem = f"expected a ROS namespace such as robot1, or / for none; found '{ros.namespace}'"
        raise entry.error_at("namespace", problem)
    defaults = {
        # Autoware's own robot_state_publisher owns the sensors' frames.
        "publish_description": ros.profile != "autoware",
        # With its localisation, Nav2 starts its map server too.
        "publish_map": not (ros.profile == "nav2" and ros.localization != "ground_truth"),
    }
    own = {"namespace": f"/{namespace}"} if ros.profile == "nav2" else {}
    return RosBlock.model_validate(defaults | ros.written() | own)


def autoware_sensors(scene_rate: float) -> SourceValue:
    """What a car of that profile carries if it declares none."""
    return source_value_of(
        [
            {"id": "imu", "type": "imu", "rate": min(30.0, scene_rate)},
            {"id": "gnss", "type": "gnss", "rate": 1.0},
            {
                "id": "lidar",
                "type": "lidar",
                "params": {"channels": 16, "beams": 1800, "range_max": 100},
            },
            {
                "id": "camera",
                "type": "camera",
                "params": {"width": 1280, "height": 720, "fov_deg": 60},
            },
        ],
        "the profile's sensors",
    )


def mounted_by_kit(
    block: SourceValue,
    carrier: Carrier,
    ros: RosBlock,
    calibration: SourceValue | None,
    finder: Finder,
    report: Report,
) -> SourceValue:
    """The `sensors:` block, in which a sensor without a position is at its frame."""
    references = calibration or source_value_of(_STOCK_CALIBRATION)
    files = references.elements() if references.is_list else [references]
    mounts = read_mounts([finder.load(file) for file in files], report)
    sensors = read_suite(block, carrier, float("inf"), finder, Report()).sensors
    stock, listed = stock_names(ros.profile, sensors), block.get("list") or block
    entries = []
    for sensor, entry in zip(sensors, listed.elements(), strict=True):
        default = stock[sensor.name].frame if sensor.name in stock else sensor.name
        frame, keys = ros.frames.get(sensor.name, default), dict(entry.value)
        mount = keys.get("mount") or entry.holding({})
        if mount.is_map and "pos" not in mount.value:
            if frame in mounts:
                of_kit = source_value_of(mounts[frame]).value
                if "yaw" in keys:
                    del of_kit["rpy"]
                keys["mount"] = mount.holding(of_kit | mount.value)
            elif sensor.name in stock or sensor.optics:
                place = ", ".join(f"{metres:.3g}" for metres in sensor.pos)
                problem = (
                    f"the calibration has no frame '{frame}', so {sensor.name} is at [{place}]"
                )
                report.warn(entry if entry.file else references, problem)
        entries.append(entry.holding(keys))
    listed = listed.holding(entries)
    return block.holding(block.value | {"list": listed}) if block.is_map else listed
