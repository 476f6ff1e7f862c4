"""Keeps a run's results and its bag, in the same way for a headless run and a live one."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vdsim_ros.core.errors import RunError
from vdsim_ros.results.earlier_run import BAG, make_room
from vdsim_ros.results.files import ResultFiles
from vdsim_ros.results.folders import HeldFolder
from vdsim_ros.sim.simulation import Simulation

if TYPE_CHECKING:
    from vdsim_ros.topics.scene_topics import SceneTopics


@contextmanager
def record_run(
    sim: Simulation,
    results: Path | None,
    bag: Path | None,
    topics: "SceneTopics | None" = None,
    *,
    replace: bool = False,
) -> Iterator[dict[str, Any]]:
    """Gives the summary, filled at the end. If one of the two fails, the other is still closed.

    Raises SceneError if a folder is not free.
    """
    summary: dict[str, Any] = {}
    with ExitStack() as stack:
        if results:
            folder = stack.enter_context(closing(HeldFolder(results, reuse=replace)))
            make_room(folder, sim.scene, bag)
            stack.enter_context(_finishing(ResultFiles(sim, folder), summary))
            if bag == results / BAG:
                folder.announce(BAG)
        if bag:
            # Imported here because its libraries would slow every start.
            from vdsim_ros.results.recorder import Recorder

            stack.enter_context(Recorder(sim, bag, topics))
        yield summary


@contextmanager
def _finishing(files: ResultFiles, summary: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # The first error is the one to tell.
        with suppress(RunError):
            files.finish(failure=str(error) or repr(error))
        raise
    summary.update(files.finish())
