import random
import resource
import signal
import subprocess
import sys
import threading
from collections import Counter
from io import BytesIO
from itertools import pairwise
from pathlib import Path

import pytest
import yaml
from bags import decoded, information, nanoseconds, records, saved_s
from builders import COMMAND, cli, one_car, write
from mcap.reader import NonSeekingReader, SeekingReader
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Reader
from sockets import wait_until
from worlds import box, car, looking, mounted

from vdsim_ros import (
    AccelCommand,
    Command,
    Recorder,
    RunError,
    SceneError,
    Simulation,
    SpeedCommand,
    TwistCommand,
)
from vdsim_ros.agents.car.control.vehicle_interface import AutowareControl
from vdsim_ros.core.commands import AutowareGear
from vdsim_ros.formats.mcap_file import McapFile
from vdsim_ros.results.recording import record_run
from vdsim_ros.results.worker import Worker
from vdsim_ros.topics.naming import COMMAND_TOPICS

SECOND = 10**9
SMALL_CAMERA = mounted("camera", width=32, height=24)


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def assert_whole(folder, dt_ns, *, killed=False):
    """Every step is there up to the last, whose time is returned.

    A kill may come between the saving of a file and that of the counts.
    """
    info, messages = information(folder), list(records(folder))
    stated_ns = info["duration"]["nanoseconds"]
    end_ns = messages[-1][2].log_time if killed else stated_ns
    found = Counter(channel.topic for _, channel, m in messages if m.log_time <= stated_ns)
    stated = {
        t["topic_metadata"]["name"]: t["message_count"] for t in info["topics_with_message_count"]
    }
    assert found == +Counter(stated)
    assert found.total() == info["message_count"] == sum(f["message_count"] for f in info["files"])
    steps = [m.log_time for _, channel, m in messages if channel.topic == "/vdsim/fleet"]
    assert steps == list(range(0, end_ns + 1, dt_ns))
    with AnyReader([Path(folder)]) as reader:
        assert sum(1 for _ in reader.messages()) == len(messages)
    return end_ns


def test_a_bag_has_every_topic_with_its_definition_and_its_durability():
    cli("run", "figure8", "--duration", 0.2, "--out", "out", "--bag")
    assert assert_whole("out/bag", 5_000_000) == 0.2 * SECOND
    messages = decoded("out/bag")
    sim = Simulation.load("figure8")
    sim.step(40)
    assert messages["/coupe/state"][-1].x == sim.state("coupe").x
    assert messages["/ego/cam/image_raw"][-1].data == sim.measure("ego", "cam").rgb.tobytes()
    assert [nanoseconds(m) / SECOND for m in messages["/ego/lidar/points"]] == [0, 0.1, 0.2]
    assert not [topic for topic in messages if "/_" in topic]
    latched = {
        channel.topic
        for _, channel, _ in records("out/bag")
        if yaml.safe_load(channel.metadata["offered_qos_profiles"])[0]["durability"] != "volatile"
    }
    descriptions = {f"/{name}/robot_description" for name in sim.agents}
    assert latched == {"/tf_static", "/vdsim/markers", "/vdsim/scene", *descriptions}
    assert all(len(messages[topic]) == 1 for topic in latched)


def test_a_long_bag_is_one_file_and_repeats_to_the_byte():
    scene = write(Path("scene.yaml"), one_car(vx=5, sensors=[SMALL_CAMERA], rate=100))
    cli("run", scene, "--duration", 20, "--out", "out", "--bag")
    sim = Simulation.load(yaml.safe_load(scene.read_text()) | {"sim": {"t_end": 20}})
    with Recorder(sim, "again"):
        sim.step(2000)
    assert assert_whole("out/bag", 10**7) == 20 * SECOND
    assert sorted(contents("out/bag")) == ["bag_0000.mcap", "metadata.yaml"]
    assert contents("again") == contents("out/bag")


def test_each_file_of_a_split_bag_has_the_latched_state_and_no_event_twice():
    sim = looking(mounted("lidar", channels=4, beams=1000, range_noise_std=0.1), rate=100)
    sim.add_obstacle(box((0, 0, 1), id="a"))
    with Recorder(sim, "bag", file_bytes=100_000):
        sim.add_agent(name="guest", spawn={"y": 30})
        sim.step(5)
        sim.remove_agent("guest")
        sim.step(800)
    assert_whole("bag", 10**7)
    files = information("bag")["relative_file_paths"]
    assert len(files) > 2
    # rosbag2 never ends a seek to a time that lies between two files.
    for earlier, later in pairwise(information("bag")["files"]):
        start_ns, next_ns = (
            f["starting_time"]["nanoseconds_since_epoch"] for f in (earlier, later)
        )
        assert next_ns == start_ns + earlier["duration"]["nanoseconds"] + 1
    for name in files[1:]:
        with AnyReader([Path("bag", name)]) as reader:
            counts = {c.topic: c.msgcount for c in reader.connections}
        for topic in ("/tf_static", "/agent0/robot_description", "/vdsim/markers", "/vdsim/scene"):
            assert counts[topic] == 1
        assert counts["/vdsim/contacts"] == 0
        assert "/guest/robot_description" not in counts


def test_a_bag_grows_in_step_with_the_agents_that_come_and_go():
    def size(cars):
        sim = Simulation.load(one_car(rate=100))
        with Recorder(sim, f"bag{cars}"):
            for k in range(cars):
                sim.add_agent(name=f"npc{k}", spawn={"x": 20})
                sim.step()
                sim.remove_agent(f"npc{k}")
        return sum(map(len, contents(f"bag{cars}").values()))

    assert size(20) < 2 * size(10)


def test_a_file_is_whole_after_each_write_to_it(monkeypatch):
    """So it is whenever a kill comes, for readers that seek and for those that do not."""
    dice, put, seen = random.Random(0), McapFile._put, [0]
    written = [dice.randbytes(dice.choice([10, 3000, 20_000])) for _ in range(60)]

    def put_and_read(self, offset, data):
        put(self, offset, data)
        stored = Path("a.mcap").read_bytes()
        for reader in (SeekingReader, NonSeekingReader):
            found = [m.data for *_, m in reader(BytesIO(stored)).iter_messages()]
            assert found == written[: len(found)]
            assert len(found) >= seen[0]
        with Reader("a.mcap") as other:
            assert [data for *_, data in other.messages()] == written[: other.message_count]

    monkeypatch.setattr(McapFile, "_put", put_and_read)
    file = McapFile(Path("a.mcap"), "about", {})
    for count, data in enumerate(written, 1):
        if count % 20 == 1:
            channel = file.add_channel(f"/t{count}", "std_msgs/msg/Empty", "", {})
        file.write(channel, count, data)
        if dice.random() < 0.4:
            file.finish_chunk(file.save)
        if dice.random() < 0.3:
            file.save()
            seen[0] = count
    file.close()
    with Path("a.mcap").open("rb") as stream:
        assert [m.data for *_, m in SeekingReader(stream).iter_messages()] == written


def test_a_bag_has_each_kind_of_command_on_topics_that_nothing_obeys():
    sim = Simulation.load({"agents": [car(), {"id": 1, "control": "internal", "speed": 5}]})
    pedals = Command(steer=0.1, throttle=0.37, brake=0.02, gear=-1, handbrake=True)
    with Recorder(sim, "bag"):
        for command in (pedals, SpeedCommand(4, 0.25), TwistCommand(3, 0.2), AccelCommand(1.5)):
            sim.set_input(0, command)
            sim.step()
    messages = decoded("bag")
    first, *lowered = messages["/agent0/applied/cmd"]
    assert Command(first.steer, first.throttle, first.brake, first.gear, first.handbrake) == pedals
    assert [nanoseconds(m) for m in (first, *lowered)] == [k * 5_000_000 for k in (1, 2, 3, 4)]
    assert (lowered[0].steer, lowered[0].gear, lowered[0].throttle > 0) == (0.25, 1, True)
    (speed,), (twist,), (accel,) = (
        messages[f"/agent0/applied/cmd_{kind}"] for kind in ("ackermann", "vel", "accel")
    )
    assert (speed.drive.speed, speed.drive.steering_angle) == (4, 0.25)
    assert (twist.twist.linear.x, twist.twist.angular.z, accel.accel.linear.x) == (3, 0.2, 1.5)
    assert messages["/agent1/applied/cmd"][-1].throttle == sim.state(1).throttle_applied > 0
    assert not {f"/agent0/{leaf}" for leaf in COMMAND_TOPICS} & messages.keys()


def test_a_bag_has_what_autoware_asks_for():
    sim = Simulation.load({"agents": [{"id": 0, "ros": {"profile": "autoware"}}]})
    with Recorder(sim, "bag"):
        sim.operate(0, gear=AutowareGear.DRIVE, control=AutowareControl(accel=1.25, steer=0.1))
        sim.step()
    messages = decoded("bag", "/agent0/applied/cmd_accel", "/agent0/applied/cmd")
    assert messages["/agent0/applied/cmd_accel"][0].accel.linear.x == 1.25
    assert messages["/agent0/applied/cmd"][0].steer == 0.1


def test_a_bag_has_the_twists_of_a_commanded_robot_and_of_a_navigator():
    robot = {"vehicle": {"blueprint": "amr.small"}}
    navigator = {"id": 1, "control": "internal", "spawn": {"y": 9}, "goals": [[5, 9]]}
    sim = Simulation.load({"agents": [robot | {"id": 0}, robot | navigator]})
    with Recorder(sim, "bag"):
        sim.set_input(0, TwistCommand(0.4, -0.1))
        held = []
        for _ in range(60):
            held.append(float(sim.system("mujoco").robots[1]["linear"]))
            sim.step()
    messages = decoded("bag")
    twists = {(m.twist.linear.x, m.twist.angular.z) for m in messages["/agent0/applied/cmd_vel"]}
    assert twists == {(0.4, -0.1)}
    assert [m.twist.linear.x for m in messages["/agent1/applied/cmd_vel"]] == held
    assert max(held) > 0


def test_a_bag_is_never_overwritten():
    words = ("run", "two_vehicle_race", "--duration", 0.1, "--out", "out", "--bag")
    cli(*words)
    before = contents("out/bag"), Path("out/summary.json").read_text()
    assert "never replaced" in cli(*words, "--replace", status=2).stderr
    with pytest.raises(SceneError, match="never replaced"):
        Recorder(looking(), "out/bag")
    assert (contents("out/bag"), Path("out/summary.json").read_text()) == before


def test_its_time_keeps_rising_across_resets_while_stamps_start_again():
    sim = looking(mounted("lidar"))
    with Recorder(sim, "bag"):
        sim.step(30)
        sim.reset()
        sim.step(25)
    times = [
        message.log_time for _, channel, message in records("bag") if channel.topic == "/clock"
    ]
    assert times == [k * 5_000_000 for k in range(57)]
    assert [nanoseconds(m) / SECOND for m in decoded("bag")["/agent0/lidar/scan"]] == [0, 0.1] * 2


def test_changed_obstacles_reach_the_markers_the_scene_and_the_contacts():
    sim = looking(obstacles=[box((9, 0, 1), id="a")])
    with Recorder(sim, "bag"):
        sim.add_obstacle(box((0, 9, 1), id="<b> & ü", color="blue"))
        for y in range(40, -1, -1):
            sim.move_obstacle("<b> & ü", (0, y / 4, 1))
            sim.step()
        sim.remove_obstacle("a")
    messages = decoded("bag")
    assert len(messages["/vdsim/markers"]) == 4
    (shown,) = [m for m in messages["/vdsim/markers"][-1].markers if m.ns == "obstacles"]
    assert (shown.pose.position.y, shown.color.b, shown.scale.x) == (0, 1, 1)
    current = Simulation.load(yaml.safe_load(messages["/vdsim/scene"][-1].data))
    assert current.obstacles == sim.obstacles
    (event,) = messages["/vdsim/contacts"]
    assert (event.agent, event.other, event.kind) == ("agent0", "<b> & ü", "obstacle")
    assert nanoseconds(event) == round(sim.contacts[0].time * SECOND)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["SIGINT", "SIGKILL"])
def test_an_interrupted_bag_opens(number):
    scene = write(Path("scene.yaml"), one_car(vx=5, sensors=[SMALL_CAMERA]))
    words = ["run", scene, "--duration", "1e6", "--out", "out", "--bag"]
    with subprocess.Popen([*COMMAND, *words]) as process:
        try:
            wait_until(lambda: saved_s("out/bag") >= 16)
        finally:
            process.send_signal(number)
    end_s = assert_whole("out/bag", 5_000_000, killed=number == signal.SIGKILL) / SECOND
    reached_s = float(Path("out/agent0.csv").read_text().splitlines()[-2].split(",")[0])
    if number == signal.SIGINT:
        assert end_s == pytest.approx(reached_s + 0.005)
        assert sorted(contents("out/bag")) == ["bag_0000.mcap", "metadata.yaml"]
    assert end_s >= max(reached_s - 10, 15.9)


def test_a_bag_opens_from_its_start_and_a_run_that_stands_is_saved():
    sim = looking()
    with Recorder(sim, "bag"):
        assert (information("bag")["message_count"], list(records("bag"))) == (0, [])
        sim.step(99)
        wait_until(lambda: saved_s("bag") >= 0.495)
        assert assert_whole("bag", 5_000_000) == 495_000_000


def test_a_restore_does_not_repeat_a_contact_and_an_open_recorder_closes_at_exit():
    code = (
        "import vdsim_ros as v; s = v.Simulation.load('figure8'); v.Recorder(s, 'bag');"
        "s.move_obstacle('cone1', (-24, -58, 0.5)); s.step(); s.restore(s.snapshot())"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert len(decoded("bag", "/vdsim/contacts")["/vdsim/contacts"]) == 1


def test_a_run_that_an_error_ends_does_not_pass():
    sim = looking(expect=[{"metric": "contacts", "max": 0}])
    with pytest.raises(RunError, match="no room"), record_run(sim, Path(), None):
        raise RunError("no room")
    assert 'failure message="no room"' in Path("junit.xml").read_text()


def test_a_disk_that_takes_no_more_ends_the_run_and_keeps_the_rest():
    noisy = mounted("lidar", channels=4, beams=1000, range_noise_std=0.1)
    sim = looking(noisy, rate=100)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    recorder = Recorder(sim, "bag")
    sim.step(1700)
    wait_until(lambda: saved_s("bag") >= 8)
    room = Path("bag/bag_0000.mcap").stat().st_size + 3_000_000
    # The kernel then fails each write past this size, as it does on a full disk.
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(RunError, match="bag: cannot be written: File too large"), recorder:
            sim.step(50_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sim.time - assert_whole("bag", 10**7) / SECOND <= 10
    assert sorted(contents("bag")) == ["bag_0000.mcap", "metadata.yaml"]


def test_a_writer_that_falls_behind_holds_the_simulation_back_and_drops_nothing():
    sim = Simulation.load({"agents": [car(sensors=[mounted("camera", rate=50)])]})
    with Recorder(sim, "bag"):
        sim.step(1601 + 200)
        # 1 s past the time by which a save is due.
        assert saved_s("bag") > 0
    assert sum(c.topic == "/agent0/camera/depth" for _, c, _ in records("bag")) == 451


def test_a_worker_keeps_order_and_makes_a_caller_wait():
    gate, done = threading.Event(), []
    worker = Worker(2)
    worker.submit(gate.wait)

    def feed():
        for number in range(10):
            worker.submit(lambda number=number: done.append(number))
            submitted.append(number)

    submitted = []
    feeder = threading.Thread(target=feed)
    feeder.start()
    wait_until(lambda: len(submitted) >= 2)
    assert (submitted, done) == ([0, 1], [])
    gate.set()
    feeder.join()
    worker.close()
    assert done == list(range(10))
