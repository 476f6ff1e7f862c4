"""A campaign's folder. A run counts as finished once `index.jsonl` vouches for its files."""

import json
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from vdsim_ros.batch.expansion import Run
from vdsim_ros.batch.jobs import Outcome
from vdsim_ros.batch.resolving import Resolved
from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.core.folders import claim_folder, write_whole, writing_to
from vdsim_ros.core.user_text import file_stem

INDEX_FORMAT = 1
INDEX = "index.jsonl"
_AT_THE_END = ("summary.csv", "junit.xml", "report.html")
_OPENING = b'{"format":'
_COPY = "campaign.yaml"
_CURE = "pass --resume to go on with it, or --replace, or name a new folder with --out"
# Running these again would give the same.
_FINISHED = ("ok", "diverged")

Record = dict[str, Any]  # a line of the index


def _is_our_index(file: Path) -> bool:
    """Even if a crash has left only a part of its first line."""
    with suppress(OSError), file.open("rb") as lines:
        return _OPENING.startswith(lines.read(len(_OPENING)))
    return False


class Folder:
    """Raises SceneError if it holds anything and is neither to be resumed nor replaced."""

    def __init__(self, path: Path, *, resume: bool, replace: bool) -> None:
        self.path = path
        is_ours = _is_our_index(path / INDEX)
        cure = _CURE if is_ours else "it holds no campaign, so name a new folder with --out"
        claim_folder(path, replace=is_ours and (resume or replace), cure=cure)
        with writing_to(path):
            self._index = (path / INDEX).open("a+b")
        self._lock()
        # By run id, where its last line begins.
        self._offsets = {record["run_id"]: offset for offset, record in self._lines()}
        if replace:
            self._clear()

    def _lock(self) -> None:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._index, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SceneError("another campaign is writing here", str(self.path)) from None
            except OSError:
                # Some network file systems have no locks.
                return

    def _lines(self) -> Iterator[tuple[int, Record]]:
        """Without one that a crash has torn."""
        self._index.seek(offset := 0)
        for line in self._index:
            with suppress(ValueError, KeyError, TypeError):
                record = json.loads(line)
                if record["format"] > INDEX_FORMAT:
                    raise RunError(f"{self.path}: a later version of vdsim_ros has written it")
                if line.endswith(b"\n") and record["run_id"] == file_stem(record["run_id"]):
                    yield offset, record
            offset += len(line)

    def _clear(self) -> None:
        """Takes away what a campaign has written, and nothing else."""
        with writing_to(self.path):
            for run_id in self._offsets:
                self._remove(run_id)
            self._index.truncate(0)
        self._offsets = {}

    def _remove(self, run_id: str) -> None:
        for name in (f"{run_id}.csv", f"resolved/{run_id}.yaml"):
            (self.path / name).unlink(missing_ok=True)
        shutil.rmtree(self.path / "bags" / run_id, ignore_errors=True)

    @property
    def is_empty(self) -> bool:
        return not self._offsets

    def record(self, run_id: str) -> Record | None:
        if (offset := self._offsets.get(run_id)) is None:
            return None
        self._index.seek(offset)
        record: Record = json.loads(self._index.readline())
        return record

    def finished(self, run_id: str) -> Record | None:
        """Its record, if it has run to its end and its files are as they were written."""
        if not (record := self.record(run_id)) or record["status"] not in _FINISHED:
            return None
        with suppress(OSError):
            sums = {name: zlib.crc32((self.path / name).read_bytes()) for name in record["files"]}
            return record if sums == record["files"] else None
        return None

    def begin(self, campaign_text: bytes | None) -> None:
        """An old summary must not stand beside new runs."""
        with writing_to(self.path):
            for name in _AT_THE_END:
                (self.path / name).unlink(missing_ok=True)
            if self._index.seek(0, 2):
                self._index.seek(-1, 2)
                self._index.write(b"" if self._index.read() == b"\n" else b"\n")
            if campaign_text:
                write_whole(self.path / _COPY, campaign_text)
            else:
                (self.path / _COPY).unlink(missing_ok=True)

    def add(self, run: Run, outcome: Outcome, resolved: Resolved | None) -> None:
        """Raises RunError."""
        files = {f"bags/{run.id}/{name}": content for name, content in outcome.bag.items()}
        files |= {f"{run.id}.csv": outcome.csv} if outcome.csv else {}
        files |= {f"resolved/{run.id}.yaml": resolved.text.encode()} if resolved else {}
        began = datetime.now(timezone.utc) - timedelta(seconds=outcome.wall_s)
        record = {"format": INDEX_FORMAT, "run_id": run.id, "axes": run.axes}
        record |= {
            "seed": resolved and resolved.scene.seed,
            "param_hash": resolved and resolved.fingerprint,
        }
        record |= {
            "started_at": began.isoformat(timespec="seconds"),
            "wall_s": round(outcome.wall_s, 3),
        }
        record |= {
            key: getattr(outcome, key)
            for key in ("status", "error", "metrics", "notes", "verdicts")
        }
        record |= {
            "files": {name: zlib.crc32(data) for name, data in files.items()},
            "trail": outcome.trail,
        }
        with writing_to(self.path, "; --resume goes on from here"):
            self._remove(run.id)
            for name, source in resolved.files.items() if resolved else ():
                if not (copy := self.path / "resolved" / name).exists():
                    write_whole(copy, source.read_bytes())
            for name, content in files.items():
                write_whole(self.path / name, content)
            offset = self._index.seek(0, 2)
            self._index.write(json.dumps(record, separators=(",", ":")).encode() + b"\n")
            self._index.flush()
        self._offsets[run.id] = offset

    def close(self) -> None:
        with suppress(OSError):
            self._index.close()
