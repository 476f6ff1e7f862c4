"""Free obstacles as bags have them."""

from bags import decoded
from builders import G
from pytest import approx
from worlds import box, looking

from vdsim_ros import Recorder


def heights(messages, frame="obstacles/crate"):
    own = (t for message in messages for t in message.transforms if t.child_frame_id == frame)
    return {
        round(t.header.stamp.sec + t.header.stamp.nanosec / 1e9, 3): t.transform.translation.z
        for t in own
    }


def test_a_falling_crate_moves_on_tf_and_its_markers_are_sent_once():
    sim = looking(obstacles=[box((9, 0, 1.5), id="crate", mass=5)], rate=100)
    with Recorder(sim, "bag"):
        sim.step(200)
    bag = decoded("bag")
    for topic in ("/tf", "/vdsim/obstacles"):
        seen = heights(bag[topic])
        assert seen[0.2] == approx(1.5 - G * 0.2**2 / 2, abs=0.003)
        assert seen[max(seen)] == approx(0.5, abs=0.001)
    assert [time for time in heights(bag["/tf"]) if time > 1.2] == [1.5, 2.0]
    assert len(bag["/vdsim/markers"]) == len(bag["/vdsim/scene"]) == 1


def test_the_first_free_obstacle_brings_the_topic_and_the_last_leaves_it_empty():
    with Recorder(sim := looking(rate=100), "bag"):
        sim.step(4)
        sim.add_obstacle(box((9, 0, 0.5), id="crate", mass=5))
        sim.step(4)
        sim.remove_obstacle("crate")
        sim.step(4)
    first, *_, last = decoded("bag")["/vdsim/obstacles"]
    assert (len(first.transforms), len(last.transforms)) == (1, 0)
