"""GNSS beyond the place where the scene's origin or projection holds."""

import json
from contextlib import closing
from math import isnan

import pynmea2
import pytest
from bags import decoded
from builders import numbered, one_car
from pytest import approx
from sockets import Port

from vdsim_ros import Recorder, Simulation
from vdsim_ros.core.drops import DropCounter
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.wire.endpoint import Endpoint, SampleSource
from vdsim_ros.wire.routing import UdpOptions, route

UTM = {"x": 691234, "y": 5334567}
MUNICH = {"latitude": 48.1, "longitude": 11.5}
GNSS = [{"type": "gnss"}]


@pytest.mark.parametrize(
    ("spawn", "projection"),
    [
        (UTM, None),
        ({"x": 81000, "y": 50000}, None),
        (UTM, {"projector_type": "MGRS", "mgrs_grid": "32UPU"}),
        (UTM, {"projector_type": "LocalCartesian", "map_origin": MUNICH}),
        (UTM, {"projector_type": "LocalCartesianUTM", "map_origin": MUNICH}),
    ],
)
def test_a_far_spawn_has_no_fix_and_the_load_says_why_once(spawn, projection, caplog):
    beside = spawn | {"y": spawn["y"] + 9}
    sim = Simulation.load(numbered({"spawn": spawn}, {"spawn": beside}, projection=projection))
    sim.step(40)
    fix = sim.measure(0, "gnss")
    assert all(map(isnan, (fix.lat, fix.lon, fix.alt)))
    assert fix.position[:2] == approx((spawn["x"], spawn["y"]), abs=1e-3)
    assert ["GNSS has no fix, because" in warning for warning in sim.warnings] == [True]
    assert caplog.text.count("no fix") == 1


def test_an_agent_that_drives_out_loses_its_fix_and_gets_it_back(caplog):
    sim = Simulation.load(one_car(agent={"spawn": {"x": 50500, "vx": 30}}))
    assert (sim.measure(0, "gnss").alt, sim.warnings) == (approx(200, abs=1), [])
    sim.step(200)
    assert isnan(sim.measure(0, "gnss").alt)
    assert caplog.text.count("agent 0: GNSS has no fix") == 1
    sim.move_agent(0, x=0)
    assert sim.measure(0, "gnss").alt < 1


def test_an_agent_that_is_put_far_away_is_told(caplog):
    sim = Simulation.load(one_car())
    sim.move_agent(0, **UTM)
    sim.add_agent(spawn={"x": -1e5})
    sim.step(40)
    assert isnan(sim.measure(0, "gnss").lat)
    assert ["no fix" in message for message in caplog.messages] == [True, True]


def test_autoware_gets_no_fix_and_no_pose(tmp_path):
    sim = Simulation.load(
        one_car(agent={"spawn": UTM, "ros": {"profile": "autoware"}}, sensors=GNSS)
    )
    with Recorder(sim, tmp_path):
        sim.step(20)
    bag = decoded(tmp_path)
    assert {topic for topic in bag if "gnss" in topic and not topic.endswith("/vel")} == {
        "/sensing/gnss/ublox/nav_sat_fix"
    }
    for fix in bag["/sensing/gnss/ublox/nav_sat_fix"]:
        assert (fix.status.status, fix.position_covariance_type) == (-1, 0)
        assert all(map(isnan, (fix.latitude, fix.longitude, fix.altitude)))


def test_nmea_and_json_carry_no_fix(caplog):
    port = Port()
    channels = [
        {"source": "0.sensor.gnss", "template": template, "to": [port.address]}
        for template in ("nmea_gga", "json")
    ]
    scene = load_scene(one_car(comms={"channels": channels}))
    with closing(Endpoint(scene, route(scene, UdpOptions()), DropCounter())) as endpoint:
        for channel in endpoint.sensor_channels:
            endpoint.send_sample(
                channel, SampleSource(0, "gnss", "gnss"), 0.0, [*UTM.values(), 0, 0, 0, 0]
            )
    sentence, frame = pynmea2.parse(port.read().decode()), json.loads(port.read())
    assert (sentence.gps_qual, sentence.lat, frame["lat"], frame["alt"]) == (0, "", None, None)
    assert "GNSS has no fix, because" in caplog.text
