"""An agent's `sensors:` block: its mounts, and the noise of each signal group."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from math import hypot, isfinite, radians
from typing import NamedTuple

from vdsim_ros.core.errors import SceneError, suggestion
from vdsim_ros.core.limits import MAX_SENSORS
from vdsim_ros.core.names import is_valid_name, sensor_names
from vdsim_ros.core.state import GRAVITY, Vector
from vdsim_ros.formats.schema import NotNegative, Number, Schema, Seed, read_schema
from vdsim_ros.formats.source_value import Report, SourceValue, child_key
from vdsim_ros.scene.agents.sensor_params import OPTICS, Camera, Lidar, read_optics
from vdsim_ros.scene.files.finder import Finder

# The signal groups that each type of sensor measures.
GROUPS: dict[str, tuple[str, ...]] = {
    "gnss": ("gnss_pos", "gnss_vel"),
    "imu": ("imu_accel", "imu_gyro"),
    **{g: (g,) for g in ("gnss_pos", "gnss_vel", "imu_accel", "imu_gyro", "wheel_speed", "steer")},
    "camera": (),
    "lidar": (),
}
MAX_DELAY_S = 10.0
_NOISE_KEYS = ("noise_std", "bias", "bias_rw")
_ENTRY_KEYS = ("id", "type", "mount", "yaw", "rate", *_NOISE_KEYS, "params")
_SLOW_TYPES = re.compile("gnss.*|camera|lidar")
_SLOW_RATE_HZ = 10.0
_ZERO = (0.0, 0.0, 0.0)
# For how long an IMU's own filter follows its gyro.
_GYRO_MEMORY_S = 0.1


class Noise(Schema):
    """The errors of one signal group."""

    noise_std: NotNegative = 0.0
    bias: Number = 0.0
    bias_rw: Number = 0.0
    lag_tau_s: NotNegative = 0.0


NO_NOISE = Noise.model_construct()


class WhiteNoise(Schema):
    """The error of an IMU's orientation about each axis [rad]."""

    noise_std: NotNegative


class NoiseModel(Schema):
    """A sensors file: the noise of every signal group."""

    enabled: bool = False
    seed: Seed = 1
    imu_accel: Noise = NO_NOISE
    imu_gyro: Noise = NO_NOISE
    imu_orientation: WhiteNoise | None = None
    wheel_speed: Noise = NO_NOISE
    steer: Noise = NO_NOISE
    gnss_pos: Noise = NO_NOISE
    gnss_vel: Noise = NO_NOISE


@dataclass(frozen=True)
class Sensor:
    """One mounted sensor. `pos` is measured from base_link."""

    id: str
    type: str
    name: str = ""  # unique on its agent, and valid in topics and frames
    pos: Vector = _ZERO
    rpy: Vector = _ZERO
    rate: float = 0.0
    noise: Noise | None = None  # its own, in place of the agent's
    params: tuple[tuple[str, float], ...] = ()  # those that `optics` does not hold
    optics: Lidar | Camera | None = None

    @property
    def kind(self) -> str:
        """The instrument: `gnss_pos` is a `gnss` that reports only its position."""
        return self.type.split("_")[0] if self.type.startswith(("gnss", "imu")) else self.type


class Suite(NamedTuple):
    """`noise` is None when the block leaves the scene's sensors file in force."""

    sensors: tuple[Sensor, ...]
    noise: NoiseModel | None


class Carrier(NamedTuple):
    """What a `sensors:` block needs to know of its agent."""

    frames: tuple[str, ...]  # of its body, whose names no sensor may take
    # Of a lidar or a camera that is given none, from its optics and its yaw.
    position: Callable[[Lidar | Camera, float], Vector]


def noise_of(sensor: Sensor, group: str, model: NoiseModel) -> Noise:
    """The noise on one signal group of a sensor: its own if it has any, else its agent's."""
    if not model.enabled:
        return NO_NOISE
    if sensor.noise and group in GROUPS[sensor.type]:
        return sensor.noise
    noise: Noise = getattr(model, group)
    return noise


def orientation_std(sensor: Sensor, model: NoiseModel) -> float:
    """Of an IMU. Unless the model names it, it follows from the accelerometer and the gyro."""
    if model.enabled and model.imu_orientation and not sensor.noise:
        return model.imu_orientation.noise_std
    accel, gyro = (noise_of(sensor, group, model).noise_std for group in GROUPS["imu"])
    return hypot(accel / GRAVITY, gyro * _GYRO_MEMORY_S)


def read_noise_file(reference: SourceValue, finder: Finder, report: Report) -> NoiseModel:
    """The noise model that a name, a path or an inline map stands for."""
    try:
        document = finder.load(reference, "sensors")
        model = read_schema(NoiseModel, document, report)
    except SceneError as error:
        if reference.is_map:
            raise
        reason = error.problem if error.place == reference.place else error
        raise reference.error(f"sensors file not loadable: {reason}") from None
    if not document.get("enabled") and any(map(document.get, [*GROUPS, "imu_orientation"])):
        report.warn(document, "this noise is off; add 'enabled: true'")
    return model


def read_suite(
    block: SourceValue, carrier: Carrier, scene_rate: float, finder: Finder, report: Report
) -> Suite:
    """Reads the list, suite or file form."""
    if block.value is None:
        raise block.error("must be a sequence of entries, a suite with 'list:', or a file")
    if block.is_scalar:
        if not block.text:
            raise block.error("empty value; name a sensors file, or give a list of entries")
        return Suite((), read_noise_file(block, finder, report))
    settings, entries = _suite_form(block) if block.is_map else ({}, block)
    sensors: list[Sensor] = []
    written_ids: set[str] = set()
    for entry in entries.elements(MAX_SENSORS):
        try:
            sensors.append(_sensor(entry, written_ids, carrier, scene_rate, report))
        except SceneError as error:
            if (label := entry.get("id")) and label.is_scalar and label.text:
                error.key += f" (id={label.text})"
            raise
    # Each later entry replaces its groups whole.
    groups = {group: s.noise for s in sensors if s.noise for group in GROUPS[s.type]}
    noise = None
    if groups or settings:
        noise = NoiseModel.model_validate({"enabled": bool(groups)} | settings | groups)
    labels = [
        (s.id, bool((label := e.get("id")) and label.text))
        for s, e in zip(sensors, entries.value, strict=True)
    ]
    names = sensor_names(labels, carrier.frames)
    for entry, (given, is_written), name in zip(entries.value, labels, names, strict=True):
        if is_written and name != given and is_valid_name(given):
            problem = f"would clash with another frame, so its frame and topics are named {name}"
            report.warn(entry.value["id"], f"'{given}' {problem}")
    named = (replace(s, name=name) for s, name in zip(sensors, names, strict=True))
    return Suite(tuple(named), noise)


def default_sensors(cg_pos: Vector, scene_rate: float) -> tuple[Sensor, ...]:
    """What an agent that declares none carries, at its centre of gravity."""
    return tuple(
        Sensor(kind, kind, kind, cg_pos, rate=_default_rate(kind, scene_rate))
        for kind in ("imu", "gnss")
    )


def planar_lidar(carrier: Carrier, scene_rate: float) -> Sensor:
    """What a robot that declares none has too."""
    rate, optics = _default_rate("lidar", scene_rate), Lidar()
    return Sensor("lidar", "lidar", "lidar", carrier.position(optics, 0), rate=rate, optics=optics)


def _default_rate(sensor_type: str, scene_rate: float) -> float:
    return min(_SLOW_RATE_HZ, scene_rate) if _SLOW_TYPES.fullmatch(sensor_type) else scene_rate


def _suite_form(block: SourceValue) -> tuple[dict[str, object], SourceValue]:
    _refuse_unknown(block, ("list", "enabled", "seed"), "unknown key")
    entries = block.get("list")
    if entries is None or not entries.is_list:
        raise (entries or block).error("suite form needs 'list:' with a sequence of entries")
    settings = {key: block.value[key] for key in ("enabled", "seed") if key in block.value}
    for key, entry in settings.items():
        is_seed = type(entry.value) is int and 0 <= entry.value < 2**64
        if not (is_seed if key == "seed" else isinstance(entry.value, bool)):
            rule = "enabled must be a bool and seed a non-negative integer"
            raise entry.error(f"{rule}, found {entry.describe()}")
    return {key: entry.value for key, entry in settings.items()}, entries


def _sensor(
    entry: SourceValue, written_ids: set[str], carrier: Carrier, scene_rate: float, report: Report
) -> Sensor:
    """One entry, checked in the order that VDSim uses."""
    if not entry.is_map:
        raise entry.error(f"entry must be a map such as {{type: gnss}}, found {entry.describe()}")
    keys: dict[str, SourceValue] = entry.value
    label = entry.get("id")
    if label and not label.is_scalar:
        raise label.error(f"id must be a string, found {label.describe()}")
    _refuse_unknown(entry, _ENTRY_KEYS, "unknown key")
    sensor_type = _type(entry)
    noise = {
        key: _number(keys[key], key, signed=key != "noise_std")
        for key in _NOISE_KEYS
        if key in keys
    }
    if label and label.text:
        if label.text in written_ids:
            raise label.error(f"duplicate sensor id '{label.text}'")
        written_ids.add(label.text)
    pos, rpy = _mount(entry)
    rate = _number(keys["rate"], "rate", signed=False) if "rate" in keys else 0.0
    if rate > scene_rate * (1 + 1e-6):
        report.warn(keys["rate"], f"{rate:g} Hz is above the scene's rate; using {scene_rate:g} Hz")
    params, optics = keys.get("params"), None
    known = OPTICS[sensor_type].model_fields if sensor_type in OPTICS else ["delay_s"]
    numbers = _params(params, known, report) if params else {}
    if sensor_type in OPTICS:
        optics = read_optics(sensor_type, entry, report)
        if pos and pos[2] <= 0:
            problem = f"this {sensor_type} lies on the ground; raise it, or leave its position out"
            report.warn(keys["mount"], problem)
        pos = pos or carrier.position(optics, rpy[2])
    return Sensor(
        id=label.text if label and label.text else sensor_type,
        type=sensor_type,
        pos=pos or _ZERO,
        rpy=rpy,
        rate=min(rate, scene_rate) or _default_rate(sensor_type, scene_rate),
        noise=Noise.model_validate(noise) if noise and GROUPS[sensor_type] else None,
        params=() if optics else tuple(numbers.items()),
        optics=optics,
    )


def _refuse_unknown(entry: SourceValue, known: tuple[str, ...], problem: str) -> None:
    for key, child in entry.without_remarks().value.items():
        if key not in known and not child.holds_anchor:
            hint = suggestion(key, known) or f"; the keys here are {', '.join(known)}"
            raise child.unknown(f"{problem} '{key}'{hint}")


def _type(entry: SourceValue) -> str:
    written = entry.value.get("type")
    names = ", ".join(GROUPS)
    if written is None:
        error = entry.error(f"missing required key 'type': one of {names}")
        error.key = child_key(entry.key, "type")
        raise error
    if not written.is_scalar:
        raise written.error(
            f"type must be one of the type names ({names}), found {written.describe()}"
        )
    if written.text.lower() not in GROUPS:
        hint = suggestion(written.text, GROUPS)
        raise written.error(f"unknown type {written.describe()}; expected one of {names}{hint}")
    return str(written.text.lower())


def _number(entry: SourceValue, name: str, *, signed: bool = True) -> float:
    try:
        value = float(entry.text if isinstance(entry.value, bool) else entry.value)
    except (TypeError, ValueError, OverflowError):
        raise entry.error(f"{name} must be a number, found {entry.describe()}") from None
    if not isfinite(value) or abs(value) > 1e12:
        raise entry.error(f"{name} must be finite and within 1e12, found {entry.describe()}")
    if value < 0 and not signed:
        raise entry.error(f"{name} must be >= 0, found {entry.describe()}")
    return value


def _vector(entry: SourceValue, name: str) -> Vector:
    if not entry.is_list or len(entry.value) != 3:
        raise entry.error(f"{name} must be a sequence of 3 numbers, found {entry.describe()}")
    x, y, z = (_number(element, name) for element in entry.value)
    return x, y, z


def _mount(entry: SourceValue) -> tuple[Vector | None, Vector]:
    pos, rpy = None, None
    if mount := entry.value.get("mount"):
        if mount.is_list:
            pos = _vector(mount, "mount")
        elif mount.is_map:
            _refuse_unknown(mount, ("pos", "rpy"), "unknown mount key")
            pos = _vector(mount.value["pos"], "mount.pos") if "pos" in mount.value else None
            rpy = _vector(mount.value["rpy"], "mount.rpy") if "rpy" in mount.value else None
        else:
            shapes = "{pos: [x, y, z], rpy: [r, p, y]} or [x, y, z]"
            raise mount.error(f"mount must be a map {shapes}, found {mount.describe()}")
    if yaw := entry.value.get("yaw"):
        if rpy is not None:
            raise yaw.error("yaw and mount.rpy both set the heading; keep one")
        rpy = (0.0, 0.0, radians(_number(yaw, "yaw")))
    return pos, rpy or _ZERO


def _params(entry: SourceValue, known: Collection[str], report: Report) -> dict[str, float]:
    if not entry.is_map:
        raise entry.error(f"params must be a map of numbers, found {entry.describe()}")
    params = {
        key: _number(value, f"params.{key}")
        for key, value in entry.without_remarks().value.items()
        if key in known or not value.holds_anchor
    }
    params = {key: params[key] for key in report.known(entry, known)}
    if not 0 <= params.get("delay_s", 0.0) <= MAX_DELAY_S:
        delay = entry.value["delay_s"]
        raise delay.error(f"expected 0 to {MAX_DELAY_S:g} s, found {delay.describe()}")
    return params
