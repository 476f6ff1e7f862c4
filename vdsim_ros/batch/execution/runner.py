"""Takes a campaign's runs through a pool and into their folder, with only a few in memory."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from math import ceil

from vdsim_ros.batch.definition.resolving import Resolved, Resolver
from vdsim_ros.batch.execution.cluster import ClusterPool
from vdsim_ros.batch.execution.jobs import MOST_CARS, Job, Outcome, grouped
from vdsim_ros.batch.execution.sandbox import LocalPool
from vdsim_ros.batch.folder import CampaignFolder
from vdsim_ros.batch.resuming import provenance
from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.stopping import StopRequest

_POLL_S = 0.1


def run_remaining(
    resolver: Resolver,
    folder: CampaignFolder,
    pool: LocalPool | ClusterPool,
    stop: StopRequest,
    on_done: Callable[[Outcome], None],
) -> None:
    """Runs all but the folder's `kept` runs. Raises RunError if the folder or the cluster fails."""
    campaign, unfinished = resolver.campaign, dict[int, Resolved]()
    pending: set[Future[list[Outcome]]] = set()

    def jobs() -> Iterator[Job]:
        for run in (run for run in campaign.runs() if run.index not in folder.kept):
            if stop:
                return
            try:
                unfinished[run.index] = resolved = resolver.resolve(run)
            except SceneError as error:
                reason = ": ".join(filter(None, (error.key, error.problem)))
                folder.add(run, outcome := Outcome(run.index, "error", reason), None, {})
                on_done(outcome)
            else:
                bag = folder.start_bag(run) if campaign.bag else None
                yield Job(run.index, resolved.scene, resolved.metrics, campaign.timeout_s, bag)

    def collect(most_pending: int) -> None:
        while len(pending) > most_pending and not stop:
            for future in wait(pending, _POLL_S, FIRST_COMPLETED).done:
                pending.remove(future)
                for outcome in future.result():
                    resolved = unfinished.pop(outcome.index)
                    more = provenance(resolved, outcome.inputs)
                    folder.add(resolved.run, outcome, resolved, more)
                    on_done(outcome)

    runs_per_worker = ceil((len(campaign) - len(folder.kept)) / pool.width)
    for group in grouped(jobs(), min(runs_per_worker, MOST_CARS)):
        # One group more than can run is submitted, so that no worker waits for this process.
        collect(pool.width)
        if not stop:
            pending.add(pool.submit(group))
    collect(0)
