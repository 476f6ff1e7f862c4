"""Exact WGS84 conversion from a local east-north-up frame."""

from dataclasses import dataclass
from math import atan2, cos, degrees, hypot, isfinite, nan, radians, remainder, sin, sqrt
from typing import NamedTuple, Protocol

_A = 6378137.0
_F = 1 / 298.257223563
_B = _A * (1 - _F)
_E2 = _F * (2 - _F)
_FOCAL_SQUARED = _A * _A - _B * _B
_MAX_OFFSET_M = 1e8
# A tangent plane leaves the earth with the square of the distance. It has a fix up to this height.
_MAX_RISE_M = 200.0


class Coverage(NamedTuple):
    """The circle of the world in which GNSS has a fix, and what to do about a place outside it."""

    x: float
    y: float
    radius: float
    advice: str

    def has(self, x: float, y: float) -> bool:
        return hypot(x - self.x, y - self.y) <= self.radius

    def no_fix_reason(self, x: float, y: float) -> str:
        """The warning for a place outside the circle."""
        place = f"({x:.0f}, {y:.0f}) is over {self.radius // 1000:,.0f} km"
        return f"GNSS has no fix, because {place} from {self.advice}"


_TANGENT_PLANE = Coverage(
    0.0,
    0.0,
    sqrt(2 * _A * _MAX_RISE_M),
    f"the origin, where the flat world stands over {_MAX_RISE_M:g} m above the earth; give the "
    "scene its map's 'projection', or measure x and y from an 'origin' nearby",
)


@dataclass(frozen=True)
class Datum:
    """The origin of the world frame: degrees, and metres above the ellipsoid."""

    lat: float = 0.0
    lon: float = 0.0
    alt: float = 0.0

    @property
    def coverage(self) -> Coverage:
        return _TANGENT_PLANE

    def geodetic(self, x: float, y: float, z: float) -> "Geodetic":
        return enu_to_geodetic(x, y, z, self) if self.coverage.has(x, y) else NO_FIX


class Geodetic(NamedTuple):
    """A place on the earth, in degrees and metres above the ellipsoid. All NaN without a fix."""

    lat: float
    lon: float
    alt: float

    @property
    def ok(self) -> bool:
        return isfinite(self.lat)


NO_FIX = Geodetic(nan, nan, nan)


class Georeference(Protocol):
    """Places the world frame on the earth: a datum, or a map's projection."""

    @property
    def coverage(self) -> Coverage:
        """The area outside which `geodetic` gives NO_FIX."""

    def geodetic(self, x: float, y: float, z: float) -> Geodetic:
        """The latitude, longitude and altitude of a point in the world."""


def enu_to_geodetic(east: float, north: float, up: float, datum: Datum) -> Geodetic:
    """The point's coordinates, or NO_FIX when it has none or more than one."""
    near = all(abs(offset) <= _MAX_OFFSET_M for offset in (east, north, up))
    if not (near and abs(datum.lat) <= 90 and isfinite(datum.lon) and isfinite(datum.alt)):
        return NO_FIX
    # Working in the datum's meridian plane keeps the longitude's rounding out of the rest.
    lat0 = radians(datum.lat)
    p0, z0 = _meridian_point(lat0, datum.alt)
    outward = p0 + (up * cos(lat0) - north * sin(lat0))
    z = z0 + (up * sin(lat0) + north * cos(lat0))
    p = hypot(outward, east)
    if _inside_evolute(p, z):
        return NO_FIX
    if p <= 1e-9:
        return Geodetic(90.0 if z > 0 else -90.0, _wrap(datum.lon), abs(z) - _B)
    lat = _latitude(p, z)
    alt = p * cos(lat) + z * sin(lat) - _A * sqrt(1 - _E2 * sin(lat) ** 2)
    p_back, z_back = _meridian_point(lat, alt)
    tolerance = 1e-3 + 1e-11 * hypot(p, z)
    if not (abs(p_back - p) <= tolerance >= abs(z_back - z) and abs(degrees(lat)) <= 90):
        return NO_FIX
    return Geodetic(degrees(lat), _wrap(_wrap(datum.lon) + degrees(atan2(east, outward))), alt)


def _meridian_point(lat: float, alt: float) -> tuple[float, float]:
    """Distance from the polar axis, and height above the equator."""
    normal = _A / sqrt(1 - _E2 * sin(lat) ** 2)
    return (normal + alt) * cos(lat), (normal * (1 - _E2) + alt) * sin(lat)


def _inside_evolute(p: float, z: float) -> bool:
    """Near the earth's centre four normals pass through a point, so it has four latitudes."""
    reach = (p * _A / _FOCAL_SQUARED) ** (2 / 3) + (abs(z) * _B / _FOCAL_SQUARED) ** (2 / 3)
    return bool(reach <= 1)


def _latitude(p: float, z: float) -> float:
    """Bowring's estimate, then Newton's method on the point's distance from the normal."""
    reduced = atan2(z * _A, p * _B)
    lat = atan2(
        z + _FOCAL_SQUARED / _B * sin(reduced) ** 3, p - _FOCAL_SQUARED / _A * cos(reduced) ** 3
    )
    for _ in range(2):
        s, c = sin(lat), cos(lat)
        w2 = 1 - _E2 * s * s
        offset = _A * _E2 / sqrt(w2)
        miss = p * s - z * c - offset * s * c
        slope = p * c + z * s - offset * (c * c - s * s + _E2 * (s * c) ** 2 / w2)
        if slope:
            lat -= miss / slope
    return lat


def _wrap(lon: float) -> float:
    wrapped = remainder(lon, 360.0)
    return 180.0 if wrapped == -180.0 else wrapped
