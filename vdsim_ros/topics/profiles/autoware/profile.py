"""The keys and names of the `autoware` profile, and why its car may stand."""
# ruff: noqa: ARG002

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from vdsim_ros.agents.car.control.vehicle_interface import MANUAL, AutowareControl
from vdsim_ros.agents.car.model import Car
from vdsim_ros.core.commands import AutowareGear
from vdsim_ros.formats.schema import OneOf, key
from vdsim_ros.messages.diagnostics import OK, Status
from vdsim_ros.messages.sensor_topic import SensorTopic
from vdsim_ros.messages.topic import Input, Service, Topic
from vdsim_ros.scene.model import Agent
from vdsim_ros.sensors.sensor_type import SensorType
from vdsim_ros.topics.profiles.autoware.sensors import SENSOR_TOPICS
from vdsim_ros.topics.profiles.base import Profile, StockSensor

if TYPE_CHECKING:
    from vdsim_ros.sim.live.loop import LiveLoop
    from vdsim_ros.sim.simulation import Simulation

CONTROL_TYPE = "autoware_control_msgs/msg/Control"
_FAILSAFE_CONTROL = AutowareControl(accel=-3.0)
_NOT_ENGAGED = "not engaged"
_VEHICLE_TOPICS = (
    *(f"/control/command/{n}_cmd" for n in ("control", "gear", "turn_indicators", "hazard_lights")),
    *("/vehicle/command/manual_control_cmd", "/vehicle/command/manual_gear_command"),
    *("/vehicle/engage", "/initialpose3d", "/simulation/input/initialtwist"),
    "/control/control_mode_request",
    *(f"/vehicle/status/{n}_status" for n in ("velocity", "steering", "gear")),
    "/vehicle/status/control_mode",
    *(f"/vehicle/status/{n}_status" for n in ("turn_indicators", "hazard_lights")),
)
# Each with the localisation in which it has this name.
_LOCALIZATION_TOPICS = {
    "/localization/kinematic_state": "ground_truth",
    "/localization/acceleration": "ground_truth",
    "/localization/pose_estimator/pose_with_covariance": "external",
}


def _last_level(topic: str) -> str:
    return topic.rpartition("/")[2]


def _under(folder: str, **last_levels: str) -> dict[str, str]:
    return {leaf: f"/sensing/{folder}/{name}" for leaf, name in last_levels.items()}


class Autoware(Profile):
    """A car in place of that of Autoware's planning simulator, with AWSIM's sensors.

    `topics` renames a topic by its last level. One car in a scene can have this profile.
    """

    localization: Annotated[str, OneOf("ground_truth", "external", "none")] = key(
        "ground_truth",
        "",
        "With ground_truth we stand in for all of Autoware's localisation, and publish map to "
        "base_link. With external we stand in for NDT, and with none for nothing.",
    )
    initial_gear: Annotated[str, OneOf(*AutowareGear.__members__)] = key(
        "PARK", "", "The gear at the start. A stack that sends its gear only once needs DRIVE."
    )
    publish_description: bool = key(
        False, "", "True publishes the URDF and its frames, in place of a robot_state_publisher."
    )
    cmd_vel: ClassVar[str] = "auto"  # type: ignore[misc]  # no key here

    stack = "Autoware"
    systems = ("vehicle_interface",)
    packages = ("autoware_control_msgs", "autoware_vehicle_msgs")
    command_topic = ("control_cmd", CONTROL_TYPE)
    clash_cure = "Autoware drives one car in a ROS domain, so leave the profile to one"
    supports_lockstep = False
    holds_commands = True  # as in Autoware's own simulator
    prefixes_frames = False
    has_odom_frame = False
    pose_rate_hz = 40.0
    calibration = "autoware/calibration.yaml"
    actuator = "actuator.autoware"
    stock_sensors = {
        "imu": StockSensor("tamagawa", "tamagawa/imu_link", _under("imu/tamagawa", data="imu_raw")),
        "gnss": StockSensor(
            "ublox",
            "gnss_link",
            _under("gnss/ublox", fix="nav_sat_fix")
            | _under("gnss", pose="pose", pose_with_covariance="pose_with_covariance"),
        ),
        "lidar": StockSensor(
            "top",
            "sensor_kit_base_link",
            _under("lidar/top", points="pointcloud_raw", points_ex="pointcloud_raw_ex"),
        ),
        "camera": StockSensor(
            "traffic_light",
            "traffic_light_left_camera/camera_link",
            _under("camera/traffic_light", image_raw="image_raw", camera_info="camera_info"),
        ),
    }

    def resolved(self, agent: Agent, *, is_alone: bool) -> Profile:
        if not Car.is_model_of(agent):
            problem = f"autoware is for cars; {agent.model.noun} takes nav2 or native"
            raise agent.entry.error_at("ros.profile", problem)
        return self

    def default_sensors(self, scene_rate: float) -> list[dict[str, Any]]:
        return [
            {"type": "imu", "rate": min(30.0, scene_rate)},
            {"type": "gnss", "rate": 1.0},
            {"type": "lidar", "params": {"channels": 16, "beams": 1800, "range_max": 100}},
            {"type": "camera", "params": {"width": 1280, "height": 720, "fov_deg": 60}},
        ]

    def topic_names(self, agent: Agent) -> dict[str, str]:
        names = list(_VEHICLE_TOPICS)
        if self.localization != "none":
            for name, mode in _LOCALIZATION_TOPICS.items():
                names.append(name if mode == self.localization else f"/simulation/debug{name}")
            names.append("/sensing/imu/imu_data")
        return {_last_level(name): name for name in names}

    def sensor_topic_names(self, agent: Agent) -> dict[str, str]:
        """A further sensor of a type has its own name in place of the stock one."""
        further = {
            f"{sensor.name}/{leaf}": f"/sensing/{sensor.kind}/{sensor.name}/{_last_level(name)}"
            for sensor in agent.sensors
            if sensor.kind in self.stock_sensors
            for leaf, name in self.stock_sensors[sensor.kind].topics.items()
        }
        return further | super().sensor_topic_names(agent)

    @property
    def publishes_localization(self) -> bool:
        return self.localization == "ground_truth"

    def outputs(self, sim: "Simulation", row: int, agent: Agent) -> Iterable[Topic]:
        from vdsim_ros.topics.profiles.autoware.outputs import vehicle_topics

        return vehicle_topics(sim, row, agent, with_truth=self.localization != "none")

    def sensor_topics(self, sensor: SensorType) -> dict[str, SensorTopic]:
        return SENSOR_TOPICS.get(sensor.kind, super().sensor_topics)(sensor)

    def inputs(self, loop: "LiveLoop", agent: Agent) -> Iterable[Input | Service]:
        from vdsim_ros.topics.profiles.autoware.inputs import AutowareInputs

        return AutowareInputs(loop, agent).inputs()

    def brake(self, sim: "Simulation", agent: Agent) -> None:
        sim.operate(agent.id, control=_FAILSAFE_CONTROL, manual_control=_FAILSAFE_CONTROL)

    def status(self, loop: "LiveLoop", agents: Sequence[Agent]) -> Status:
        """Why a car stands, for each that does not follow its acceleration command."""
        causes = {}
        for agent in agents:
            state = loop.sim.cockpit(agent.id)
            gear = next((g.name for g in AutowareGear if g == state.active_gear), state.active_gear)
            if not state.engaged:
                causes[agent.name] = _NOT_ENGAGED
            elif not state.direction:
                causes[agent.name] = f"in {gear}{' under manual control' * (state.mode == MANUAL)}"
        message = ", ".join(f"{name} is {cause}" for name, cause in causes.items())
        return Status(self.name, OK, message or "free to drive", causes)

    @classmethod
    def findings(cls, status: Status) -> Iterator[tuple[str, str, str]]:
        for name, cause in status.values.items():
            if cause == _NOT_ENGAGED:
                yield "not_engaged", f"{name} is not engaged", "Send true on /vehicle/engage"
                continue
            problem = f"{name} is {cause}, which holds it: no gear command has said otherwise"
            cure = (
                "Send DRIVE on /control/command/gear_cmd, or set 'ros: {initial_gear: DRIVE}' in "
                "the scene for a stack that sends its gear only once"
            )
            yield "gear", problem, cure
