"""What a worker is given and gives back, and which runs may be stepped together."""

import io
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vdsim_ros.batch.definition.campaign import Metrics
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.scene.files.plugins import Plugin
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.world.ground import Ground

# One block of the kernels.
MOST_CARS = 32
_MOST_ROWS = 300_000
_MOST_OPEN_GROUPS = 8
_LONGEST_SENT_LIST = 1000


@dataclass(frozen=True)
class Job:
    """It holds all that it needs, so a worker reads no file."""

    index: int
    scene: Scene
    metrics: Metrics
    # The folder to record into, and whether the worker removes it if its parent dies.
    bag: Path | None = None
    bag_is_temporary: bool = False

    @property
    def steps(self) -> int:
        return self.scene.timing.steps_to_reach(self.scene.timing.t_end)


@dataclass(frozen=True)
class Outcome:
    """`status` is ok, diverged, error, or killed. A metric without a value is None, with a note."""

    index: int
    status: str
    error: str = ""
    metrics: dict[str, float | None] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    # Of the scene's own `expect:`: the name, whether it passed, and what was found.
    verdicts: list[tuple[str, bool, str]] = field(default_factory=list)
    # Some of its x and y.
    trail: list[list[float]] = field(default_factory=list)
    wall_s: float = 0.0
    csv: bytes = field(default=b"", repr=False)
    # Checksums of what the user's code has imported and read, by path.
    inputs: dict[str, str | None] = field(default_factory=dict, repr=False)


def plugins_of(scene: Scene, metrics: Metrics) -> list[Plugin]:
    """The user's code in a run."""
    return [plugin for plugin in (scene.controller, *metrics.values()) if plugin]


class _JobPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if (
            isinstance(value, SourceValue)
            and value.is_list
            and len(value.value) > _LONGEST_SENT_LIST
        ):
            return SourceValue, ([], value.key, value.file, value.line)
        return NotImplemented


def pickled(work: object) -> bytes:
    """Without the spelling of a scene's long lists, such as a path's, which is slow to send.

    The scene has their values, and only loading it needs their places in its file.
    """
    stream = io.BytesIO()
    _JobPickler(stream).dump(work)
    return stream.getvalue()


def shared_ground(ground: Ground) -> Ground:
    """Without what each car of a group may have for itself."""
    if not ground.psd:
        ground = replace(ground, rough_seed=0)
    return replace(ground, mu=1.0, mu_right=1.0) if has_one_mu(ground) else ground


def has_one_mu(ground: Ground) -> bool:
    """Its patches aside."""
    return ground.mu == ground.mu_right


def needs_contacts(job: Job) -> bool:
    """Whether its obstacles have any bearing on its results. A car passes through them."""
    return "contacts" in job.metrics


def _company(job: Job) -> Any:
    """Equal for the jobs that can share a simulation. None for one that cannot."""
    scene = job.scene
    is_watched = job.bag or scene.expect or scene.settings or scene.controller
    if is_watched or len(scene.agents) > 1 or scene.agents[0].amr:
        return None
    scenery = needs_contacts(job) and (scene.obstacles, scene.occupancy_map)
    ground = shared_ground(scene.ground)
    return scene.timing, scene.sensor_delay, ground, scene.driving_line, scenery


def grouped(jobs: Iterable[Job], most_cars: int) -> Iterator[list[Job]]:
    """Holds only a few groups at a time."""
    groups: list[tuple[Any, list[Job]]] = []
    for job in jobs:
        if (company := _company(job)) is None:
            yield [job]
            continue
        place = next((k for k, (other, _) in enumerate(groups) if other == company), len(groups))
        if place == len(groups):
            groups.append((company, []))
        members = groups[place][1]
        members.append(job)
        if len(members) >= min(most_cars, _MOST_ROWS // job.steps):
            yield groups.pop(place)[1]
        elif len(groups) > _MOST_OPEN_GROUPS:
            yield groups.pop(0)[1]
    yield from (members for _, members in groups)
