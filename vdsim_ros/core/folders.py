"""Output folders."""

from pathlib import Path

from vdsim_ros.core.errors import SceneError


def claim_folder(folder: Path, *, replace: bool = False, cure: str = "name a new folder") -> None:
    """Makes the folder. Raises SceneError if it holds anything, unless that may be replaced."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        occupied = any(folder.iterdir())
    except OSError as error:
        raise SceneError(f"cannot be used as a folder: {error.strerror}", str(folder)) from None
    if occupied and not replace:
        raise SceneError(f"is not empty; {cure}", str(folder))
