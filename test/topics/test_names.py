"""Whatever its sensors are called, a scene that is accepted has sound frames, topics and URDFs."""

from collections import defaultdict
from xml.etree.ElementTree import fromstring

import pytest
from builders import numbered

from vdsim_ros import SceneError, Simulation
from vdsim_ros.messages.template import typestore
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.topics.naming import check_names
from vdsim_ros.topics.scene_topics import SceneTopics
from vdsim_ros.topics.urdf import robot_description

LADEN = {"blueprint": "amr.small", "payload_kg": 1}
AGENTS = {
    "sprung": {"level": "L3"},
    "amr": {"vehicle": LADEN},
    "nav2 car": {"level": "L3", "ros": {"profile": "nav2"}},
    "nav2 amr": {"vehicle": LADEN, "ros": {"profile": "nav2", "namespace": "r1"}},
    "autoware": {"level": "L3", "ros": {"profile": "autoware", "publish_description": True}},
}
FIRST = [{"id": "a", "type": "imu"}, {"id": "b", "type": "lidar"}, {"id": "cam", "type": "camera"}]
OWN = ["base_link", "base_footprint", "odom", "cargo", "cam_optical", "tf", "state", "scan"]
OWN += ["wheel_fl", "wheel_left", "steer_fr", "susp_rl"]


def with_sensors(agent, *ids, first=FIRST):
    sensors = [*first, *({"id": name, "type": "imu"} for name in ids)]
    return agent | {"vehicle": agent.get("vehicle", {}) | {"sensors": sensors}}


@pytest.mark.parametrize("first", [FIRST, []])
@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_a_sensor_named_like_a_frame_of_its_agent_gets_one_of_its_own(agent, first):
    ids = OWN if first else ["susp_rl", "base_footprint"]
    sim = Simulation.load(numbered(with_sensors(agent, *ids, first=first)))
    trees = defaultdict(dict)
    for topic in SceneTopics(sim).now():
        if topic.type.endswith("TFMessage"):
            tree = trees[topic.name.removesuffix("_static")]
            for link in (
                typestore(topic.type).deserialize_cdr(topic.render(0), topic.type).transforms
            ):
                assert link.child_frame_id not in tree
                tree[link.child_frame_id] = link.header.frame_id
    for tree in trees.values():
        ancestors = set(tree)
        for _ in tree:
            ancestors = {tree.get(frame, frame) for frame in ancestors}
        assert ancestors == {"map"}
    urdf = fromstring(robot_description(sim.agent(0)))
    links, joints = ({e.get("name") for e in urdf.findall(tag)} for tag in ("link", "joint"))
    assert len(links) - 1 == len(joints) == len(urdf.findall("joint"))
    assert all(sim.measure(0, name).time == 0 for name in ids)


def test_only_a_name_that_clashes_changes_and_the_user_is_told():
    scene = load_scene(numbered(*(with_sensors({"level": n}, "susp_fl") for n in ("L2", "L3"))))
    assert [agent.sensors[-1].name for agent in scene.agents] == ["susp_fl", "susp_fl_2"]
    [warning] = scene.warnings
    assert "agent 1: agents[1].vehicle.sensors[3].id: 'susp_fl' would clash" in warning


def renaming(agent, **keys):
    return agent | {"ros": agent.get("ros", {}) | keys}


@pytest.mark.parametrize(
    ("agents", "message"),
    [
        ([with_sensors(AGENTS["nav2 car"], "map")], "'map' already belongs to the world; give"),
        ([with_sensors(AGENTS["nav2 amr"], "map")], "'map' already belongs to the world; give"),
        ([with_sensors(AGENTS["autoware"], "map")], "'map' already belongs to the world; give"),
        ([renaming(AGENTS["nav2 amr"], frames={"odom": "map"})], "belongs to the world"),
        ([with_sensors(AGENTS["nav2 amr"], "base_scan")], "belongs to agent0's b"),
        ([with_sensors(AGENTS["autoware"], "sensor_kit_base_link")], "belongs to agent0's b"),
        ([renaming(AGENTS["sprung"], frames={"imu": "agent0/susp_fl"})], "agent0's susp_fl"),
        ([AGENTS["sprung"], renaming({}, frames={"imu": "agent0/susp_fl"})], "agent0's susp_fl"),
        ([AGENTS["nav2 amr"], {"name": "r1"}], "'/r1/joint_states' already belongs"),
        ([renaming(AGENTS["nav2 amr"], topics={"odom": "tf"})], "'/r1/tf' already belongs"),
    ],
)
def test_any_other_clash_is_refused(agents, message):
    with pytest.raises(SceneError, match=message):
        check_names(load_scene(numbered(*agents)))
