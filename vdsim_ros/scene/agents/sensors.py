"""An agent's `sensors:` block: its mounts, and the noise of each signal group."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from math import radians
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import Field, StrictBool, StrictInt

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.kinds import SENSOR_TYPES
from vdsim_ros.core.limits import MAX_SENSORS
from vdsim_ros.core.names import is_valid_name, sensor_names
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.schema import (
    KindKeys,
    NotNegative,
    Number,
    OneOf,
    Point3,
    Raw,
    Schema,
    Seed,
    Text,
    bounded,
    key,
    read_schema,
)
from vdsim_ros.formats.source_value import Report, SourceValue, child_key
from vdsim_ros.scene.files.finder import Finder

if TYPE_CHECKING:
    from vdsim_ros.sensors.sensor_type import SensorType

Delay = Annotated[float, bounded(ge=0, le=10)]
# Where a sensor sits by default: at base_link; where a level plane meets other agents; where it
# sees all around; or where it sees in the direction of its yaw.
Placement = Literal["origin", "plane", "around", "facing"]
_NOISE_KEYS = ("noise_std", "bias", "bias_rw")
_SIGNAL = "the signal's unit"
_ZERO = (0.0, 0.0, 0.0)
_Keys = TypeVar("_Keys", bound=Schema)


class Noise(Schema):
    """The errors of each channel of one signal group."""

    noise_std: NotNegative = key(0.0, _SIGNAL, "The deviation of each sample's white noise.")
    bias: Number = key(0.0, _SIGNAL, "A constant that is added.")
    bias_rw: Number = key(0.0, f"{_SIGNAL}/√s", "A random walk of the bias. Below 0 there is none.")
    lag_tau_s: NotNegative = key(0.0, "s", "The time constant of a first-order lag.")


NO_NOISE = Noise.model_construct()


class OrientationNoise(Schema):
    """The error of an IMU's orientation."""

    noise_std: NotNegative = key(..., "rad", "The deviation of the white noise about each axis.")


class NoiseModel(Schema):
    """A noise file: the errors of every signal group. `truth`, `standard` and `noisy` are built in.

    It also feeds the state's `m_*` fields.
    """

    enabled: bool = key(False, "", "Whether any of this noise applies.")
    seed: Seed = key(
        1,
        "1",
        "Each draw follows from this, the scene's seed, the agent's id, the sensor's name, the "
        "channel and the step, so nothing else in the scene changes it.",
    )
    imu_accel: Noise = key(NO_NOISE, "", "The errors of specific force, in m/s².")
    imu_gyro: Noise = key(NO_NOISE, "", "The errors of angular velocity, in rad/s.")
    imu_orientation: OrientationNoise | None = key(
        None,
        "",
        "The error of orientation. By default its deviation is the root of the squares of "
        "`imu_accel`'s `noise_std` over g, and of `imu_gyro`'s times 0.1 s.",
    )
    wheel_speed: Noise = key(
        NO_NOISE, "", "The errors of wheel speeds, in rad/s. A robot's odometry has them too."
    )
    steer: Noise = key(NO_NOISE, "", "The errors of the road-wheel angle, in rad.")
    gnss_pos: Noise = key(NO_NOISE, "", "The errors of an antenna's position, in m.")
    gnss_vel: Noise = key(NO_NOISE, "", "The errors of an antenna's velocity, in m/s.")


class Mount(Schema):
    """A sensor's pose from base_link, which on a car is on the ground under the rear axle."""

    pos: Point3 | None = key(None, "m", "Its position: forward, left and up.")
    rpy: Point3 | None = key(None, "rad", "Its roll, pitch and yaw.")


class SensorEntry(Schema):
    """A mounted sensor.

    With any of the three noise keys it has its own noise, which also replaces its signal groups in
    the agent's, the later entry winning. Those keys do not act on a lidar or a camera.
    """

    id: Text = key(
        "",
        "",
        "Its name, by default its type. Written ids are unique. One that is no valid ROS name or "
        "is one of the agent's frames, or a default that repeats, gets a name that `check` prints.",
    )
    type: Annotated[str, OneOf(registry=SENSOR_TYPES)] = key(
        ..., "", "What it is. `imu_accel`, `imu_gyro`, `gnss_pos` and `gnss_vel` are half a sensor."
    )
    mount: Raw[Mount | Point3] | None = key(
        None,
        "m",
        "Its pose, or its position alone. Without a position it is at base_link, or if it looks "
        "at the world, at a place from which it sees.",
    )
    yaw: Number | None = key(None, "deg", "Its heading, in place of `mount.rpy`.")
    rate: NotNegative = key(
        0.0,
        "Hz",
        "Its rate, which is exact on average and at most the scene's. 0 is its type's default: "
        "10 for a GNSS receiver, a lidar or a camera, and the scene's for the other built-in ones.",
    )
    noise_std: NotNegative = key(0.0, _SIGNAL, "The deviation of its own white noise.")
    bias: Number = key(0.0, _SIGNAL, "Its own constant error.")
    bias_rw: Number = key(0.0, f"{_SIGNAL}/√s", "The random walk of its own bias.")
    params: Raw[dict[str, Any]] | None = key(None, "", "The parameters of its type.")

    @classmethod
    def kind_keys(cls) -> Iterable[KindKeys]:
        types = SENSOR_TYPES.items()
        return (KindKeys(kind.Params, "params", ("type", name)) for name, kind in types)


class SensorSuite(Schema):
    """A list of sensors with a noise switch and a seed.

    Either of those, or an entry's noise key, replaces the scene's noise file wholly.
    """

    entries: Raw[list[SensorEntry]] = key(..., "", "The sensors.", alias="list")
    enabled: StrictBool | None = key(
        None, "", "Whether the entries' noise applies. By default it does, if there is any."
    )
    seed: Annotated[StrictInt, Field(ge=0, lt=2**64)] = key(1, "1", "The seed of their noise.")


class Suite(NamedTuple):
    """`noise` is None when the block leaves the scene's sensors file in force."""

    sensors: tuple["SensorType", ...]
    noise: NoiseModel | None


class Carrier(NamedTuple):
    """What a `sensors:` block needs to know of its agent."""

    frames: tuple[str, ...]  # of its body, whose names no sensor may take
    # The position of a sensor that is given none, from its placement and its yaw.
    position: Callable[[Placement, float], Vector]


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
    if "enabled" not in model.model_fields_set and model.model_fields_set - {"seed"}:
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
    settings = {}
    if block.is_map:
        suite = _read(SensorSuite, block, report)
        settings = suite.model_dump(exclude={"entries"}, exclude_unset=True)
        block = suite.entries
    entries = block.elements(MAX_SENSORS)
    labels = [given.text if (given := entry.get("id")) else "" for entry in entries]
    sensors = []
    for index, (entry, label) in enumerate(zip(entries, labels, strict=True)):
        try:
            keys = _read(SensorEntry, entry, report)
            if label and labels.index(label) < index:
                raise entry.error_at("id", f"duplicate sensor id '{label}'")
            sensors.append(_sensor(keys, entry, carrier, scene_rate, report))
        except SceneError as error:
            error.key += f" (id={label})" if label else ""
            raise
    ids = [(sensor.id, bool(label)) for sensor, label in zip(sensors, labels, strict=True)]
    names = sensor_names(ids, carrier.frames)
    for entry, label, name in zip(entries, labels, names, strict=True):
        if name != label and is_valid_name(label):
            problem = f"would clash with another frame, so its frame and topics are named {name}"
            report.warn(entry.value["id"], f"'{label}' {problem}")
    # Each later entry replaces its groups whole.
    groups = {group: s.noise for s in sensors if s.noise for group in s.noise_groups}
    noise = {"enabled": bool(groups)} | settings | groups
    return Suite(
        tuple(replace(sensor, name=name) for sensor, name in zip(sensors, names, strict=True)),
        NoiseModel.model_validate(noise) if groups or settings else None,
    )


def default_sensor(type_name: str, pos: Vector, scene_rate: float) -> "SensorType":
    """A sensor that an agent has without declaring it. It is named after its type."""
    kind = SENSOR_TYPES[type_name]
    rate = min(kind.default_rate, scene_rate)
    return kind(type_name, type_name, kind.Params(), type_name, pos, rate=rate)


def _read(schema: type[_Keys], entry: SourceValue, report: Report) -> _Keys:
    """As in VDSim, a key of this block that has no value is an error, and not its default."""
    keys = read_schema(schema, entry, report)
    for name, child in entry.value.items():
        if child.value is None and name != "id" and name in schema.model_fields:
            raise child.error("expected a value, found nothing")
    return keys


def _sensor(
    keys: SensorEntry, entry: SourceValue, carrier: Carrier, scene_rate: float, report: Report
) -> "SensorType":
    kind, (pos, rpy) = SENSOR_TYPES[keys.type], _pose(keys, entry, report)
    if keys.rate > scene_rate * (1 + 1e-6):
        problem = f"{keys.rate:g} Hz is above the scene's rate; using {scene_rate:g} Hz"
        report.warn(entry.value["rate"], problem)
    params = keys.params or replace(entry, value={}, key=child_key(entry.key, "params"))
    sensor = kind(keys.id or keys.type, keys.type, _read(kind.Params, params, report))
    noise = {name: getattr(keys, name) for name in _NOISE_KEYS if name in entry.value}
    for name in () if sensor.noise_groups else noise:
        cure = "".join(f"; see params.{own}" for own in kind.Params.model_fields if "noise" in own)
        report.no_effect(entry.get(name), f"on a {keys.type}{cure}", warn=True)
    for name, reason in sensor.idle_params().items():
        report.no_effect(params.get(name), reason, warn=True)
    if sensor.placement != "origin":
        if pos and pos[2] <= 0:
            problem = f"this {keys.type} lies on the ground; raise it, or leave its position out"
            report.warn(entry.value["mount"], problem)
        pos = pos or carrier.position(sensor.placement, rpy[2])
    return replace(
        sensor,
        pos=pos or _ZERO,
        rpy=rpy,
        rate=min(keys.rate or kind.default_rate, scene_rate),
        noise=Noise(**noise) if noise and sensor.noise_groups else None,
    )


def _pose(keys: SensorEntry, entry: SourceValue, report: Report) -> tuple[Any, Any]:
    """The position, if one is written, and the roll, pitch and yaw."""
    written = keys.mount or entry.holding({})
    mount = _read(Mount, written.holding({"pos": written}) if written.is_list else written, report)
    if keys.yaw is None:
        return mount.pos, mount.rpy or _ZERO
    if mount.rpy:
        raise entry.error_at("yaw", "yaw and mount.rpy both set the heading; keep one")
    return mount.pos, (0.0, 0.0, radians(keys.yaw))
