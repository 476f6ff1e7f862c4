"""VDSim's `time_scale` file, which lies beside a scene and sets the pace."""

import re
import stat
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
            status = self.path.stat()
            if not stat.S_ISREG(status.st_mode):
                return None
            with self.path.open("rb") as file:
                version = (status.st_mtime_ns, file.read(256))
        except OSError:
            return None
        changed, self._seen = version != self._seen, version
        text = version[1].removeprefix(b"\xef\xbb\xbf").strip()
        if not (changed and text):
            return None
        number = _LEADING_NUMBER.match(text)
        return min(max(float(number[0]) if number else 0.0, _SLOWEST), _FASTEST)
