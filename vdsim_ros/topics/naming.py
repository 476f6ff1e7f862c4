"""The topic and frame names of an agent, with the scene's renames."""

from itertools import filterfalse

from vdsim_ros.core.errors import SceneError, suggestion
from vdsim_ros.core.kinds import SYSTEMS
from vdsim_ros.core.names import TOPIC, body_frames
from vdsim_ros.messages.sensor_topic import SensorTopic
from vdsim_ros.messages.types import WORLD_FRAME as WORLD_FRAME
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.sensors.sensor_type import SensorType

SCENERY_TOPIC = "/vdsim/scenery"
FLEET_TOPIC = "/vdsim/fleet"
SCENE_TOPIC = "/vdsim/scene"
MARKERS_TOPIC = "/vdsim/markers"
CONTACTS_TOPIC = "/vdsim/contacts"
OBSTACLES_TOPIC = "/vdsim/obstacles"
MAP_TOPIC = "/map"
# Where rviz's goal tool publishes unless told otherwise.
GOAL_TOPIC = "/goal_pose"
COMMAND_TOPICS = ("cmd", "cmd_ackermann", "cmd_vel")
_GLOBAL_TOPICS = (
    "/clock",
    "/tf",
    "/tf_static",
    "/diagnostics",
    "/rosout",
    "/parameter_events",
    SCENERY_TOPIC,
    FLEET_TOPIC,
    SCENE_TOPIC,
    MARKERS_TOPIC,
    CONTACTS_TOPIC,
    OBSTACLES_TOPIC,
)
# DDS discovery takes seconds and hundreds of megabytes for thousands of endpoints.
_MAX_AGENTS_WITH_TOPICS = 100
_NAME_RULE = "letters, digits and single underscores, in levels that start with a letter"

# By "topics" or "frames" and a name, what uses that name.
_Owners = dict[tuple[str, str], str]


def obstacle_frame(obstacle_id: str) -> str:
    """The TF frame of an obstacle that has a mass."""
    return f"obstacles/{obstacle_id}"


def topic_name(agent: Agent, leaf: str) -> str:
    """The absolute name of a topic such as `odom` or `imu/data`."""
    return _topic_names(agent, [leaf])[0]


def _topic_names(agent: Agent, leaves: list[str]) -> list[str]:
    profile = agent.profile
    given = profile.sensor_topic_names(agent) | profile.topic_names(agent) | profile.topics
    names = (given.get(leaf) or f"/{agent.name}/{leaf}" for leaf in leaves)
    return [name if name.startswith("/") else f"{agent.namespace}/{name}" for name in names]


def profile_topic_name(agent: Agent, leaf: str) -> str:
    """Likewise for a profile's own topic. Raises SceneError if `check_names` cannot know of it."""
    if leaf not in agent.profile.topic_names(agent):
        raise agent.error(f"the {agent.profile.name} profile's topic_names lack its topic '{leaf}'")
    return topic_name(agent, leaf)


def model_topic_name(agent: Agent, leaf: str) -> str:
    """Likewise for a model's own topic."""
    if leaf not in agent.model.topic_names(agent):
        raise agent.error(f"the {agent.model.name} model's topic_names lack its topic '{leaf}'")
    return topic_name(agent, leaf)


def _reads_scene_map(agent: Agent) -> bool:
    return "map" in agent.profile.topic_names(agent)


def is_hidden(topic: str) -> bool:
    """Whether the topic runs only between our own nodes."""
    return "/_" in topic


def last_sample_topic(topic: str) -> str:
    """Where a paused run repeats the last sample of a lidar's or a camera's topic."""
    return f"{topic}/_last"


def has_own_tree(agent: Agent) -> bool:
    """Whether the agent has `tf` and `tf_static` in its namespace, besides its place on /tf."""
    return bool(agent.profile.own_namespace)


def shared_frame(agent: Agent, leaf: str) -> str:
    """The name of a frame on /tf."""
    name = agent.frame(leaf)
    return f"{agent.namespace[1:]}/{name}" if has_own_tree(agent) else name


def sensor_topics(agent: Agent, sensor: SensorType) -> dict[str, SensorTopic]:
    """The sensor's topics in the agent's profile, by short names such as `imu/data`."""
    return {f"{sensor.name}/{k}": topic for k, topic in agent.profile.sensor_topics(sensor).items()}


def has_own_topics(agent: Agent, scene: Scene) -> bool:
    """In a scene that began large, an internal agent asks for its topics by having a `ros:` key."""
    return scene.first_count <= _MAX_AGENTS_WITH_TOPICS or not agent.internal or bool(agent.ros)


def has_description(agent: Agent, scene: Scene) -> bool:
    """Whether the agent's URDF and its wheels' frames are published."""
    return has_own_topics(agent, scene) and agent.profile.publish_description


def map_topics(scene: Scene) -> list[str]:
    """Where the scene's occupancy map goes. Any agent can leave a name to a map server."""
    allowed = {MAP_TOPIC: True}
    for agent in scene.agents:
        if agent.ros:
            name = topic_name(agent, "map") if _reads_scene_map(agent) else MAP_TOPIC
            allowed[name] = allowed.get(name, True) and agent.ros.publish_map
    return [name for name, is_ours in allowed.items() if is_ours and scene.occupancy_map]


def _topic_leaves(agent: Agent) -> list[str]:
    leaves = ["state", "joint_states", "robot_description", *COMMAND_TOPICS]
    # Robots may share the scene's map, so it has no owner.
    leaves += [leaf for leaf in agent.profile.topic_names(agent) if leaf not in (*leaves, "map")]
    leaves += agent.model.topic_names(agent) + ["goal_pose"] * agent.model.takes_goals
    return leaves + [leaf for sensor in agent.sensors for leaf in sensor_topics(agent, sensor)]


def _frame_leaves(agent: Agent) -> list[str]:
    is_sprung = any(wheel.travels for wheel in agent.model.wheels)
    leaves = [*body_frames(agent.profile.root_frame, is_sprung=is_sprung)]
    leaves += [sensor.name for sensor in agent.sensors]
    return leaves + [sensor.name + suffix for sensor in agent.sensors for suffix in sensor.frames]


def check_names(scene: Scene) -> None:
    """Raises SceneError for a bad rename, or for two uses of one name."""
    NameCheck()(scene)


class NameCheck:
    """`check_names` for a scene whose agents come and go. It works out only a newcomer's names."""

    def __init__(self) -> None:
        # By the id() of each agent that has passed; holding the agent keeps that its own.
        self._passed: dict[int, tuple[Agent, _Owners]] = {}
        self._owners: _Owners = {}

    def __call__(self, scene: Scene) -> None:
        agents = dict(zip(map(id, scene.agents), scene.agents, strict=True))
        for gone in self._passed.keys() - agents.keys():
            for use in self._passed.pop(gone)[1]:
                del self._owners[use]
        reserved = _reserved_names(scene)
        if not self._owners.keys().isdisjoint(reserved):
            # A newcomer's tree or map takes a name that is in use; find out whose.
            self._passed, self._owners = {}, {}
        for identity, agent in agents.items():
            if identity not in self._passed:
                own: _Owners = {}
                for key, leaf, name in _names_of(agent):
                    use = (key, name)
                    if owner := own.get(use) or self._owners.get(use) or reserved.get(use):
                        raise _clash(agent, key, leaf, name, owner)
                    own[use] = f"{agent.name}'s {leaf}"
                self._passed[identity] = (agent, own)
                self._owners |= own


def _reserved_names(scene: Scene) -> _Owners:
    topics = [*_GLOBAL_TOPICS, *map_topics(scene)]
    for agent in scene.agents:
        if agent.ros and has_own_tree(agent):
            topics += [f"{agent.namespace}/tf", f"{agent.namespace}/tf_static"]
    owners = {("topics", name): "the simulator" for name in topics}
    for system in scene.settings:
        for key, names in SYSTEMS[system].names(scene).items():
            owners |= {(key, name): f"the {system}" for name in names}
    return owners | {("frames", WORLD_FRAME): "the world"}


def _names_of(agent: Agent) -> list[tuple[str, str, str]]:
    """For each topic and frame: which of the two it is, its short name, and its whole name."""
    topics, frames = _topic_leaves(agent), _frame_leaves(agent)
    _check_renames(agent, "topics", [*topics, *["map"] * _reads_scene_map(agent)])
    _check_renames(agent, "frames", frames)
    for sensor in agent.sensors:
        for leaf in filterfalse(TOPIC.fullmatch, sensor.topics()):
            raise agent.error(f"the {sensor.type} sensor's topic '{leaf}': expected {_NAME_RULE}")
    # An agent's own tree has the world's frame too, and there no prefix keeps them apart.
    for leaf in frames if has_own_tree(agent) else ():
        if agent.frame(leaf) == WORLD_FRAME:
            raise _clash(agent, "frames", leaf, WORLD_FRAME, "the world")
    named = zip(topics, _topic_names(agent, topics), strict=True)
    return [("topics", *pair) for pair in named] + [
        ("frames", leaf, shared_frame(agent, leaf)) for leaf in frames
    ]


def _clash(agent: Agent, key: str, leaf: str, name: str, owner: str) -> SceneError:
    is_another_agents = "'s " in owner and not owner.startswith(f"{agent.name}'")
    cure = agent.profile.clash_cure if is_another_agents else ""
    if not (cure or leaf in getattr(agent.profile, key)):
        cure = f"give {leaf} another name in ros.{key}"
    problem = f"'{name}' already belongs to {owner}"
    return _rename_error(agent, key, leaf, f"{problem}; {cure}" if cure else problem)


def _check_renames(agent: Agent, key: str, leaves: list[str]) -> None:
    for leaf, name in getattr(agent.profile, key).items():
        if leaf not in leaves:
            hint = suggestion(leaf, leaves) or f"; the agent has {', '.join(leaves)}"
            raise _rename_error(agent, key, leaf, f"nothing of this name to rename{hint}")
        if not TOPIC.fullmatch(name) or len(name) > 150 or (key == "frames" and name[0] == "/"):
            raise _rename_error(agent, key, leaf, f"expected {_NAME_RULE}; found '{name}'")


def _rename_error(agent: Agent, key: str, leaf: str, problem: str) -> SceneError:
    entry = agent.entry
    for step in ("ros", key, leaf):
        entry = entry.get(step) or entry
    error = entry.error(problem)
    error.agent = agent.label
    return error
