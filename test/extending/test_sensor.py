"""Sensor types from outside the package: the manual's range finder, and two that only tests use."""

import json
import re
import sys
from math import cos, inf, pi, radians, sin
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml
from bags import decoded, nanoseconds
from builders import ROOT, cli, write
from campaigns import batch, summary, sweep
from plugins import install, run_python
from programs import *  # noqa: F403
from pytest import approx
from worlds import box, car, looking, mounted

from validation.layouts import floor_scene, robot
from vdsim_ros import Quantity, Recorder, SceneError, SignalSensor, Simulation, SpeedCommand
from vdsim_ros.core.kinds import SENSOR_TYPES
from vdsim_ros.scene.loader import load_scene

EXAMPLE = ROOT / "examples/range_finder"
# Its near face is at x = 3.
WALL = box((3.5, 0, 0), (1, 40, 40))


@pytest.fixture(autouse=True)
def plug_ins(monkeypatch):
    """For new processes and for this one. The example gets the entry point that it declares."""
    declared = re.findall(r'(\w+) = "range_finder:(\w+)"', (EXAMPLE / "pyproject.toml").read_text())
    install(monkeypatch, EXAMPLE / "range_finder.py", sensors=dict(declared))
    own = {"speedometer": "Speedometer", "probe": "Probe"}
    install(monkeypatch, Path(__file__).with_name("speedometer.py"), sensors=own)
    monkeypatch.syspath_prepend(Path("site-packages").absolute())
    vars(SENSOR_TYPES).pop("installed", None)
    yield
    vars(SENSOR_TYPES).pop("installed", None)
    for name in ("range_finder", *own):
        SENSOR_TYPES._loaded.pop(name, None)
        sys.modules.pop(name, None)


def finder(pos=(0, 0, 1), rpy=(0, 0, 0), **params):
    return mounted("range_finder", pos, rpy, **params)


def approach(*sensors, **agent):
    """A car that rolls toward the wall, and stays short of it."""
    return {"agents": [car(x=-3, vx=1, sensors=sensors, **agent)], "obstacles": [WALL]}


def found(sim):
    return sim.measure(0, "range_finder").range


@pytest.mark.parametrize(
    ("sensor", "expected"),
    [
        (finder(), 3),
        (finder((1.25, 2, 1)), 1.75),
        # Turned away, the edge of the cone meets the wall first.
        (finder(rpy=(0, 0, 0.6), fov_deg=20), 3 / cos(0.6 - radians(10))),
        # A wide cone meets the floor before the wall.
        (finder((0, 0, 0.5), fov_deg=60), 0.5 / sin(radians(30))),
        (finder((0, 0, 0.7), (0, pi / 2, 0)), 0.7),
        (finder(range_max=2.99), inf),
        (finder(rpy=(0, 0, pi)), inf),
        (finder(range_min=3.01), -inf),
    ],
)
def test_the_range_is_that_of_the_nearest_point_in_the_cone(sensor, expected):
    assert found(looking(sensor, obstacles=[WALL])) == approx(expected, abs=1e-8)


def test_what_lies_beside_the_cone_is_not_seen():
    def seen(y, z):
        return found(looking(finder((0, 0, 5), fov_deg=40), obstacles=[box((2, y, z), [0.2] * 3)]))

    # At 2 m, the cone's radius is 0.73 m.
    assert (seen(0.6, 5) < 2.1, seen(0.7, 5.7)) == (True, inf)


def test_its_noise_has_its_deviation_and_repeats_whichever_samples_are_read():
    def ranges(every, seed=1):
        sim = looking(finder(rate=200, range_noise_std=0.02), obstacles=[WALL], seed=seed)
        return [sim.step(every) or found(sim) for _ in range(600 // every)]

    each = ranges(1)
    assert (np.mean(each), np.std(each)) == (approx(3, abs=0.003), approx(0.02, rel=0.1))
    assert ranges(100) == each[99::100] != ranges(100, seed=2)


def test_a_snapshot_keeps_its_sample_and_its_noise():
    sim = Simulation.load(approach(finder(range_max=10, range_noise_std=0.1)))
    sim.step(30)
    snapshot = sim.snapshot()
    first = [(sim.measure(0, "range_finder"), sim.step(20)) for _ in range(4)]
    sim.restore(snapshot)
    assert [(sim.measure(0, "range_finder"), sim.step(20)) for _ in range(4)] == first
    assert [sample.time for sample, _ in first] == approx([0.1, 0.2, 0.3, 0.4])


def test_a_sample_shows_the_world_of_its_step_until_the_next_or_while_it_is_off():
    sim = looking(finder(), obstacles=[WALL | {"id": "wall"}])
    sim.move_obstacle("wall", (2.5, 0, 0))
    sim.switch_sensor(0, "range_finder", enabled=False)
    sim.step(30)
    assert found(sim) == approx(3)
    sim.switch_sensor(0, "range_finder", enabled=True)
    sim.step(10)
    assert found(sim) == approx(2)


@pytest.mark.parametrize(
    ("profile", "frame"),
    [("native", "agent0/sonar"), ("nav2", "sonar"), ("autoware", "sonar")],
)
def test_a_bag_has_its_range_messages_in_every_profile(profile, frame):
    sensor = finder(range_max=10, fov_deg=5, radiation="infrared") | {"id": "sonar"}
    sim, expected = Simulation.load(approach(sensor, ros={"profile": profile})), {}
    with Recorder(sim, "bag"):
        for _ in range(3):
            sim.step(20)
            expected[sim.time_ns] = 3 - sim.bodies["base_pos_w"][0, 0]
    messages = decoded("bag", "/agent0/sonar/range")["/agent0/sonar/range"][-3:]
    assert {nanoseconds(m): m.range for m in messages} == approx(expected, abs=0.01)
    last = messages[-1]
    assert (last.header.frame_id, last.radiation_type, last.max_range) == (frame, 1, 10)
    assert (last.field_of_view, last.min_range) == approx((radians(5), 0.05))


def test_a_live_run_publishes_it(up, probe):
    from sensor_msgs.msg import Range

    up({"agents": [car(sensors=[finder()])], "obstacles": [WALL]})
    messages = probe.listen(Range, "/agent0/range_finder/range")
    probe.until(lambda: messages)
    assert (messages[0].range, messages[0].radiation_type) == (approx(3), Range.ULTRASOUND)


def test_the_schema_offers_each_type_its_own_params():
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema").stdout))
    for sensor, is_valid in (
        (finder(radiation="infrared"), True),
        (finder(radiation="radar"), False),
        (finder(beams=4), False),
        (mounted("lidar", beams=4), True),
        (mounted("lidar", radiation="infrared"), False),
        (mounted("imu", delay_s=1), True),
        (mounted("sonar"), False),
    ):
        assert validator.is_valid(approach(sensor)) == is_valid, sensor


def test_check_lists_it_and_names_the_place_of_a_bad_parameter():
    listed = cli("check", write(Path("good.yaml"), approach({"type": "range_finder"}))).stdout
    assert re.search(r"range_finder +20 +agent0/range_finder +/agent0/range_finder/range", listed)
    text = "fleet:\n  - id: 0\n    sensors:\n      - {type: range_finder, params: {fov_deg: 200}}"
    error = cli("check", write(Path("bad.yaml"), text), status=2).stderr
    assert "bad.yaml:4: agent 0: fleet[0].sensors[0].params.fov_deg: expected a number" in error


def test_loading_a_scene_with_it_needs_no_numba():
    code = f"""
        import sys
        from vdsim_ros.scene.loader import load_scene
        from vdsim_ros.topics.naming import check_names
        check_names(load_scene({approach(finder(), mounted("lidar"), mounted("camera"))}))
        print("numba" in sys.modules)
    """
    assert run_python(code) == "False\n"


def test_a_campaigns_workers_measure_with_it_and_its_resolved_runs_open():
    code = """
def controller(time, state, sim):
    if not 5 < sim.measure(0, "range_finder").range <= 6.01:
        raise ValueError("the wall is not where it was")
"""
    controller = f"{write(Path('own.py').absolute(), code)}:controller"
    scene = approach(finder(range_max=10, fov_deg=5)) | {"controller": controller}
    base = str(write(Path("scene.yaml").absolute(), scene))
    batch(sweep(base, {"mu": [0.8, 1.0]}, duration=0.2, parallel=2))
    assert [(run["ok"], run["error"]) for run in summary()] == [("1", "")] * 2
    file = min(Path("out/resolved").glob("*.yaml"))
    (written,) = yaml.safe_load(file.read_text())["agents"][0]["vehicle"]["sensors"]
    assert written["params"]["radiation"] == "ultrasound"
    opened = load_scene(file)
    assert (opened.agents[0].sensors, opened.warnings) == (load_scene(base).agents[0].sensors, ())


def test_a_robots_navigation_ignores_it():
    def driven(*sensors):
        agent = robot(0, (0, 0), (2, 0), sensors=list(sensors))
        sim = Simulation.load(floor_scene([WALL], agent))
        sim.step(100)
        return sim

    lidar, sonar = {"type": "lidar"}, {"type": "range_finder"}
    both, blind = driven(lidar, sonar), driven(sonar)
    assert both.state(0) == driven(lidar).state(0)
    assert both.state(0).x > 0.05
    assert blind.status(0).state == "sensors_off"
    assert any("no lidar or camera" in warning for warning in blind.warnings)


def test_a_sensor_on_the_kernels_channels_gets_their_noise_and_publishes():
    sensors = [{"type": "speedometer"}, {"id": "off", "type": "speedometer", "bias": 0.25}]
    sim = Simulation.load(
        {"agents": [car(vx=5, sensors=sensors[:1]), car(1, y=9, sensors=sensors)]}
    )
    sim.set_input(0, SpeedCommand(5, 0.1))
    with Recorder(sim, "bag"):
        sim.step(40)
    state, reading = sim.state(0), sim.measure(0, "speedometer")
    speed = np.hypot(state.vx, state.vy - 1.5 * state.yaw_rate)
    assert reading == (sim.time, state.steer_applied, approx(speed, rel=1e-3))
    assert sim.measure(1, "off")[1:] == approx((0.25, 0.25 * 3**0.5))
    assert decoded("bag")["/agent0/speedometer/speed"][-1].data == reading.speed


def test_too_many_quantities_are_refused():
    quantities = (Quantity.VELOCITY, Quantity.WHEEL_SPEEDS)
    with pytest.raises(TypeError, match="at most 6 channels"):
        type("Wide", (SignalSensor,), {"quantities": quantities})


def test_the_context_has_the_pose_the_state_and_rays_in_any_order():
    sim = Simulation.load(approach(mounted("probe", (1, 0, 2), (0, 0, pi / 2))))
    context, state = sim.measure(0, "probe"), sim.state(0)
    sim.step(5)
    assert context.state == state
    assert context.pose == approx(np.array([(-2, 0, 2), (0, 1, 0), (-1, 0, 0), (0, 0, 1)]))
    distances = context.cast_rays([1.5 * pi, 0, -1, 1.5 * pi], [0, -pi / 2], 20)
    assert distances == approx(np.array([[5, inf, 5 / sin(1), 5], [2] * 4]))
    for bad in (([], 0, 1), (np.nan, 0, 1), (0, 2, 1), (0, 0, inf)):
        with pytest.raises(ValueError, match="expected"):
            context.cast_rays(*bad)


def test_a_message_type_that_is_not_known_is_refused_by_name():
    with pytest.raises(SceneError, match="probe publishes own_msgs/msg/Raw, which is no standard"):
        Recorder(looking(mounted("probe")), "bag").close()
