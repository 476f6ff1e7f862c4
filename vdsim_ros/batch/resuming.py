"""Which runs of a campaign's folder still stand for what the campaign would give now."""

import hashlib
import logging
import os
import platform
import sys
from collections import Counter
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from vdsim_ros.batch.definition.campaign import Campaign
from vdsim_ros.batch.definition.resolving import Resolved, Resolver
from vdsim_ros.batch.execution.jobs import plugins_of
from vdsim_ros.batch.execution.pools import Pool
from vdsim_ros.batch.execution.user_code import Digests
from vdsim_ros.batch.folder import Folder, Record
from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.resources import source_digest

log = logging.getLogger(__name__)

_LIBRARIES = ("numpy", "numba", "mujoco", "onnxruntime")
_CURE = "pass --replace, or name a new folder with --out"
_MOST_REASONS = 5


def origin_of(resolved: Resolved) -> Record:
    """For a run's record: what its result depends on, besides its scene and the files it read."""
    folders = [plugin.folders for plugin in plugins_of(resolved.scene, resolved.metrics)]
    search_path = _short_hash((folders, os.environ.get("PYTHONPATH"), sys.prefix))
    return {"simulator": _simulator(), "search_path": search_path}


@cache
def _simulator() -> str:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return _short_hash((source_digest(), versions))


def _short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def finished_runs(campaign: Campaign, resolver: Resolver, folder: Folder, pool: Pool) -> set[int]:
    """By index. Raises SceneError if the folder has another result under a run's id."""
    if not (folder.is_empty or any(folder.record(run.id) for run in campaign.runs())):
        raise SceneError(f"holds the runs of another campaign; {_CURE}", str(folder.path))
    finished, reasons = set(), Counter[str]()
    present: Digests = {}
    for run in campaign.runs():
        if not (record := folder.finished(run.id)):
            continue
        resolved = resolver.resolve(run)
        # An upgrade may resolve the very same campaign to other values.
        if record["param_hash"] != resolved.fingerprint and (
            record.get("simulator") == _simulator() or not folder.has_copy_of(campaign)
        ):
            raise SceneError(
                f"{run.id} was run with other parameters, files or metrics than the campaign "
                f"now has; {_CURE}",
                str(folder.path),
            )
        if unknown := record.get("inputs", {}).keys() - present.keys():
            present |= pool.digests(sorted(unknown))
        if reason := _why_outdated(record, resolved, present):
            reasons[reason] += 1
        else:
            finished.add(run.index)
    for reason, count in reasons.most_common(_MOST_REASONS):
        log.info("Repeating %d finished runs, since %s", count, reason)
    return finished


def _why_outdated(record: Record, resolved: Resolved, present: Digests) -> str:
    origin = origin_of(resolved)
    if record.get("simulator") != origin["simulator"]:
        return "another version of vdsim_ros or of its libraries ran them"
    if record["inputs"] and record["search_path"] != origin["search_path"]:
        return "your code's modules are looked for in other folders"
    changed = (path for path, digest in record["inputs"].items() if present[path] != digest)
    return next((f"{path} has changed" for path in changed), "")
