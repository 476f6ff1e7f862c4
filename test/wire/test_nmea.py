"""GGA sentences, and the geodesy behind them."""

from itertools import product
from math import inf, nan

import mpmath
import pynmea2
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from vdsim_ros.core.math.geodesy import Datum, Geodetic, enu_to_geodetic
from vdsim_ros.wire.nmea import encode_gga

SEOUL = Datum(37.5665, 126.978, 38)
NOON = 12 * 3600 + 34 * 60 + 56.789
NO_FIX = b"$GPGGA,123456.79,,,,,0,00,99.9,,M,,M,,*56\r\n"


def exact_ecef(lat, lon, alt, east=0, north=0, up=0):
    """At the working precision of mpmath."""
    flattening = 1 / mpmath.mpf("298.257223563")
    e2 = flattening * (2 - flattening)
    (cp, sp), (cl, sl) = (mpmath.cos_sin(mpmath.radians(mpmath.mpf(angle))) for angle in (lat, lon))
    normal = 6378137 / mpmath.sqrt(1 - e2 * sp**2)
    outward = (normal + alt + up) * cp - north * sp
    z = (normal * (1 - e2) + alt + up) * sp + north * cp
    return mpmath.matrix([outward * cl - east * sl, outward * sl + east * cl, z])


def test_geodesy_is_within_10_nanometres_of_60_digit_arithmetic():
    latitudes = (-90, -89.9, -45, 0, 1e-7, 37.5665, 70, 90)
    offsets = ((0, 0), (1, -1), (-1e3, 2e3), (1e5, 3e4), (-1e6, 1e6))
    worst = 0
    with mpmath.workdps(60):
        for lat, lon, alt, (east, north), up in product(
            latitudes, (-180, -0.3, 126.978, 180), (0, 8848), offsets, (-1000, 0.6, 1e4)
        ):
            point = enu_to_geodetic(east, north, up, Datum(lat, lon, alt))
            assert -180 < point.lon <= 180
            worst = max(
                worst, mpmath.norm(exact_ecef(*point) - exact_ecef(lat, lon, alt, east, north, up))
            )
    assert worst < 1e-8


@given(st.floats(-88, 88), st.floats(-179, 179), st.floats(-5e4, 5e4), st.floats(-5e4, 5e4))
def test_geodesy_agrees_with_proj(lat, lon, east, north):
    pipeline = (
        f"+proj=pipeline +step +inv +proj=topocentric +ellps=WGS84 +lat_0={lat!r} +lon_0={lon!r} "
        "+h_0=38 +step +inv +proj=cart +ellps=WGS84"
    )
    their_lon, their_lat, their_alt = pyproj.Transformer.from_pipeline(pipeline).transform(
        east, north, 1.0
    )
    ours = enu_to_geodetic(east, north, 1.0, Datum(lat, lon, 38))
    assert pyproj.Geod(ellps="WGS84").inv(ours.lon, ours.lat, their_lon, their_lat)[2] < 1e-7
    assert ours.alt == approx(their_alt, abs=1e-7)


@pytest.mark.parametrize(
    ("datum", "point", "sentence"),
    [
        (
            SEOUL,
            (0, 0, 0),
            b"$GPGGA,123456.79,3733.9900,N,12658.6800,E,1,12,0.9,38.0,M,0.0,M,,*66\r\n",
        ),
        (
            SEOUL,
            (1000, -2000, 0.6),
            b"$GPGGA,123456.79,3732.9088,N,12659.3590,E,1,12,0.9,39.0,M,0.0,M,,*6F\r\n",
        ),
        (
            Datum(),
            (-15, -1.5, 0.6),
            b"$GPGGA,123456.79,0000.0008,S,00000.0081,W,1,12,0.9,0.6,M,0.0,M,,*57\r\n",
        ),
        (SEOUL, (nan, 0, 0), NO_FIX),
        (SEOUL, (0, inf, 0), NO_FIX),
        (SEOUL, (0, 0, 1.1e8), NO_FIX),
        (Datum(90.1, 0, 0), (0, 0, 0), NO_FIX),
        (Datum(0, nan, 0), (0, 0, 0), NO_FIX),
        (Datum(0, 0, inf), (0, 0, 0), NO_FIX),
        (Datum(), (-1595.7, 23172.3, -6380182.2), NO_FIX),
        (SEOUL, (0, 0, -6.35e6), NO_FIX),
        (Datum(90, 0, 0), (0, 0, -6.34e6), NO_FIX),
    ],
)
def test_sentences_of_the_protocol(datum, point, sentence):
    assert encode_gga(enu_to_geodetic(*point, datum), NOON) == sentence


@pytest.mark.parametrize(
    ("position", "utc", "field", "text"),
    [
        ((0, 0, 0), 86399.999, 1, b"000000.00"),
        ((0, 0, 0), 3599.996, 1, b"010000.00"),
        ((0, 0, 0), -1, 1, b"235959.00"),
        ((0, 0, 0), nan, 1, b""),
        ((9.9999999, 0, 0), 0, 2, b"1000.0000"),
        ((0, -179.9999999, 0), 0, 4, b"18000.0000"),
        ((0, 0, 2e7), 0, 9, b""),
        ((0, 0, 2e7), 0, 6, b"1"),
        ((90.5, 0, 0), 0, 6, b"0"),
        ((0, 181, 0), 0, 6, b"0"),
    ],
)
def test_rounding_carries_and_fields_keep_their_bounds(position, utc, field, text):
    assert encode_gga(Geodetic(*position), utc).split(b",")[field] == text


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(-1e4, 1e4), st.floats(0, 2e9))
def test_pynmea2_reads_back_what_was_sent(lat, lon, alt, utc):
    sentence = pynmea2.parse(encode_gga(Geodetic(lat, lon, alt), utc).decode(), check=True)
    assert (sentence.latitude, sentence.longitude) == approx((lat, lon), abs=0.5001e-4 / 60)
    assert sentence.altitude == approx(alt, abs=0.05001)
    assert (sentence.gps_qual, len(sentence.lat), len(sentence.lon)) == (1, 9, 10)
