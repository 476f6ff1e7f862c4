"""Campaign files, and what they leave behind."""

import csv
from pathlib import Path

import yaml
from builders import cli

from vdsim_ros.batch.definition.campaign import load_campaign
from vdsim_ros.batch.definition.resolving import Resolver
from vdsim_ros.batch.execution.jobs import Job
from vdsim_ros.batch.execution.stepping import outcomes, trace_of


def campaign_file(keys, name="campaign.yaml"):
    """In the order given, since that of the axes counts."""
    Path(name).write_text(yaml.safe_dump(keys, sort_keys=False, allow_unicode=True), "utf-8")
    return name


def sweep(base, grid, **top):
    return {"runs": [{"sweep": {"base": base, "grid": grid}}], **top}


def single(base, overrides=None, **top):
    return {"runs": [{"scenario": base, "set": overrides or {}}], **top}


def resolved(keys):
    campaign = load_campaign(campaign_file(keys))
    resolver = Resolver(campaign)
    resolver.check()
    return [resolver.resolve(run) for run in campaign.runs()]


def jobs_of(keys):
    return [Job(k, run.scene, run.metrics) for k, run in enumerate(resolved(keys))]


def traced(base, overrides=None):
    return trace_of(resolved(single(base, overrides))[0].scene)


def outcome_of(base, overrides=None, **top):
    (outcome,) = outcomes(jobs_of(single(base, overrides, **top)), lambda _: None)
    assert outcome.status == "ok", outcome.error
    return outcome


def batch(keys, *words, out="out", status=0, report=False):
    words = [*words, "--out", out, *["--no-report"] * (not report)]
    return cli("batch", "run", campaign_file(keys), *words, status=status)


def summary(folder="out"):
    with Path(folder, "summary.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def results(folder):
    """All that must not depend on how it was run."""
    files = [*Path(folder).glob("*.csv"), *Path(folder).glob("resolved/*.yaml")]
    return {file.name: file.read_bytes() for file in files}
