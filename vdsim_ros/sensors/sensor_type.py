"""The base class of all sensors.

Loading a scene imports a type's file, so those files import kernels only inside their methods.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.math.geodesy import Georeference
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.schema import AtKeyError, Schema, bounded, key
from vdsim_ros.messages.sensor_topic import SensorTopic
from vdsim_ros.scene.agents.sensors import Noise, Placement

if TYPE_CHECKING:
    from vdsim_ros.sensors.context import SensorContext
    from vdsim_ros.sensors.signal_sensor import Quantity

Distance = Annotated[float, bounded(ge=0, le=1e5)]
_SchemaClass = type[Schema]


class NoParams(Schema):
    """A sensor of this type has no parameters."""


class RangeParams(Schema):
    """The parameters of a sensor that measures distances between two limits."""

    range_min: Distance = key(0.05, "m", "A nearer return reads as -inf, as in REP 117.")
    range_max: Distance = key(30.0, "m", "A farther return, or none, reads as +inf.")

    def check_keys(self) -> None:
        if self.range_max <= self.range_min:
            raise AtKeyError("range_max", f"expected more than range_min, {self.range_min:g}")


class RayPattern(NamedTuple):
    """The evenly spaced rays of a sensor from which a robot can make its map.

    `first` and `step` are for the columns and then the rows. They are azimuth and elevation in
    radians, and distances are ranges. For a `pinhole` they are y and z at an x of 1, and distances
    are depths. `wraps` says that the columns go all the way round.
    """

    columns: int
    rows: int
    first: tuple[float, float]
    step: tuple[float, float]
    range_min: float
    range_max: float
    pinhole: bool = False
    wraps: bool = False


@dataclass(frozen=True)
class SensorType:
    """A type of sensor. Each entry of an agent's `sensors:` becomes one instance, which is frozen.

    A new type sets `Params`, and defines `measure` and `topics`. The simulator sees to the mount,
    the rate, the switch and snapshots, and measures only those samples that somebody reads.
    """

    id: str
    """The entry's `id`, or else its type."""
    type: str
    """The name under which its type is registered."""
    params: Any
    """The entry's `params`, as an instance of `Params`."""
    name: str = ""
    """The name in its topics and frames, which is unique on its agent."""
    pos: Vector = (0.0, 0.0, 0.0)
    """The mount's position from base_link [m]."""
    rpy: Vector = (0.0, 0.0, 0.0)
    """The mount's roll, pitch and yaw [rad]."""
    rate: float = 0.0
    """Its samples per second."""
    noise: Noise | None = None
    """The entry's own noise, which a `SignalSensor` has in place of its agent's."""

    Params: ClassVar[_SchemaClass] = NoParams
    """The keys of an entry's `params`."""
    default_rate: ClassVar[float] = 10.0
    """The rate of an entry that gives none [Hz]. The scene's rate limits it."""
    frames: ClassVar[dict[str, Vector]] = {}
    """More frames at its mount: for each suffix to its name, a roll, pitch and yaw."""
    variant_of: ClassVar[str] = ""
    """The type whose names it takes in a stack such as Autoware, if that is another."""
    quantities: ClassVar[tuple["Quantity", ...]] = ()
    """What fills the channels of a `SignalSensor`. Any other sensor has none."""
    noise_groups: ClassVar[tuple[str, ...]] = ()
    """Internal: the groups of its agent's noise that its own noise replaces."""
    needs_fix: ClassVar[bool] = False
    """Internal: whether it measures its position, which it can only where there is a fix."""

    def measure(self, context: "SensorContext") -> Any:
        """Returns the sample that `Simulation.measure` gives, such as a NamedTuple.

        It may be called late, on any thread, or never. So it must depend on the context and the
        sensor's own fields alone, and change nothing.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define measure()")

    def topics(self) -> dict[str, SensorTopic]:
        """The topics on which each sample goes out, by their names under the sensor's."""
        return {}

    @property
    def placement(self) -> Placement:
        """Where it sits if its entry gives no position. Each model of agent has such places."""
        return "facing"

    @property
    def ray_pattern(self) -> RayPattern | None:
        """Its rays, if a robot's built-in navigation is to map its `distances`."""
        return None

    def distances(self, sample: Any) -> Floats:
        """A sample's distances along the rays of `ray_pattern`, row by row."""
        raise NotImplementedError(f"{type(self).__name__} does not define distances()")

    def summary(self) -> str:
        """The words with which `vdsim-ros check` lists it."""
        return self.type

    def idle_params(self) -> dict[str, str]:
        """The `params` that have no effect as the others stand, each with the reason."""
        return {}

    def coarser(self, columns: int) -> "SensorType":  # noqa: ARG002
        """Internal: a cheaper sensor with the same view, for a reader of only so many columns."""
        return self

    def warm_up(self, context: "SensorContext") -> None:
        """Internal: compiles the kernels that `measure` needs, so that no run waits for them."""
        self.measure(context)

    @classmethod
    def sample(cls, time: float, channels: Sequence[float], earth: Georeference) -> Any:
        """Internal: only a `SignalSensor` has channels."""
        raise NotImplementedError(f"{cls.__name__} does not define sample()")

    @property
    def kind(self) -> str:
        """Internal: the key of its names in a profile."""
        return self.variant_of or self.type

    @property
    def delay_s(self) -> float:
        """Internal: how old the signal is that a sample shows."""
        return 0.0
