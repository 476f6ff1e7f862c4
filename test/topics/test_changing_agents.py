"""What is kept while agents come and go must equal what would be built anew."""

import pytest

from vdsim_ros import SceneError, Simulation
from vdsim_ros.core.state import row_from_state
from vdsim_ros.messages.template import typestore
from vdsim_ros.messages.topic import bytes_of
from vdsim_ros.scene.files.export import scene_to_yaml
from vdsim_ros.topics.scene_topics import SceneTopics
from vdsim_ros.topics.states import FleetReader

SQUARE = [[0, 0], [50, 0], [50, 50], [0, 50]]


def car(name, y, **keys):
    return {"name": name, "spawn": {"y": y, "vx": 3}, **keys}


def messages(topics):
    now = topics.sim.time_ns
    return [(t.name, t.type, bytes_of(t.render(now))) for t in topics.now() if t.render]


def changed_fleets():
    """Names of odd and even lengths shift the padding of whatever follows them."""
    agents = [car(name, 5 * k, id=k, control="internal") for k, name in enumerate(("a", "bcdef"))]
    sim = Simulation.load({"agents": agents, "map": {"driving_line": {"points": SQUARE}}})
    topics = SceneTopics(sim)
    yield topics
    start = sim.snapshot()
    imu = {"sensors": [{"type": "imu", "params": {"delay_s": 0.01}}]}
    for change in (
        lambda: sim.add_agent(car("own_path", 20, control="internal", path={"points": SQUARE})),
        lambda: sim.add_agent(car("nav", 30, ros={"profile": "nav2"}, vehicle=imu)),
        lambda: sim.remove_agent("a"),
        lambda: sim.add_agent(car("g", 40, vehicle=imu)),
        lambda: sim.replace_agent("bcdef", car("bcdef", 5, vehicle=imu)),
        lambda: sim.reset(added=False),
        lambda: [sim.remove_agent(name) for name in sim.agents],
        lambda: sim.restore(start),
    ):
        change()
        sim.step(3)
        yield topics


def test_kept_topics_give_the_messages_of_new_ones_as_a_serialiser_would_write_them():
    for topics in changed_fleets():
        kept = messages(topics)
        assert kept == messages(SceneTopics(topics.sim))
        for name, kind, data in kept:
            message = typestore(kind).deserialize_cdr(data, kind)
            assert bytes(typestore(kind).serialize_cdr(message, kind)) == data, name
            if name == "/vdsim/scene":
                assert message.data == scene_to_yaml(topics.sim.scene)
            if name == "/vdsim/markers":
                assert (message.markers[0].action, message.markers[0].ns) == (3, "")
                assert [m.id for m in message.markers[1:]] == [*range(len(message.markers) - 1)]


def test_the_fleet_is_read_back_and_a_message_that_is_cut_short_is_refused():
    reader = FleetReader()
    for topics in changed_fleets():
        sim = topics.sim
        [data] = [data for name, _, data in messages(topics) if name == "/vdsim/fleet"]
        stamp_ns, rows = reader.read(data)
        assert stamp_ns == sim.time_ns
        assert reader.members == [(agent.id, agent.name) for agent in sim.scene.agents]
        assert rows.tolist() == [list(row_from_state(sim.state(name))) for name in sim.agents]
        for length in (10, len(data) - 8):
            with pytest.raises(ValueError, match="message"):
                FleetReader().read(data[:length])


def test_an_agent_keeps_its_topics_when_another_takes_the_place_of_a_third():
    sim = Simulation.load({"agents": [car(n, 5 * k, id=k) for k, n in enumerate("ab")]})
    topics = SceneTopics(sim)
    before = [topic for topic in topics.now() if topic.name.startswith("/a/")]
    sim.remove_agent("b")
    sim.add_agent(car("c", 20))
    after = [topic for topic in topics.now() if topic.name.startswith("/a/")]
    assert before
    assert list(map(id, after)) == list(map(id, before))


def test_a_newcomers_own_tree_may_not_take_a_name_that_is_in_use():
    sim = Simulation.load({"agents": [car("a", 0, id=0, ros={"topics": {"odom": "/b/tf"}})]})
    SceneTopics(sim)
    with pytest.raises(SceneError, match="'/b/tf' already belongs"):
        sim.add_agent(car("b", 9, ros={"profile": "nav2", "namespace": "b"}))
    with pytest.raises(SceneError, match="'/a/state' already belongs to a's state"):
        sim.add_agent(car("b", 9, ros={"topics": {"odom": "/a/state"}}))
    assert sim.add_agent(car("b", 9)) == "b"
