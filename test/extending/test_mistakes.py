"""A mistake in a plug-in gets a message that names it."""

from pathlib import Path

import pytest
from builders import cli, write
from plugins import install

SENSORS = {"plain": "NoSensor", "topic": "BadTopic", "field": "BadField", "value": "BadValue"}


@pytest.fixture(autouse=True)
def plug_ins(monkeypatch):
    source = Path(__file__).with_name("mistakes.py")
    install(monkeypatch, source, sensors=SENSORS | {"imu": "Gauge"}, systems={"idle": "NoPhases"})


def scene(sensor, **keys):
    agent = {"id": 0, "name": "ego", "vehicle": {"sensors": [{"type": sensor}]}}
    return write(Path("scene.yaml"), {"sim": {"t_end": 0.1}, "agents": [agent], **keys})


def test_check_lists_the_plug_ins_and_warns_of_one_with_a_shipped_name():
    result = cli("check", scene("imu"))
    assert "vdsim_ros.sensors  field plain topic value" in result.stdout
    assert "the plug-in 'imu' (mistakes:Gauge) is ignored" in result.stderr


@pytest.mark.parametrize(
    ("sensor", "message"),
    [
        ("plain", "(mistakes:NoSensor) does not fit: an entry point of vdsim_ros.sensors names a"),
        ("topic", "the topic sensor's topic 'my range': expected letters"),
    ],
)
def test_check_refuses_a_wrong_class_or_topic_name(sensor, message):
    assert message in cli("check", scene(sensor), status=2).stderr


@pytest.mark.parametrize(
    ("sensor", "message"),
    [("field", "has no field distance; it has header, "), ("value", "of {'range': 'far'}")],
)
def test_a_wrong_field_is_told_with_its_sensor(sensor, message):
    error = cli("run", scene(sensor), "--out", "out", "--bag", status=1).stderr
    assert f"error: the sensor ego/{sensor} cannot make a sensor_msgs/msg/Range" in error
    assert message in error


def test_a_system_that_would_never_step_is_refused():
    error = cli("run", scene("gnss", idle={}), "--out", "out", status=2).stderr
    assert "the system 'idle' defines step(), but names no `phases`" in error
