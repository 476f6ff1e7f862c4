"""The results of simulation_interfaces' services."""

from simulation_interfaces.msg import Result

NOT_FOUND, FAILED = Result.RESULT_NOT_FOUND, Result.RESULT_OPERATION_FAILED
UNSUPPORTED = Result.RESULT_FEATURE_UNSUPPORTED


class RefusedError(Exception):
    """Becomes the result of the service that raises it."""

    def __init__(self, code: int, reason: object) -> None:
        super().__init__(reason)
        # A message cannot carry what is no UTF-8, such as some names of files.
        text = str(reason).encode(errors="replace").decode().replace("\0", "?")
        self.result = Result(result=code, error_message=text)
