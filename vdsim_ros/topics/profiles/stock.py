"""The names that Autoware and Nav2 expect, by our own short names, which `ros.topics` renames."""

from vdsim_ros.messages.types import POSE_TYPE
from vdsim_ros.scene.agents.profiles import stock_names
from vdsim_ros.scene.model import Agent

_CONTROL, _VEHICLE = "autoware_control_msgs/msg", "autoware_vehicle_msgs/msg"
# The name and the type of each.
AUTOWARE_INPUTS = {
    "control_cmd": ("/control/command/control_cmd", f"{_CONTROL}/Control"),
    "gear_cmd": ("/control/command/gear_cmd", f"{_VEHICLE}/GearCommand"),
    "turn_indicators_cmd": (
        "/control/command/turn_indicators_cmd",
        f"{_VEHICLE}/TurnIndicatorsCommand",
    ),
    "hazard_lights_cmd": ("/control/command/hazard_lights_cmd", f"{_VEHICLE}/HazardLightsCommand"),
    "manual_control_cmd": ("/vehicle/command/manual_control_cmd", f"{_CONTROL}/Control"),
    "manual_gear_command": ("/vehicle/command/manual_gear_command", f"{_VEHICLE}/GearCommand"),
    "engage": ("/vehicle/engage", f"{_VEHICLE}/Engage"),
    "initialpose3d": ("/initialpose3d", POSE_TYPE),
    "initialtwist": ("/simulation/input/initialtwist", "geometry_msgs/msg/TwistStamped"),
}
_REPORTS = (
    *("velocity_status", "steering_status", "gear_status", "control_mode"),
    *("turn_indicators_status", "hazard_lights_status"),
)
# Each with the localisation in which it has this name.
_LOCALIZATION = {
    "kinematic_state": ("/localization/kinematic_state", "ground_truth"),
    "acceleration": ("/localization/acceleration", "ground_truth"),
    "pose_with_covariance": ("/localization/pose_estimator/pose_with_covariance", "external"),
}
# By the sensor's kind and our name for its topic.
_SENSING = {
    "imu": {"data": "imu_raw"},
    "gnss": {"fix": "nav_sat_fix", "pose": "pose", "pose_with_covariance": "pose_with_covariance"},
    "lidar": {"points": "pointcloud_raw", "points_ex": "pointcloud_raw_ex"},
    "camera": {"image_raw": "image_raw", "camera_info": "camera_info"},
}


def stock_topics(agent: Agent) -> dict[str, str]:
    """Those of the agent's topics that its stack names."""
    if agent.profile == "autoware":
        return _autoware_topics(agent)
    return _nav2_topics(agent) if agent.profile == "nav2" else {}


def autoware_leaves(agent: Agent) -> list[str]:
    """What that profile adds to a car, its sensors aside."""
    has_truth = agent.localization != "none"
    truths = [*_LOCALIZATION, "imu_data"] if has_truth else []
    return [*AUTOWARE_INPUTS, "control_mode_request", *_REPORTS, *truths]


def _autoware_topics(agent: Agent) -> dict[str, str]:
    names = {leaf: name for leaf, (name, _) in AUTOWARE_INPUTS.items()}
    names |= {leaf: f"/vehicle/status/{leaf}" for leaf in _REPORTS}
    names |= {"control_mode_request": "/control/control_mode_request"}
    names |= {"imu_data": "/sensing/imu/imu_data"}
    for leaf, (name, mode) in _LOCALIZATION.items():
        names[leaf] = name if mode == agent.localization else f"/simulation/debug{name}"
    stock = stock_names("autoware", agent.sensors)
    for sensor in agent.sensors:
        is_stock = sensor.name in stock
        folder = f"/sensing/{sensor.kind}/{stock[sensor.name].topic if is_stock else sensor.name}"
        for leaf, last in _SENSING.get(sensor.kind, {}).items():
            is_fused = is_stock and leaf.startswith("pose")
            names[f"{sensor.name}/{leaf}"] = f"{'/sensing/gnss' if is_fused else folder}/{last}"
    return names


def _nav2_topics(agent: Agent) -> dict[str, str]:
    same = ("cmd_vel", "odom", "joint_states", "robot_description", "initialpose", "map")
    names = dict(zip(same, same, strict=True))
    for sensor_name, stock in stock_names("nav2", agent.sensors).items():
        names[f"{sensor_name}/{'scan' if stock.topic == 'scan' else 'data'}"] = stock.topic
    return {leaf: f"{agent.namespace}/{name}" for leaf, name in names.items()}
