"""The files behind `map_path`, `vehicle_model` and `sensor_model`, found as Autoware finds them."""

import os
from pathlib import Path
from typing import Any

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.autoware.calibration import CALIBRATION_FILES
from vdsim_ros.formats.autoware.projection import PROJECTION_FILE
from vdsim_ros.ros.options import Options
from vdsim_ros.ros.packages import package_share
from vdsim_ros.scene.files.finder import is_file

VEHICLE_FILE = "vehicle_info.param.yaml"


def autoware_files(options: Options) -> tuple[dict[str, Any], list[str]]:
    """Arguments of `load_scene`, and warnings. Raises SceneError."""
    files: dict[str, Any] = {}
    warnings = []
    if options.map_path:
        if not os.path.isdir(folder := whole_path(options.map_path)):  # noqa: PTH112
            raise SceneError(f"there is no folder {folder}", key="map_path")
        if is_file(folder / PROJECTION_FILE):
            files["projection"] = folder / PROJECTION_FILE
        else:
            warnings.append(f"{folder} has no {PROJECTION_FILE}, so GNSS follows the scene's own")
    if options.vehicle_model:
        [files["vehicle_info"]] = model_files("vehicle_model", options.vehicle_model, VEHICLE_FILE)
    if options.sensor_model:
        files["calibration"] = model_files("sensor_model", options.sensor_model, *CALIBRATION_FILES)
    return files, warnings


def whole_path(text: str) -> Path:
    """With `~` expanded, which a shell leaves alone after `:=`."""
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111


def model_files(key: str, model: str, *names: str) -> list[Path]:
    """In the package `<model>_description`, or else in the folder `model`. Raises SceneError."""
    home = package_share(f"{model}_description") if "/" not in model else None
    home = home or whole_path(model)
    for folder in (home / "config", home):
        if all(is_file(folder / name) for name in names):
            return [folder / name for name in names]
    if os.path.isdir(home):  # noqa: PTH112
        raise SceneError(f"expected {' and '.join(names)} in {home} or in its config", key=key)
    cure = "source your Autoware workspace"
    raise SceneError(f"no package {model}_description, and no folder {home}; {cure}", key=key)
