"""Tells the YAML files of Nav2 and Autoware, which may hold keys that only those programs read."""

from vdsim_ros.formats.source_value import SourceValue

NAV2_MAP, PROJECTOR = "occupancy map", "map projection"
VEHICLE_INFO, CALIBRATION = "vehicle info", "sensor calibration"


def foreign_kind(document: SourceValue) -> str:
    """The kind of Nav2 or Autoware file that a map is, or "" for any other."""
    if document.get("image") and document.get("resolution"):
        return NAV2_MAP
    if document.get("projector_type"):
        return PROJECTOR
    for keys in (document, *(node.get("ros__parameters") for node in _maps_in(document))):
        if keys and keys.get("wheel_base") and keys.get("wheel_tread"):
            return VEHICLE_INFO
    inner = (entry for parent in _maps_in(document) for entry in _maps_in(parent))
    is_pose = (all(map(entry.get, ("x", "y", "z", "roll", "pitch", "yaw"))) for entry in inner)
    return CALIBRATION if any(is_pose) else ""


def _maps_in(entry: SourceValue) -> list[SourceValue]:
    return [child for child in entry.items().values() if child.is_map]
