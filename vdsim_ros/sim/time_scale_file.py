"""VDSim's `time_scale` file, which lies beside a scene and sets the pace."""

import os
import re
from pathlib import Path

_SLOWEST, _FASTEST = 0.05, 10.0
_LEADING_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


class TimeScaleFile:
    """Reports the file's value each time that the file changes."""

    def __init__(self, scene_file: Path) -> None:
        self.path = scene_file.with_name("time_scale")
        self._seen: tuple[int, bytes] | None = None

    def poll(self) -> float | None:
        try:
            # Not blocking, in case it is a pipe.
            descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                version = (os.fstat(descriptor).st_mtime_ns, os.read(descriptor, 256))
            finally:
                os.close(descriptor)
        except OSError:
            return None
        changed, self._seen = version != self._seen, version
        text = version[1].removeprefix(b"\xef\xbb\xbf").strip()
        if not (changed and text):
            return None
        number = _LEADING_NUMBER.match(text)
        return min(max(float(number[0]) if number else 0.0, _SLOWEST), _FASTEST)
