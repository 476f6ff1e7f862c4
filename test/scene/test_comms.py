"""A channel that no scene could run is an error. One that this scene cannot run yet warns."""

import pytest
from builders import one_car

from vdsim_ros import SceneError, Simulation
from vdsim_ros.formats.source_value import Report, source_value_of
from vdsim_ros.scene.files.export import scene_to_dict
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.loader import load_scene, resolve_scene

CHANNEL = {"source": "0.state", "to": [{"port": 9}]}


def with_channel(**keys):
    return one_car(comms={"channels": [CHANNEL | keys]})


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (with_channel(template="nmea"), "template: unknown template 'nmea'"),
        (with_channel(source="0.stat"), "source: unknown source '0.stat'"),
        (with_channel(source=None), "source: unknown source"),
        (with_channel(source="my car.state"), "source: unknown source 'my car.state'"),
        (with_channel(source="late.sensor.gnss"), "a sensor is sent as json or nmea_gga"),
        (with_channel(params={"x": 1}), "params: the template vds1 has no params"),
        (with_channel(source="0.sensor.gnns", template="json"), "did you mean 'gnss'"),
        (with_channel(source="0.sensor.gnss"), "a sensor is sent as json or nmea_gga"),
        (with_channel(source="0.sensor.imu", template="nmea_gga"), "cannot be sent as nmea_gga"),
        (with_channel(to={"port": 9}), "to: expected a list"),
        (with_channel(source="7.state", to=[{"prot": 9}]), "prot: unknown key"),
        (with_channel(listen={"port": 8}), "to: a channel listens or sends"),
        (with_channel(listen={"port": 8}, to=None, template="json"), "expected vds1_cmd"),
        (one_car(comms={"channels": CHANNEL}), "channels: expected a list"),
    ],
)
def test_a_miswritten_channel_is_refused(scene, message):
    with pytest.raises(SceneError, match=message):
        load_scene(scene)


@pytest.mark.parametrize(
    ("keys", "message", "ports"),
    [
        ({"source": "7.state"}, "no agent 7. The channel is silent until", [9]),
        ({"source": "eog.state"}, "no agent eog; did you mean 'ego'", [9]),
        ({"source": "0.sensor.steer", "template": "json"}, "no sensor 'steer'", [9]),
        ({"to": None}, "no port to send to", []),
        ({"to": [{"port": 0}, {"port": 9}]}, "this destination is skipped", [9]),
    ],
)
def test_what_is_off_is_skipped_and_what_is_absent_is_awaited(keys, message, ports):
    scene = load_scene(with_channel(**keys))
    (warning,) = scene.warnings
    assert message in warning
    assert [port for sender in scene.comms.senders for _, port in sender.destinations] == ports


def test_an_edited_scene_loses_the_channel_of_a_sensor_that_was_removed():
    keys = source_value_of(with_channel(source="0.sensor.roof", template="json"))
    scene = resolve_scene(keys, None, Finder(None), Report(is_edited=True))
    assert (scene.comms.senders, len(scene.warnings)) == ((), 1)


def test_a_channel_finds_its_agent_by_name():
    comms = {"channels": [CHANNEL | {"source": "lead.state"}]}
    scene = load_scene({"fleet": [{"id": 0}, {"id": 5, "name": "lead"}], "comms": comms})
    assert scene.comms.senders[0].resolved.agent == 5


def test_a_channel_that_awaits_its_agent_is_kept_in_the_resolved_scene():
    scene = load_scene(with_channel(source="late.sensor.roof", template="json"))
    assert load_scene(scene_to_dict(scene)).comms.senders[0].source == ("late", "roof")


def test_a_spawned_agent_that_cannot_feed_its_channel_warns(caplog):
    sim = Simulation.load(with_channel(source="late.sensor.imu", template="nmea_gga"))
    sim.add_agent({"name": "late", "spawn": {"y": 10}})
    assert "has no sensor 'imu' that can be sent as nmea_gga" in caplog.text
