"""The base class of profiles. Loading a scene imports it, so heavy imports wait in methods."""
# ruff: noqa: ARG002, ARG003

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from vdsim_ros.messages.diagnostics import Status
from vdsim_ros.messages.sensor_topic import SensorTopic
from vdsim_ros.messages.topic import DEEP, Input, Service, Topic
from vdsim_ros.messages.types import ODOMETRY_TYPE, VEHICLE_COMMAND_TYPE
from vdsim_ros.scene.agents.profiles import RosKeys
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.sensors.sensor_type import SensorType

if TYPE_CHECKING:
    from vdsim_ros.sim.live.loop import LiveLoop
    from vdsim_ros.sim.simulation import Simulation


class StockSensor(NamedTuple):
    """A stack's names for a type's sensor that has this `id`, or else the first that `fits`."""

    id: str
    frame: str
    topics: Mapping[str, str]
    """By their short names, such as `data` or `scan`."""
    fits: Callable[[SensorType], bool] = lambda _: True


class Profile(RosKeys):
    """How an agent appears to one ROS stack. Whatever a subclass leaves alone is as in `native`.

    An instance is one agent's `ros:` key, so a subclass declares its own keys as fields, with
    `key`. Topics and frames go by short names, such as `odom`, which a scene can rename.
    """

    stack: ClassVar[str] = ""
    """The stack that drives the agent, as hints name it. Without one, they offer our examples."""
    systems: ClassVar[tuple[str, ...]] = ()
    """The registered Systems that its agents join. They hold its state, so snapshots have it."""
    packages: ClassVar[tuple[str, ...]] = ()
    """The message packages that a live run needs."""
    command_topic: ClassVar[tuple[str, str]] = ("cmd", VEHICLE_COMMAND_TYPE)
    """The short name and the type of the stack's commands, for hints and the doctor."""
    clash_cure: ClassVar[str] = ""
    """What to do when two agents of this profile want the same name."""
    supports_lockstep: ClassVar[bool] = True
    """Whether the stack answers each state with a command."""
    holds_commands: ClassVar[bool] = False
    """Whether the last command stays in force, unless the scene sets `sim.cmd_timeout`."""
    takes_goals: ClassVar[bool] = False
    """Whether the stack reads /goal_pose, so that rviz needs its goal tool."""

    root_frame: ClassVar[str] = "base_link"
    """The frame that odometry moves. If it is another, base_link hangs under it, in its place."""
    prefixes_frames: ClassVar[bool] = True
    """Whether frames begin with the agent's name, so that no robot_state_publisher has them."""
    has_odom_frame: ClassVar[bool] = True
    """Whether `odom` lies between `map` and a car."""
    has_continuous_odometry: ClassVar[bool] = False
    """Whether a car's `odom` frame takes up the jump when the car is moved, as an AMR's does."""
    pose_rate_hz: ClassVar[float] = inf
    """How often the pose of any other car goes out on /tf."""

    stock_sensors: ClassVar[Mapping[str, StockSensor]] = {}
    """By the name of a sensor type. Other sensors keep their own names."""
    calibration: ClassVar[str] = ""
    """The default sensor kit. With one, the arguments `vehicle_model` and `sensor_model` apply."""
    actuator: ClassVar[str] = ""
    """The catalog's actuator for a car that names none."""

    # The scene

    def resolved(self, agent: Agent, *, is_alone: bool) -> "Profile":
        """With the defaults that depend on the agent. Raises SceneError for one that it refuses.

        `is_alone` says that no other agent has this profile.
        """
        return self

    def default_sensors(self, scene_rate: float) -> list[dict[str, Any]]:
        """Entries of `sensors:` for an agent that declares none.

        They join the built-in sensors, and take the place of those with the same id.
        """
        return []

    # Names

    def topic_names(self, agent: Agent) -> dict[str, str]:
        """By short name, each topic and service of its own, and the common ones that it renames.

        A name without a leading / lies in the agent's namespace. `map` gets the scene's map.
        """
        return {"odom": "odom"}

    def sensor_topic_names(self, agent: Agent) -> dict[str, str]:
        """The stack's names for sensors' topics, by short names such as `imu/data`."""
        stock_names = self.stock_names(agent.sensors).items()
        return {f"{name}/{k}": to for name, stock in stock_names for k, to in stock.topics.items()}

    def stock_names(self, sensors: Sequence[SensorType]) -> dict[str, StockSensor]:
        """The sensors that get the stack's names, by their own."""
        chosen = {}
        for kind, stock in self.stock_sensors.items():
            if fitting := [s.name for s in sensors if s.kind == kind and stock.fits(s)]:
                chosen[stock.id if stock.id in fitting else fitting[0]] = stock
        return chosen

    def frame_name(self, agent: Agent, leaf: str) -> str:
        """The name of a frame such as `base_link` or a sensor's, unless the scene renames it."""
        if self.stock_sensors and (stock := self.stock_names(agent.sensors).get(leaf)):
            return stock.frame
        if self.prefixes_frames:
            return f"{agent.name}/{leaf}"
        if (camera := leaf.removesuffix("_optical")) != leaf:
            mount = self.frames.get(camera) or self.frame_name(agent, camera)
            if mount.endswith("_link"):
                return f"{mount.removesuffix('_link')}_optical_link"
        return leaf

    @property
    def own_namespace(self) -> str | None:
        """In place of the agent's name, with a TF tree of its own there. Empty for the root."""
        return None

    @property
    def publishes_localization(self) -> bool:
        """Whether we tie the agent to `map` on TF. Otherwise the stack's localiser does."""
        return True

    # Messages

    def outputs(self, sim: "Simulation", row: int, agent: Agent) -> Iterable[Topic]:
        """What it publishes besides the state, the joints, the URDF and the sensors."""
        from vdsim_ros.topics.odometry import odometry_render

        render = odometry_render(sim, row, agent)
        yield Topic("odom", ODOMETRY_TYPE, render, repeats=True, depth=DEEP // 4)

    def sensor_topics(self, sensor: SensorType) -> dict[str, SensorTopic]:
        """A sensor's topics, for a stack that expects other messages than its type sends."""
        return sensor.topics()

    def inputs(self, loop: "LiveLoop", agent: Agent) -> Iterable[Input | Service]:
        """What it listens to and serves besides the command topics. Asked once for each agent.

        Handlers run between two steps. A SceneError from one drops the message, with a warning.
        """
        return ()

    # Live runs

    def brake(self, sim: "Simulation", agent: Agent) -> None:
        """Stops an agent whose commands have timed out."""
        if command := agent.model.stop_command(sim, agent):
            sim.set_input(agent.id, command)

    def launch_warnings(self, scene: Scene, agent: Agent) -> Iterable[str]:
        """What a launcher warns of. Each text is printed once."""
        return ()

    def status(self, loop: "LiveLoop", agents: Sequence[Agent]) -> Status | None:
        """The one line in /diagnostics for all agents of this profile, under its `name`."""
        return None

    @classmethod
    def findings(cls, status: Status) -> Iterable[tuple[str, str, str]]:
        """What the doctor makes of that line: a word for programs, the problem, and its cure."""
        return ()
