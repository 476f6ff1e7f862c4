"""Takes a campaign's runs through a pool and into their folder, with only a few in hand."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from math import ceil

from vdsim_ros.batch.definition.campaign import Campaign
from vdsim_ros.batch.definition.resolving import Resolved, Resolver
from vdsim_ros.batch.execution.jobs import MOST_CARS, Job, Outcome, grouped
from vdsim_ros.batch.execution.pools import Pool
from vdsim_ros.batch.folder import Folder
from vdsim_ros.batch.resuming import origin_of
from vdsim_ros.core.errors import SceneError

_POLL_S = 0.1


class Runner:
    """`on_done` is called after each run, with whether that was ok."""

    def __init__(
        self,
        campaign: Campaign,
        resolver: Resolver,
        folder: Folder,
        is_stopped: Callable[[], bool],
        on_done: Callable[[bool], None],
    ) -> None:
        self._campaign, self._resolver, self._folder = campaign, resolver, folder
        self._is_stopped, self._on_done = is_stopped, on_done
        self._in_hand: dict[int, Resolved] = {}

    def run(self, pool: Pool, finished: set[int]) -> None:
        """Raises RunError if the folder or the cluster fails."""
        share = ceil((len(self._campaign) - len(finished)) / pool.width)
        pending: set[Future[list[Outcome]]] = set()
        for group in grouped(self._jobs(finished), min(share, MOST_CARS)):
            # One more than can run, so that no worker waits for this process.
            pending = self._collect(pending, pool.width)
            if not self._is_stopped():
                pending.add(pool.submit(group, self._campaign.timeout_s))
        self._collect(pending, 0)

    def _jobs(self, finished: set[int]) -> Iterator[Job]:
        for run in (run for run in self._campaign.runs() if run.index not in finished):
            if self._is_stopped():
                return
            try:
                self._in_hand[run.index] = resolved = self._resolver.resolve(run)
            except SceneError as error:
                reason = ": ".join(filter(None, (error.key, error.problem)))
                self._folder.add(run, Outcome(run.index, "error", reason), None, {})
                self._on_done(False)
            else:
                bag = self._folder.start_bag(run) if self._campaign.bag else None
                yield Job(run.index, resolved.scene, resolved.metrics, bag)

    def _collect(
        self, pending: set[Future[list[Outcome]]], most_left: int
    ) -> set[Future[list[Outcome]]]:
        while len(pending) > most_left and not self._is_stopped():
            done, pending = wait(pending, _POLL_S, FIRST_COMPLETED)
            for outcome in (outcome for future in done for outcome in future.result()):
                resolved = self._in_hand.pop(outcome.index)
                self._folder.add(resolved.run, outcome, resolved, origin_of(resolved))
                self._on_done(outcome.status == "ok")
        return pending
