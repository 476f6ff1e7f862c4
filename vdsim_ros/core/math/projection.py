"""The map projections of Autoware, from map coordinates back to WGS84."""

import re
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Any

from vdsim_ros.core.math.geodesy import NO_FIX, Coverage, Datum, Geodetic, enu_to_geodetic

_BANDS = "CDEFGHJKLMNPQRSTUVWX"
_COLUMNS = ("STUVWXYZ", "ABCDEFGH", "JKLMNPQR")  # by the zone's remainder of 3
_ROWS = "ABCDEFGHJKLMNPQRSTUV"
_SQUARE_M = 100_000
_ROW_PERIOD_M = len(_ROWS) * _SQUARE_M
_NORTHING_PER_DEGREE_M = 111_000
_FROM_ORIGIN = "the projection's map_origin; measure x and y from there"
_COVERAGES = {
    # A map may hang over its square's edge.
    "MGRS": Coverage(
        _SQUARE_M / 2, _SQUARE_M / 2, 2e5, "its MGRS square's middle; x and y start at its corner"
    ),
    "LocalCartesian": Coverage(0.0, 0.0, 5e5, _FROM_ORIGIN),
    "LocalCartesianUTM": Coverage(0.0, 0.0, 1e6, _FROM_ORIGIN),
    # National grids count from the equator.
    "TransverseMercator": Coverage(0.0, 0.0, 1e7, _FROM_ORIGIN),
}


@dataclass(frozen=True)
class Projection:
    """A map's projection. `kind` is a `projector_type`. In each, a point's z is its altitude."""

    kind: str
    mgrs_grid: str = ""
    lat: float = 0.0
    lon: float = 0.0
    scale_factor: float = 0.9996

    @property
    def coverage(self) -> Coverage:
        return _COVERAGES[self.kind]

    def geodetic(self, x: float, y: float, z: float) -> Geodetic:
        if not self.coverage.has(x, y):
            return NO_FIX
        if self.kind == "LocalCartesian":
            return self._on_tangent_plane(x, y, z)
        grid, (east, north) = self._grid
        lon, lat = grid(east + x, north + y, inverse=True)
        return Geodetic(lat, lon, z) if isfinite(lat + lon + z) else NO_FIX

    def _on_tangent_plane(self, x: float, y: float, z: float) -> Geodetic:
        """Far from its origin, the plane stands above the point that has this altitude."""
        datum, up = Datum(self.lat, self.lon), z
        for _ in range(3):
            point = enu_to_geodetic(x, y, up, datum)
            up += z - point.alt
        return point._replace(alt=z) if point.ok else NO_FIX

    @cached_property
    def _grid(self) -> tuple[Any, tuple[float, float]]:
        """A transverse Mercator grid, and where the map's origin lies on it."""
        # Imported here because it would slow every start.
        from pyproj import Proj

        if self.kind == "TransverseMercator":
            centred: dict[str, Any] = {"lat_0": self.lat, "lon_0": self.lon, "k": self.scale_factor}
            return Proj(proj="tmerc", ellps="WGS84", **centred), (0.0, 0.0)
        if self.kind == "MGRS":
            zone, east, north = mgrs_corner(self.mgrs_grid)
            return Proj(proj="utm", zone=zone, ellps="WGS84"), (east, north)
        grid = Proj(proj="utm", zone=utm_zone(self.lat, self.lon), ellps="WGS84")
        return grid, grid(self.lon, self.lat)


def utm_zone(lat: float, lon: float) -> int:
    """A place's UTM zone, with the wider zones of Norway and Svalbard."""
    lon = (lon + 180) % 360 - 180
    if 56 <= lat < 64 and 3 <= lon < 12:
        return 32
    if lat >= 72 and 0 <= lon < 42:
        return 31 + 2 * int((lon + 3) // 12)
    return int((lon + 180) // 6) + 1


def mgrs_corner(square: str) -> tuple[int, int, int]:
    """The zone, easting and northing of a 100 km square. Raises ValueError.

    South of the equator the northing is negative.
    """
    found = re.fullmatch(rf"([0-9]{{1,2}})([{_BANDS}])([A-Z])([{_ROWS}])", square)
    if not (found and 1 <= (zone := int(found[1])) <= 60 and found[3] in _COLUMNS[zone % 3]):
        raise ValueError(f"expected a 100 km square of MGRS, such as 54SUE; found '{square}'")
    band, column, row = found[2], found[3], found[4]
    half_band = 6 if band == "X" else 4
    band_middle_m = (-80 + 8 * _BANDS.index(band) + half_band) * _NORTHING_PER_DEGREE_M
    # The rows' letters repeat, and the band says which time round is meant.
    north = (_ROWS.index(row) - 5 * (zone % 2 == 0)) * _SQUARE_M
    north += round((band_middle_m - north) / _ROW_PERIOD_M) * _ROW_PERIOD_M
    if abs(north + _SQUARE_M / 2 - band_middle_m) > half_band * _NORTHING_PER_DEGREE_M + _SQUARE_M:
        raise ValueError(f"the latitude band {band} has no row {row}; found '{square}'")
    return zone, (_COLUMNS[zone % 3].index(column) + 1) * _SQUARE_M, north
