"""Autoware's `map_projector_info.yaml`."""

from typing import Annotated

from vdsim_ros.core.math.projection import Projection, mgrs_corner
from vdsim_ros.formats.schema import (
    AtKeyError,
    Number,
    OneOf,
    Schema,
    Text,
    bounded,
    key,
    read_schema,
)
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.formats.yaml_file import dump_yaml

PROJECTION_FILE = "map_projector_info.yaml"
_KINDS = OneOf("MGRS", "LocalCartesianUTM", "LocalCartesian", "TransverseMercator", "Local")


class MapOrigin(Schema):
    """The point on the earth at which a map's x and y are 0."""

    latitude: Annotated[float, bounded(ge=-90, le=90)] = key(
        ..., "deg", "Its latitude, positive to the north."
    )
    longitude: Annotated[float, bounded(ge=-360, le=360)] = key(
        ..., "deg", "Its longitude, positive to the east."
    )
    altitude: Number = key(0.0, "m", "Has no effect, here or in Autoware.")


class ProjectionFile(Schema):
    """Autoware's `map_projector_info.yaml`: how a map lies on the earth, for GNSS and NMEA."""

    projector_type: Annotated[str, _KINDS] = key(
        ..., "", "The projection. With `Local`, GNSS follows the scene's origin."
    )
    vertical_datum: Annotated[str, OneOf("WGS84", "EGM2008")] = key(
        "WGS84", "", "No geoid is applied, so `EGM2008` warns: a fix's altitude is the map's z."
    )
    mgrs_grid: Text | None = key(None, "", "The 100 km square of `MGRS`, such as `54SUE`.")
    map_origin: MapOrigin | None = key(None, "", "The origin, for all but `MGRS` and `Local`.")
    scale_factor: Annotated[float, bounded(ge=0.5, le=2)] = key(
        0.9996, "1", "The scale on the central meridian of `TransverseMercator`."
    )

    def check_keys(self) -> None:
        kind, origin = self.projector_type, self.map_origin
        key = "mgrs_grid" if kind == "MGRS" else "map_origin"
        if kind != "Local" and getattr(self, key) is None:
            raise AtKeyError(key, f"missing; {kind} needs it")
        if kind == "LocalCartesianUTM" and origin and not -80 <= origin.latitude < 84:
            raise AtKeyError("map_origin.latitude", "UTM reaches from -80 to 84 degrees")
        if kind == "MGRS":
            try:
                mgrs_corner(str(self.mgrs_grid).upper())
            except ValueError as error:
                raise AtKeyError(key, str(error)) from None


def read_projection(document: SourceValue, report: Report) -> Projection | None:
    """A map's projection, or None if it has no place on the earth. Raises SceneError."""
    keys = read_schema(ProjectionFile, document, report)
    if keys.projector_type == "Local":
        problem = "a Local map has no place on the earth, so GNSS follows the scene's origin"
        report.warn(document.value["projector_type"], problem)
        return None
    if keys.vertical_datum != "WGS84":
        problem = "no geoid is applied: a fix's altitude is the map's z, not above the ellipsoid"
        report.warn(document.value["vertical_datum"], problem)
    if keys.projector_type == "MGRS" or keys.map_origin is None:
        return Projection("MGRS", str(keys.mgrs_grid).upper())
    if keys.map_origin.altitude:
        report.no_effect(document.at("map_origin.altitude"), "here or in Autoware")
    place = (keys.map_origin.latitude, keys.map_origin.longitude)
    return Projection(keys.projector_type, "", *place, keys.scale_factor)


def projection_keys(projection: Projection) -> dict[str, object]:
    """The keys of a file that reads as this projection."""
    if projection.mgrs_grid:
        return {"projector_type": projection.kind, "mgrs_grid": projection.mgrs_grid}
    return {
        "projector_type": projection.kind,
        "map_origin": {"latitude": projection.lat, "longitude": projection.lon},
        "scale_factor": projection.scale_factor,
    }


def projection_file(projection: Projection) -> str:
    """The text of that file, with the keys that some versions of Autoware cannot do without."""
    keys = projection_keys(projection) | {"vertical_datum": "WGS84"}
    if isinstance(origin := keys.get("map_origin"), dict):
        keys["map_origin"] = origin | {"altitude": 0.0}
    return dump_yaml(keys)
