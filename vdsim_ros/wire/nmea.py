"""The `nmea_gga` template: a GNSS receiver's fix as an NMEA 0183 sentence."""
# ruff: noqa: ARG002

import logging
import time
from functools import reduce
from math import floor, isfinite
from operator import xor
from typing import Any

from vdsim_ros.core.math.geodesy import Geodetic
from vdsim_ros.core.state import State
from vdsim_ros.wire.codec import Codec

log = logging.getLogger(__name__)

_DAY_S = 86400
_MAX_ALTITUDE_M = 1e7


class NmeaGga(Codec):
    """Sends the measured centre of gravity of a state, or a sensor's antenna."""

    sends_state = sends_sensors = True
    required_signal = "gnss_pos"
    bridge = "nmea_bridge"
    _has_warned = False

    def encode_state(self, state: State, agent_id: int, seq: int, timestamp: float) -> bytes:
        east, north = state.m_gnss_x, state.m_gnss_y
        fix = self.georeference.geodetic(east, north, state.z)
        return self._sentence(fix, east, north, timestamp)

    def encode_sample(self, sample: Any, agent_id: int, sensor: str, timestamp: float) -> bytes:
        east, north, _ = sample.position
        return self._sentence(Geodetic(sample.lat, sample.lon, sample.alt), east, north, timestamp)

    def _sentence(self, fix: Geodetic, east: float, north: float, timestamp: float) -> bytes:
        coverage = self.georeference.coverage
        if isfinite(east + north) and not (coverage.has(east, north) or self._has_warned):
            self._has_warned = True
            log.warning("%s: %s", self.channel.label, coverage.no_fix_reason(east, north))
        return encode_gga(fix, timestamp if self.lockstep else time.time())


def encode_gga(position: Geodetic, utc_s: float) -> bytes:
    """One sentence, with CR LF. `utc_s` counts from any UTC midnight, as Unix time does."""
    if abs(position.lat) <= 90 and abs(position.lon) <= 180:
        lat = f"{_angle(position.lat, 2)},{'N' if position.lat >= 0 else 'S'}"
        lon = f"{_angle(position.lon, 3)},{'E' if position.lon >= 0 else 'W'}"
        altitude = f"{position.alt:.1f}" if abs(position.alt) <= _MAX_ALTITUDE_M else ""
        fix = f"{lat},{lon},1,12,0.9,{altitude},M,0.0,M,,"
    else:
        fix = ",,,,0,00,99.9,,M,,M,,"
    body = f"GPGGA,{_time_of_day(utc_s)},{fix}".encode()
    return b"$%s*%02X\r\n" % (body, reduce(xor, body))


def _time_of_day(utc_s: float) -> str:
    """Rounded before it is split, so that a carry reaches every field."""
    if not isfinite(utc_s):
        return ""
    seconds, hundredths = divmod(floor(utc_s % _DAY_S * 100 + 0.5) % (_DAY_S * 100), 100)
    return f"{seconds // 3600:02}{seconds // 60 % 60:02}{seconds % 60:02}.{hundredths:02}"


def _angle(degrees: float, degree_digits: int) -> str:
    minutes, fraction = divmod(floor(abs(degrees) * 600_000 + 0.5), 10_000)
    return f"{minutes // 60:0{degree_digits}}{minutes % 60:02}.{fraction:04}"
