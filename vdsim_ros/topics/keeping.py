"""Keeps a run's results and its bag, in the same way for a headless run and a live one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vdsim_ros.core.errors import RunError
from vdsim_ros.sim.results import ResultFiles
from vdsim_ros.sim.simulation import Simulation

if TYPE_CHECKING:
    from vdsim_ros.topics.scene_topics import SceneTopics


@contextmanager
def keeping(
    sim: Simulation, results: Path | None, bag: Path | None, topics: "SceneTopics | None" = None
) -> Iterator[dict[str, Any]]:
    """Gives the summary, filled at the end. If one of the two fails, the other is still closed."""
    summary: dict[str, Any] = {}
    files = ResultFiles(sim, results) if results else None
    try:
        with ExitStack() as stack:
            if bag:
                # Imported here because its libraries would slow every start.
                from vdsim_ros.topics.recorder import Recorder

                stack.enter_context(Recorder(sim, bag, topics))
            yield summary
    except Exception as error:
        # The first error is the one to tell.
        with suppress(RunError):
            if files:
                files.finish(failure=str(error) or repr(error))
        raise
    if files:
        summary.update(files.finish())
