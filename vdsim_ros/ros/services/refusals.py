"""How simulation_interfaces' services refuse a request."""

from collections.abc import Iterator
from contextlib import contextmanager

from simulation_interfaces.msg import Result
from simulation_interfaces.srv import SpawnEntity

from vdsim_ros.core.errors import PlacementError, SceneError

NOT_FOUND, FAILED = Result.RESULT_NOT_FOUND, Result.RESULT_OPERATION_FAILED
UNSUPPORTED = Result.RESULT_FEATURE_UNSUPPORTED


class RefusedError(Exception):
    """Becomes the result of the service that raises it."""

    def __init__(self, code: int, reason: object) -> None:
        super().__init__(reason)
        # A message cannot carry what is no UTF-8, such as some names of files.
        text = str(reason).encode(errors="replace").decode().replace("\0", "?")
        self.result = Result(result=code, error_message=text)


@contextmanager
def refusing(code: int = FAILED) -> Iterator[None]:
    """For SpawnEntity: a SceneError gets this code, unless it is about the pose."""
    try:
        yield
    except SceneError as error:
        is_pose = isinstance(error, PlacementError)
        raise RefusedError(SpawnEntity.Response.INVALID_POSE if is_pose else code, error) from None
