"""A campaign's folder. A run counts as finished once `index.jsonl` vouches for its files."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from os.path import lexists
from pathlib import Path
from typing import Any

from vdsim_ros.batch.definition.campaign import Campaign
from vdsim_ros.batch.definition.expansion import Run
from vdsim_ros.batch.definition.resolving import Resolved
from vdsim_ros.batch.execution.jobs import Outcome
from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.formats.files import unfinished_name, write_whole, writing_to
from vdsim_ros.formats.user_text import file_stem
from vdsim_ros.results.bag_files import bag_files, other_files, remove_bag
from vdsim_ros.results.earlier_run import INDEX, JUNIT, REPORT, SUMMARY_CSV, looks_like_a_result
from vdsim_ros.results.folders import LockedFolder, begins_with, foreign_file, require_no_input

INDEX_FORMAT = 1
_OPENING, _SUMMARY_OPENING = b'{"format":', b"run_id,ok,"
# Finds the id even in a line that a crash has torn.
_RUN_ID = re.compile(rb'\{"format":\d+,"run_id":("[^"]*")')
_COPY = "campaign.yaml"
# Tells that copy from a file that the user has edited or put there.
_COPY_CHECKSUM = "resolved/.campaign-checksum"
_COPIED_INPUT = re.compile(r".*_[0-9a-f]{12}(\.[^.]*)?")
_CURE = "pass --resume to go on with it, or --replace, or name a new folder with --out"
# A run with one of these statuses would give the same result again.
_FINISHED = ("ok", "diverged")
_BLOCK_BYTES = 2**20

RunRecord = dict[str, Any]  # a line of the index


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum


class CampaignFolder:
    """Locks the folder. Raises SceneError if it has files and is neither resumed nor replaced."""

    def __init__(self, path: Path, *, resume: bool, replace: bool) -> None:
        self.path, self._is_replaced = path, replace
        is_ours = begins_with(path / INDEX, _OPENING)
        cure = _CURE if is_ours else "it holds no campaign, so name a new folder with --out"
        self._lock = LockedFolder(path, reuse=is_ours and (resume or replace), cure=cure)
        with writing_to(path):
            self._index = (path / INDEX).open("a+b")
        # The ids of the runs that may have files which no record names.
        self._unrecorded: set[str] = set()
        # By run id, where its last line begins.
        self._offsets = {record["run_id"]: offset for offset, record in self._lines()}
        named = {*self._unrecorded, *self._lock.left_behind}
        self._unrecorded = {run_id for run_id in named if run_id == file_stem(run_id)}
        # The indices of the runs whose results stay.
        self.kept: set[int] = set()
        self._has_begun = False

    def _lines(self) -> Iterator[tuple[int, RunRecord]]:
        """Each record of the index with its offset, but none that a crash has torn."""
        self._index.seek(offset := 0)
        for line in self._index:
            with suppress(ValueError, KeyError, TypeError):
                if opening := _RUN_ID.match(line):
                    self._unrecorded.add(json.loads(opening[1]))
                record = json.loads(line)
                if record["format"] > INDEX_FORMAT:
                    raise RunError(f"{self.path}: a later version of vdsim_ros has written it")
                if line.endswith(b"\n") and record["run_id"] == file_stem(record["run_id"]):
                    self._unrecorded.discard(record["run_id"])
                    yield offset, record
            offset += len(line)

    def _paths_of(self, run_id: str) -> tuple[Path, Path, Path]:
        """The paths of a run's CSV, its scene and its bag."""
        path = self.path
        return path / f"{run_id}.csv", path / f"resolved/{run_id}.yaml", path / "bags" / run_id

    def _files_of(self, run_id: str) -> list[Path]:
        """The files that a run of this id has written."""
        csv, scene, bag = self._paths_of(run_id)
        named = (self.record(run_id) or {}).get("files", {})
        sums: dict[Path, int] = {self.path / name: checksum for name, checksum in named.items()}

        def is_ours(file: Path) -> bool:
            if file not in sums and run_id not in self._unrecorded:
                return False
            # Resuming repeats a run whose files are damaged, be it beyond recognition.
            if file in sums and not self._is_replaced:
                return True
            if file == scene and run_id not in self._unrecorded:
                return _checksum(scene) == sums[scene]
            return file != csv or looks_like_a_result(csv)

        return [f for f in (csv, scene, *bag_files(bag)) if f.is_file() and is_ours(f)]

    def _remove(self, run_id: str) -> None:
        csv, scene, bag = self._paths_of(run_id)
        for file in (*self._files_of(run_id), unfinished_name(csv), unfinished_name(scene)):
            file.unlink(missing_ok=True)
        if not bag_files(bag):
            remove_bag(bag)

    @property
    def is_empty(self) -> bool:
        return not self._offsets

    def record(self, run_id: str) -> RunRecord | None:
        if (offset := self._offsets.get(run_id)) is None:
            return None
        self._index.seek(offset)
        record: RunRecord = json.loads(self._index.readline())
        return record

    def finished(self, run_id: str) -> RunRecord | None:
        """A run's record, if it has run to its end and its files are as they were written."""
        if not (record := self.record(run_id)) or record["status"] not in _FINISHED:
            return None
        with suppress(OSError):
            if all(_checksum(self.path / name) == crc for name, crc in record["files"].items()):
                return record
        return None

    def has_copy_of(self, campaign: Campaign) -> bool:
        """Whether the folder was last filled from the same text, or likewise from none."""
        copy = self.path / _COPY
        stored = copy.read_bytes() if copy.is_file() else None
        return stored == (campaign.file.read_bytes() if campaign.file else None)

    def begin(self, campaign: Campaign, inputs: Iterable[Path], *, report: bool) -> None:
        """Removes the summaries, and the files of the runs that are not `kept`.

        Raises SceneError, and then removes nothing, if that would take a file that no run has
        written, or one of the `inputs`.
        """
        due = [run.id for run in campaign.runs() if run.index not in self.kept]
        for run_id in due:
            self._require_room(run_id, bag=campaign.bag)
        recorded = set(self._offsets)
        staying = set() if self._is_replaced else recorded - {*due}
        outdated = (recorded | self._unrecorded) - staying
        others = list(self._summaries(report=report))
        copies = self._copied_inputs() if self._is_replaced else []
        folders = [path for path in copies if path.is_dir() and not path.is_symlink()]
        others += (path for path in copies if path not in folders)
        require_no_input([*others, *(f for i in outdated for f in self._files_of(i))], inputs)
        self._keep_copy(campaign)
        with writing_to(self.path):
            for file in others:
                file.unlink()
            for folder in sorted(folders, reverse=True):
                folder.rmdir()
            for run_id in outdated:
                self._remove(run_id)
                self._offsets.pop(run_id, None)
            if self._is_replaced:
                self._index.truncate(0)
            elif self._index.seek(0, 2):
                self._index.seek(-1, 2)
                self._index.write(b"" if self._index.read() == b"\n" else b"\n")
        self._lock.clear_journal()
        self._unrecorded, self._has_begun = set(), True

    def _copied_inputs(self) -> list[Path]:
        """The copies of the scenes' files, and the folders of meshes with all that they hold."""
        copies = [p for p in self.path.glob("resolved/files/*") if _COPIED_INPUT.fullmatch(p.name)]
        return copies + [path for p in copies if not p.is_symlink() for path in p.rglob("*")]

    def _require_room(self, run_id: str, *, bag: bool) -> None:
        csv, scene, folder = self._paths_of(run_id)
        taken = list(filter(lexists, (csv, scene)))
        taken += [*bag_files(folder), *other_files(folder)] if bag else []
        ours = self._files_of(run_id) if taken else ()
        for file in (file for file in taken if file not in ours):
            raise SceneError(foreign_file(file))

    def _summaries(self, *, report: bool) -> Iterator[Path]:
        """The earlier summaries, which must not stand beside new runs."""
        for file in filter(lexists, (self.path / name for name in (SUMMARY_CSV, JUNIT, REPORT))):
            is_table = file.name == SUMMARY_CSV
            if begins_with(file, _SUMMARY_OPENING) if is_table else looks_like_a_result(file):
                yield file
            elif report or file.name != REPORT:
                raise SceneError(foreign_file(file))

    def _keep_copy(self, campaign: Campaign) -> None:
        copy, noted = self.path / _COPY, self.path / _COPY_CHECKSUM
        if self.has_copy_of(campaign):
            if not noted.exists():
                is_copy = campaign.file and not campaign.file.samefile(copy)
                write_whole(noted, str(_checksum(copy)) if is_copy else "")
            return
        # The first release noted no checksum.
        is_users = copy.is_file() and noted.exists() and noted.read_text() != str(_checksum(copy))
        if campaign.file:
            if is_users:
                raise SceneError(foreign_file(copy))
            noted.unlink(missing_ok=True)
            write_whole(copy, campaign.file.read_bytes())
            write_whole(noted, str(_checksum(copy)))
        elif not is_users:
            copy.unlink()
            write_whole(noted, "")

    def start_bag(self, run: Run) -> Path:
        """Returns the folder into which a run is to be recorded. Raises RunError."""
        self._add_to_journal(run)
        return self._paths_of(run.id)[2].absolute()

    def _add_to_journal(self, run: Run) -> None:
        if run.id not in self._unrecorded:
            for file in filter(lexists, self._paths_of(run.id)[:2]):
                raise RunError(foreign_file(file))
            self._lock.add_to_journal(run.id)
            self._unrecorded.add(run.id)

    def add(self, run: Run, outcome: Outcome, resolved: Resolved | None, more: RunRecord) -> None:
        """Writes a run's files, and then its record with `more` keys. Raises RunError."""
        files = {f"{run.id}.csv": outcome.csv} if outcome.csv else {}
        files |= {f"resolved/{run.id}.yaml": resolved.text.encode()} if resolved else {}
        began = datetime.now(timezone.utc) - timedelta(seconds=outcome.wall_s)
        checksums = {name: zlib.crc32(data) for name, data in files.items()}
        record = {
            "format": INDEX_FORMAT,
            "run_id": run.id,
            "axes": run.axes,
            "seed": resolved and resolved.scene.seed,
            "param_hash": resolved and resolved.fingerprint,
            "started_at": began.isoformat(timespec="seconds"),
            **{key: value for key, value in vars(outcome).items() if key not in ("index", "csv")},
            "wall_s": round(outcome.wall_s, 3),
            "files": checksums,
            **more,
        }
        has_bag = run.id in self._unrecorded
        self._add_to_journal(run)
        with writing_to(self.path, "; --resume goes on from here"):
            for file in bag_files(self._paths_of(run.id)[2]) if has_bag else ():
                checksums[f"bags/{run.id}/{file.name}"] = _checksum(file)
            for name, source in resolved.files.items() if resolved else ():
                if not (copy := self.path / "resolved" / name).exists():
                    write_whole(copy, source.read_bytes())
            for name, content in files.items():
                write_whole(self.path / name, content)
            offset = self._index.seek(0, 2)
            self._index.write(json.dumps(record, separators=(",", ":")).encode() + b"\n")
            self._index.flush()
        self._offsets[run.id] = offset
        self._unrecorded.remove(run.id)

    def close(self) -> None:
        """Removes what unfinished runs have written. Call it once no worker writes."""
        with suppress(OSError):
            self._index.close()
        with suppress(OSError, RunError):
            if self._has_begun:
                for run_id in self._unrecorded:
                    self._remove(run_id)
                self._lock.clear_journal()
        self._lock.close()
