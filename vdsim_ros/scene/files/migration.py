"""Opens the resolved runs and saved scenes of version 0.1, which copied any sensor's `params`."""

from itertools import takewhile

from vdsim_ros.core.kinds import SENSOR_TYPES
from vdsim_ros.formats.source_value import Report, SourceValue

# A generated scene has all of these keys, and a hand-written one hardly would.
_ALWAYS_WRITTEN = ("sim.max_substeps", "run.mode", "mu_boundary", "rough_wl", "sensor_delay")
# The keys that act on a lidar or a camera were written last, from this one on.
_FIRST_THAT_ACTS = "range_min"


def migrated(document: SourceValue, report: Report) -> SourceValue:
    """A scene of version 0.1 without the `params` that nothing read. Any other stays as it is."""
    agents = document.get("agents")
    if not (document.file and agents and all(map(document.at, _ALWAYS_WRITTEN))):
        return document
    return _with(document, "agents", [_agent(agent, report) for agent in agents.elements()])


def _agent(agent: SourceValue, report: Report) -> SourceValue:
    sensors = agent.at("vehicle.sensors")
    if not (sensors and sensors.is_list):
        return agent
    listed = [_sensor(sensor, report) for sensor in sensors.elements()]
    return _with(agent, "vehicle", _with(agent.value["vehicle"], "sensors", listed).value)


def _sensor(sensor: SourceValue, report: Report) -> SourceValue:
    params, kind = sensor.get("params"), sensor.get("type")
    # That version had no plug-ins.
    if not (params and params.is_map and kind and kind.text in SENSOR_TYPES.shipped):
        return sensor
    known = SENSOR_TYPES[kind.text].Params.model_fields
    if _FIRST_THAT_ACTS in known and not params.get(_FIRST_THAT_ACTS):
        return sensor
    copied = takewhile(_FIRST_THAT_ACTS.__ne__, params.value)
    stray = [key for key in copied if key not in ("delay_s", *known)]
    for key in stray:
        report.no_effect(params.get(key), f"on a sensor of type {kind.text}", warn=True)
    return _with(sensor, "params", {k: v for k, v in params.value.items() if k not in stray})


def _with(parent: SourceValue, key: str, value: object) -> SourceValue:
    return parent.holding(parent.value | {key: parent.value[key].holding(value)})
