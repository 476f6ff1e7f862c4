"""Tells the YAML files of Nav2 and Autoware, which may hold keys that only those programs read."""

from vdsim_ros.scene.entry import Entry

NAV2_MAP, PROJECTOR = "occupancy map", "map projection"
VEHICLE_INFO, CALIBRATION = "vehicle info", "sensor calibration"


def foreign_kind(document: Entry) -> str:
    """Which of them a file's map is, or nothing."""
    if document.get("image") and document.get("resolution"):
        return NAV2_MAP
    if document.get("projector_type"):
        return PROJECTOR
    inner = [entry for top in _maps_in(document) for entry in _maps_in(top)]
    if any(entry.get("wheel_base") for entry in [document, *inner]):
        return VEHICLE_INFO
    is_pose = (all(map(entry.get, ("x", "y", "z", "roll", "pitch", "yaw"))) for entry in inner)
    return CALIBRATION if any(is_pose) else ""


def _maps_in(entry: Entry) -> list[Entry]:
    return [child for child in entry.items().values() if child.is_map]
