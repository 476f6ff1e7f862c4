"""GNSS receivers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vdsim_ros.core.math.geodesy import Georeference
from vdsim_ros.core.state import Vector
from vdsim_ros.messages.sensor_topic import Fields, SensorSource, SensorTopic
from vdsim_ros.messages.topic import Render
from vdsim_ros.messages.types import TWIST_TYPES
from vdsim_ros.sensors.signal_sensor import VARIANCES, Quantity, SignalSensor, SignalTopic, Slots

_STATUS_NO_FIX, _STATUS_FIX, _SERVICE_GPS, _COVARIANCE_DIAGONAL = -1, 0, 1, 2


class GnssSample(NamedTuple):
    """The antenna's motion (east, north, up), and its WGS84 place, which is NaN without a fix."""

    time: float
    position: Vector
    velocity: Vector
    lat: float
    lon: float
    alt: float


class GnssSensor(SignalSensor):
    """A receiver with one antenna."""

    quantities = (Quantity.POSITION, Quantity.VELOCITY)
    default_rate = 10.0

    @classmethod
    def sample(cls, time: float, channels: Sequence[float], earth: Georeference) -> GnssSample:
        x, y, z, vx, vy, vz = channels[:6]
        return GnssSample(time, (x, y, z), (vx, vy, vz), *earth.geodetic(x, y, z))

    def topics(self) -> dict[str, SensorTopic]:
        topics: dict[str, SensorTopic] = {}
        if Quantity.POSITION not in self.unreported:
            topics["fix"] = _FixTopic("sensor_msgs/msg/NavSatFix", _fix)
        if Quantity.VELOCITY not in self.unreported:
            # A receiver reports east, north and up, which are the world's axes.
            topics["vel"] = SignalTopic(TWIST_TYPES["stamped"], _velocity, in_world=True)
        return topics


class GnssPositionSensor(GnssSensor):
    """A receiver that reports only its position."""

    variant_of = "gnss"
    unreported = (Quantity.VELOCITY,)


class GnssVelocitySensor(GnssSensor):
    """A receiver that reports only its velocity."""

    variant_of = "gnss"
    unreported = (Quantity.POSITION,)


def _velocity(at: Slots) -> Fields:
    return {"twist": {"linear": at.channels[3:6]}}


def _fix(at: Slots) -> Fields:
    return {
        "status": (_STATUS_FIX, _SERVICE_GPS),
        "position_covariance": np.diag(at.variances),
        "position_covariance_type": _COVARIANCE_DIAGONAL,
    }


class _FixTopic(SensorTopic):
    """Its templates hold geodetic coordinates, which no channel has."""

    def renderer(self, source: SensorSource) -> Render:
        from vdsim_ros.messages.template import Template, header, slots

        values, channels = np.zeros(6), source.channels
        at = slots(np.arange(len(values)))
        place = {"latitude": at[0], "longitude": at[1], "altitude": at[2]}
        no_fix = {"header": header(source.frame), "status": (_STATUS_NO_FIX, _SERVICE_GPS), **place}
        without_fix = Template(self.type, no_fix, values)
        with_fix = Template(self.type, no_fix | self.fields(Slots(at[:3], at[3:], ())), values)

        def render(stamp_ns: int) -> bytes:
            east, north, up = channels[:3].tolist()
            values[:3] = position = source.earth.geodetic(east, north, up)
            values[3:] = channels[VARIANCES:][:3]
            return (with_fix if position.ok else without_fix).render(stamp_ns)

        return render
