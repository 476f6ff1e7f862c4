import resource
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest
import yaml
from bags import decoded, information, nanoseconds, records
from builders import COMMAND, cli, one_car, write
from rosbags.highlevel import AnyReader
from sockets import wait_until
from worlds import box, car, looking, mounted

from vdsim_ros import Recorder, RunError, SceneError, Simulation
from vdsim_ros.core.worker import Worker
from vdsim_ros.topics.keeping import keeping

SECOND = 10**9
SMALL_CAMERA = mounted("camera", width=32, height=24)


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def assert_whole(folder, dt_ns):
    """Every step is there up to the end that the metadata states, which is returned."""
    info = information(folder)
    found = Counter(channel.topic for _, channel, _ in records(folder))
    stated = {
        t["topic_metadata"]["name"]: t["message_count"] for t in info["topics_with_message_count"]
    }
    assert found == +Counter(stated)
    assert found.total() == info["message_count"] == sum(f["message_count"] for f in info["files"])
    assert found["/vdsim/fleet"] == info["duration"]["nanoseconds"] // dt_ns + 1
    with AnyReader([Path(folder)]) as reader:
        assert sum(1 for _ in reader.messages()) == info["message_count"]
    return info["duration"]["nanoseconds"]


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


def test_a_long_bag_is_split_and_repeats_to_the_byte():
    scene = write(Path("scene.yaml"), one_car(vx=5, sensors=[SMALL_CAMERA], rate=100))
    cli("run", scene, "--duration", 20, "--out", "out", "--bag")
    sim = Simulation.load(yaml.safe_load(scene.read_text()) | {"sim": {"t_end": 20}})
    with Recorder(sim, "again"):
        sim.step(2000)
    assert assert_whole("out/bag", 10**7) == 20 * SECOND
    assert len(information("out/bag")["files"]) == 3
    assert contents("again") == contents("out/bag")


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
            wait_until(Path("out/bag/bag_0002.mcap").exists)
        finally:
            process.send_signal(number)
    end_s = assert_whole("out/bag", 5_000_000) / SECOND
    reached_s = float(Path("out/agent0.csv").read_text().splitlines()[-2].split(",")[0])
    if number == signal.SIGINT:
        assert end_s == pytest.approx(reached_s + 0.005)
        assert not Path("out/bag/unfinished").exists()
    assert end_s >= max(reached_s - 10, 15.9)


def test_a_bag_opens_from_its_start_and_a_run_that_stands_is_saved():
    sim = looking()
    with Recorder(sim, "bag"):
        assert (information("bag")["message_count"], list(records("bag"))) == (0, [])
        sim.step(100)
        wait_until(lambda: information("bag")["files"])
        assert assert_whole("bag", 5_000_000) >= 0.4 * SECOND


def test_a_restore_does_not_repeat_a_contact_and_an_open_recorder_closes_at_exit():
    code = (
        "import vdsim_ros as v; s = v.Simulation.load('figure8'); v.Recorder(s, 'bag');"
        "s.move_obstacle('cone1', (-24, -58, 0.5)); s.step(); s.restore(s.snapshot())"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert len(decoded("bag", "/vdsim/contacts")["/vdsim/contacts"]) == 1


def test_a_run_that_an_error_ends_does_not_pass():
    sim = looking(expect=[{"metric": "contacts", "max": 0}])
    with pytest.raises(RunError, match="no room"), keeping(sim, Path(), None):
        raise RunError("no room")
    assert 'failure message="no room"' in Path("junit.xml").read_text()


def test_a_disk_that_takes_no_more_ends_the_run_and_keeps_the_rest():
    noisy = mounted("lidar", channels=4, beams=1000, range_noise_std=0.1)
    sim = looking(noisy, rate=100)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    recorder = Recorder(sim, "bag")
    sim.step(1700)
    wait_until(Path("bag/bag_0001.mcap").exists)
    # The kernel then fails each write past this size, as it does on a full disk.
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        with pytest.raises(RunError, match="bag: cannot be written: File too large"), recorder:
            sim.step(5000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sim.time - assert_whole("bag", 10**7) / SECOND <= 10
    assert sorted(contents("bag")) == ["bag_0000.mcap", "bag_0001.mcap", "metadata.yaml"]


def test_a_writer_that_falls_behind_holds_the_simulation_back_and_drops_nothing():
    sim = Simulation.load({"agents": [car(sensors=[mounted("camera", rate=50)])]})
    with Recorder(sim, "bag"):
        sim.step(1601 + 200)
        # 1 s past the first file's end, so the writer must have closed it.
        assert Path("bag/bag_0000.mcap").exists()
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
