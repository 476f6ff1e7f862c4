"""What a worker is given and gives back, and which runs may be stepped together."""

import io
import pickle
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vdsim_ros.batch.definition.campaign import Metrics
from vdsim_ros.core.kinds import SYSTEMS
from vdsim_ros.core.registry import load_plug_in
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.scene.files.plugins import Plugin
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.world.ground import Ground

# The cars in one block of the kernels.
MOST_CARS = 32
_MOST_ROWS = 300_000
_MOST_OPEN_GROUPS = 8
_LONGEST_SENT_LIST = 1000
_KNOWN_PACKAGES = {*sys.stdlib_module_names, "vdsim_ros", "numpy", "pydantic", "pydantic_core"}


@dataclass(frozen=True)
class Job:
    """One run, with all that it needs, so that a worker reads no file."""

    index: int
    scene: Scene
    metrics: Metrics
    timeout_s: float = 0.0  # without a step, in a sandbox
    # The folder to record into, and whether the worker removes it if its parent dies.
    bag: Path | None = None
    bag_is_temporary: bool = False

    @property
    def steps(self) -> int:
        return self.scene.timing.steps_to_reach(self.scene.timing.t_end)

    @property
    def needs_contacts(self) -> bool:
        """Whether obstacles have any bearing on its results."""
        scene = self.scene
        stops = scene.occupancy_map or not all(obstacle.is_marker for obstacle in scene.obstacles)
        return "contacts" in self.metrics or bool(stops and scene.agents[0].is_solid)


@dataclass(frozen=True)
class Outcome:
    """`status` is ok, diverged, error, or killed. A metric without a value is None, with a note."""

    index: int
    status: str
    error: str = ""
    metrics: dict[str, float | None] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    # For each test of the scene's own `expect:`, its name, whether it passed, and what was found.
    verdicts: list[tuple[str, bool, str]] = field(default_factory=list)
    # A thinned-out list of the first agent's x and y.
    trail: list[list[float]] = field(default_factory=list)
    wall_s: float = 0.0
    csv: bytes = field(default=b"", repr=False)
    # Checksums of what the user's code has imported and read, by path.
    inputs: dict[str, str | None] = field(default_factory=dict, repr=False)


def user_code_of(scene: Scene, metrics: Metrics) -> list[Plugin]:
    """A run's controller and the user's own metrics."""
    return [plugin for plugin in (scene.controller, *metrics.values()) if plugin]


class _JobPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        is_list = isinstance(value, SourceValue) and value.is_list
        if is_list and len(value.value) > _LONGEST_SENT_LIST:
            return SourceValue, ([], value.key, value.file, value.line)
        return NotImplemented


class JobUnpickler(pickle.Unpickler):
    """Loads the classes of other packages as plug-ins, so that a worker notes their files."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] in _KNOWN_PACKAGES:
            return super().find_class(module, name)
        return load_plug_in(name, f"{module}:{name}")


def pickled(work: object) -> bytes:
    """Pickles without the source of a scene's long lists, such as a path's, which is slow to send.

    The scene has their values, and only loading it needs their places in its file.
    """
    stream = io.BytesIO()
    _JobPickler(stream).dump(work)
    return stream.getvalue()


def shared_ground(ground: Ground) -> Ground:
    """The ground without what each car of a group may have for itself."""
    if not ground.psd:
        ground = replace(ground, rough_seed=0)
    return replace(ground, mu=1.0, mu_right=1.0) if ground.mu == ground.mu_right else ground


def _sharing_key(job: Job) -> Any:
    """A value that is equal for jobs that can share a simulation. None for a job that cannot."""
    scene = job.scene
    needs_own_simulation = job.bag or scene.expect or scene.settings or scene.controller
    if needs_own_simulation or len(scene.agents) > 1 or not scene.agents[0].model.shares_simulation:
        return None
    # One run's car would push the other runs' free obstacles.
    if any(obstacle.mass for obstacle in scene.obstacles):
        return None
    # A plug-in's system may give verdicts, or act on other agents.
    if not SYSTEMS.shipped.keys() >= set(scene.agents[0].systems):
        return None
    scenery = job.needs_contacts and (scene.obstacles, scene.occupancy_map)
    ground = shared_ground(scene.ground)
    return scene.timing, scene.sensor_delay, ground, scene.driving_line, scenery


def grouped(jobs: Iterable[Job], most_cars: int) -> Iterator[list[Job]]:
    """The groups of jobs that share a simulation. Only a few are in memory at a time."""
    groups: list[tuple[Any, list[Job]]] = []
    for job in jobs:
        if (key := _sharing_key(job)) is None:
            yield [job]
            continue
        place = next((k for k, (other, _) in enumerate(groups) if other == key), len(groups))
        if place == len(groups):
            groups.append((key, []))
        members = groups[place][1]
        members.append(job)
        if len(members) >= min(most_cars, _MOST_ROWS // job.steps):
            yield groups.pop(place)[1]
        elif len(groups) > _MOST_OPEN_GROUPS:
            yield groups.pop(0)[1]
    yield from (members for _, members in groups)
