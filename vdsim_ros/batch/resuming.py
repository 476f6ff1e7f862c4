"""Which runs of a campaign's folder still stand for what the campaign would give now."""

import logging
import os
import platform
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distributions, version

from vdsim_ros.batch.definition.resolving import Resolved, Resolver
from vdsim_ros.batch.execution.jobs import user_code_of
from vdsim_ros.batch.execution.user_code import Digests, short_hash
from vdsim_ros.batch.folder import CampaignFolder, RunRecord
from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.resources import source_digest

log = logging.getLogger(__name__)

_LIBRARIES = ("numpy", "numba", "mujoco", "onnxruntime")
_CURE = "pass --replace, or name a new folder with --out"
_MOST_REASONS = 5


def provenance(resolved: Resolved, inputs: Digests) -> RunRecord:
    """What a run's result depends on, besides its scene and its `inputs`."""
    folders = [plugin.folders for plugin in user_code_of(resolved.scene, resolved.metrics)]
    search_path = short_hash((folders, os.environ.get("PYTHONPATH"), sys.prefix))
    # A run that has used a plug-in has that one's files among its inputs.
    plug_ins = _entry_points() if inputs else []
    return {"simulator": _simulator(), "search_path": search_path, "plug_ins": plug_ins}


@cache
def _entry_points() -> list[str]:
    points = (point for package in distributions() for point in package.entry_points)
    return [f"{p.group}.{p.name} = {p.value}" for p in points if p.group.startswith("vdsim_ros.")]


@cache
def _simulator() -> str:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return short_hash((source_digest(), versions))


def finished_runs(
    resolver: Resolver, folder: CampaignFolder, digests_of: Callable[[list[str]], Digests]
) -> set[int]:
    """The indices of the runs to keep. Raises SceneError for another result under a run's id."""
    campaign = resolver.campaign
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
            problem = "was run with other parameters, files or metrics than the campaign now has"
            raise SceneError(f"{run.id} {problem}; {_CURE}", str(folder.path))
        if unknown := record.get("inputs", {}).keys() - present.keys():
            present |= digests_of(sorted(unknown))
        if reason := _why_outdated(record, resolved, present):
            reasons[reason] += 1
        else:
            finished.add(run.index)
    for reason, count in reasons.most_common(_MOST_REASONS):
        log.info("Repeating %d finished runs, since %s", count, reason)
    return finished


def _why_outdated(record: RunRecord, resolved: Resolved, present: Digests) -> str:
    current = provenance(resolved, record.get("inputs", {}))
    if record.get("simulator") != current["simulator"]:
        return "another version of vdsim_ros or of its libraries ran them"
    if record["inputs"] and record["search_path"] != current["search_path"]:
        return "your code's modules are looked for in other folders"
    if not set(record["plug_ins"]) <= set(current["plug_ins"]):
        return "a plug-in's entry point has changed"
    changed = (path for path, digest in record["inputs"].items() if present[path] != digest)
    return next((f"{path} has changed" for path in changed), "")
