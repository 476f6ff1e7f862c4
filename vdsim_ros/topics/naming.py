"""The topic and frame names of an agent, with the scene's renames."""

from vdsim_ros.core.errors import SceneError, suggestion
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.scene.names import BODY_FRAMES, TOPIC
from vdsim_ros.scene.optics import Lidar
from vdsim_ros.scene.sensors import GROUPS, Sensor

WORLD_FRAME = "map"
FLEET_TOPIC = "/vdsim/fleet"
SCENE_TOPIC = "/vdsim/scene"
MARKERS_TOPIC = "/vdsim/markers"
CONTACTS_TOPIC = "/vdsim/contacts"
MAP_TOPIC = "/map"
# Where rviz's goal tool publishes unless told otherwise.
GOAL_TOPIC = "/goal_pose"
COMMAND_TOPICS = ("cmd", "cmd_ackermann", "cmd_vel")
_GLOBAL_TOPICS = (
    "/clock",
    "/tf",
    "/tf_static",
    "/diagnostics",
    FLEET_TOPIC,
    SCENE_TOPIC,
    MARKERS_TOPIC,
    CONTACTS_TOPIC,
)
_AMR_TOPICS = ("status", "map", "hits", "route", "goal_pose")
_BODY_TOPICS = ("state", "odom", "joint_states", "robot_description")
# The topic, under the sensor's name, that carries each signal group.
_GROUP_TOPICS = {
    "imu_accel": "data",
    "imu_gyro": "data",
    "gnss_pos": "fix",
    "gnss_vel": "vel",
    "wheel_speed": "joint_states",
    "steer": "joint_states",
}
# DDS discovery takes seconds and hundreds of megabytes for thousands of endpoints.
_MAX_AGENTS_WITH_TOPICS = 100


def topic_name(agent: Agent, leaf: str) -> str:
    """The absolute name of a topic such as `odom` or `imu/data`."""
    name = agent.ros.topics.get(leaf, leaf) if agent.ros else leaf
    return name if name.startswith("/") else f"/{agent.name}/{name}"


def sample_topic(agent: Agent, sensor_name: str) -> str:
    """The hidden topic on which a bridge reads a sensor."""
    return f"/{agent.name}/{sensor_name}/_sample"


def is_hidden(topic: str) -> bool:
    """Whether it is only between our own nodes."""
    return "/_" in topic


def frame_name(agent: Agent, leaf: str) -> str:
    """The name of a frame such as `base_link` or a sensor's."""
    default = f"{agent.name}/{leaf}"
    return agent.ros.frames.get(leaf, default) if agent.ros else default


def sensor_leaves(sensor: Sensor) -> list[str]:
    """The sensor's topics, under its own name."""
    if isinstance(sensor.optics, Lidar):
        return ["scan" if sensor.optics.channels == 1 else "points"]
    if sensor.optics:
        return ["camera_info", "image_raw", "depth"]
    return list(dict.fromkeys(_GROUP_TOPICS[group] for group in GROUPS[sensor.type]))


def has_own_topics(agent: Agent, scene: Scene) -> bool:
    """In a large scene, an internal agent asks for its topics by having a `ros:` key."""
    return len(scene.agents) <= _MAX_AGENTS_WITH_TOPICS or not agent.internal or bool(agent.ros)


def has_description(agent: Agent, scene: Scene) -> bool:
    """Whether the agent's URDF and its wheels' frames are published."""
    return has_own_topics(agent, scene) and (agent.ros is None or agent.ros.publish_description)


def publishes_map(scene: Scene) -> bool:
    """There is one /map, so any agent can leave it to a map server."""
    return bool(scene.occupancy_map) and all(not a.ros or a.ros.publish_map for a in scene.agents)


def check_names(scene: Scene) -> None:
    """Raises SceneError for a rename that is unknown or invalid, and for two uses of one name."""
    owners = {
        "topics": dict.fromkeys(
            [*_GLOBAL_TOPICS, *[MAP_TOPIC] * publishes_map(scene)], "the simulator"
        ),
        "frames": {WORLD_FRAME: "the world"},
    }
    for agent in scene.agents:
        topics = [*_BODY_TOPICS, *COMMAND_TOPICS, *(_AMR_TOPICS if agent.amr else ())]
        topics += [f"{s.name}/{leaf}" for s in agent.sensors for leaf in sensor_leaves(s)]
        frames = [*BODY_FRAMES, *(sensor.name for sensor in agent.sensors)]
        frames += [f"{sensor.name}_optical" for sensor in agent.sensors if sensor.type == "camera"]
        for key, leaves, naming in (("topics", topics, topic_name), ("frames", frames, frame_name)):
            for leaf, name in getattr(agent.ros, key, {}).items():
                if leaf not in leaves:
                    hint = suggestion(leaf, leaves) or f"; the agent has {', '.join(leaves)}"
                    raise _rename_error(agent, key, leaf, f"nothing of this name to rename{hint}")
                if (
                    not TOPIC.fullmatch(name)
                    or len(name) > 150
                    or (key == "frames" and name[0] == "/")
                ):
                    rule = (
                        "letters, digits and single underscores, in levels that start with a letter"
                    )
                    raise _rename_error(agent, key, leaf, f"expected {rule}; found '{name}'")
            for leaf in leaves:
                name, user = naming(agent, leaf), f"{agent.name}'s {leaf}"
                if (owner := owners[key].setdefault(name, user)) != user:
                    raise _rename_error(agent, key, leaf, f"'{name}' already belongs to {owner}")


def _rename_error(agent: Agent, key: str, leaf: str, problem: str) -> SceneError:
    entry = agent.entry
    for step in ("ros", key, leaf):
        entry = entry.get(step) or entry
    error = entry.error(problem)
    error.agent = agent.label
    return error
