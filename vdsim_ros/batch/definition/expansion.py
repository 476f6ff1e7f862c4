"""From a campaign's lists, grids and distributions to its runs, one at a time."""

import hashlib
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from pathlib import PurePath
from typing import Any

from vdsim_ros.batch.definition.keys import PARAMETERS, Distribution, MonteCarlo, RunsEntry, Sweep
from vdsim_ros.formats.schema import read_schema
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.formats.user_text import file_stem

Overrides = dict[str, SourceValue]  # by dotted key
DEFAULT_SEED = 1000
_KINDS = ("scenario", "sweep", "monte_carlo")


@dataclass(frozen=True)
class Block:
    """The runs of one entry. `variants` gives the end of each one's id, and its overrides."""

    base: SourceValue
    count: int
    variants: Callable[[], Iterable[tuple[str, Overrides]]]
    fixed: Overrides = field(default_factory=dict)
    # Whether its runs differ by their seeds alone.
    repeats: bool = False

    @property
    def label(self) -> str:
        if self.base.is_map:
            return name.text if (name := self.base.get("name") or self.base.get("id")) else "inline"
        is_file = self.base.text.lower().endswith((".yaml", ".yml"))
        return PurePath(self.base.text).stem if is_file else self.base.text


@dataclass(frozen=True)
class Run:
    """`varied` is what sets it apart in its block. A `seed` of None leaves the base its own."""

    index: int
    id: str
    block: int
    varied: Overrides
    seed: int | None

    @property
    def axes(self) -> dict[str, Any]:
        return {key: value.plain() for key, value in self.varied.items()}


def read_block(entry: SourceValue, base: SourceValue | None, seed: int, report: Report) -> Block:
    """Reads an entry of `runs`, whose default is the campaign's `base`. Raises SceneError."""
    keys = read_schema(RunsEntry, entry, report)
    if sum(getattr(keys, kind) is not None for kind in _KINDS) != 1:
        raise entry.error(f"expected exactly one of {', '.join(_KINDS)}")
    if keys.scenario:
        block = single(keys.scenario)
    elif keys.sweep:
        block = read_sweep(keys.sweep, base, report)
    else:
        block = _monte_carlo(entry.value["monte_carlo"], base, seed, report)
    return replace(block, fixed=overrides_in(keys.fixed))


def overrides_in(entry: SourceValue | None) -> Overrides:
    """The overrides in a map, less the user's remarks."""
    if entry is None:
        return {}
    overrides = entry.without_remarks().items()
    _refuse_nulls(entry.without_remarks().value.values())
    return overrides


def _refuse_nulls(entries: Iterable[SourceValue]) -> None:
    """An empty value is refused, since it would leave the base as it is."""
    for entry in (entry for entry in entries if entry.value is None):
        raise entry.error("expected a value, found nothing")


def single(base: SourceValue) -> Block:
    """One run of the base as it is."""
    return Block(base, 1, lambda: [("", {})])


def read_sweep(entry: SourceValue, base: SourceValue | None, report: Report) -> Block:
    """Reads a `sweep`, whose default is the campaign's `base`. Raises SceneError."""
    keys = read_schema(Sweep, entry, report)
    if keys.grid and keys.combinations:
        raise entry.error_at("list", "cannot stand beside grid; keep one of them")
    axes = {key: _axis(values) for key, values in overrides_in(keys.grid).items()}
    listed = list(map(overrides_in, keys.combinations.elements())) if keys.combinations else []
    if (empty := keys.grid or keys.combinations) and not (axes or listed):
        raise empty.error("is empty; leave it out for a single run")

    def variants() -> Iterator[tuple[str, Overrides]]:
        for chosen in listed or (dict(zip(axes, v, strict=True)) for v in product(*axes.values())):
            label = "_".join(f"{k.rpartition('.')[2]}={_spelt(v)}" for k, v in chosen.items())
            for repetition in range(keys.repeat):
                parts = (label, f"r{repetition}" * (keys.repeat > 1))
                yield "".join(f"__{part}" for part in parts if part), chosen

    count = keys.repeat * (len(listed) or prod(map(len, axes.values())))
    return Block(_base(entry, keys.base or base), count, variants, repeats=keys.repeat > 1)


def _axis(values: SourceValue) -> list[SourceValue]:
    if not (elements := values.elements()):
        raise values.error("expected at least one value")
    _refuse_nulls(elements)
    return elements


def _spelt(value: SourceValue) -> str:
    return value.text if isinstance(value.value, str | bool) else str(value.plain())


def _base(entry: SourceValue, base: SourceValue | None) -> SourceValue:
    if base is None:
        raise entry.error_at("base", "missing; name an experiment, a scene or a maneuver table")
    return base


def _monte_carlo(entry: SourceValue, base: SourceValue | None, seed: int, report: Report) -> Block:
    keys = read_schema(MonteCarlo, entry, report)
    varied = overrides_in(keys.vary)
    spreads = {key: read_schema(Distribution, value, report) for key, value in varied.items()}

    def variants() -> Iterator[tuple[str, Overrides]]:
        """The draws are VDSim's own, so that a campaign has the same cars in both."""
        for index in range(keys.n):
            generator, drawn = random.Random(seed + index), {}
            for key, spread in spreads.items():
                draw: Any = generator.gauss if spread.kind == "normal" else generator.uniform
                value = draw(*(getattr(spread, name) for name in PARAMETERS[spread.kind]))
                drawn[key] = replace(varied[key], value=value, text=repr(value))
            yield f"__mc{index:04}", drawn

    return Block(_base(entry, keys.base or base), keys.n, variants, repeats=not varied)


def expand(blocks: Iterable[Block], seed: int | None, *, by_number: bool) -> Iterator[Run]:
    """With a `seed`, or in a block that repeats, each run gets one of its own."""
    taken, duplicates, index = {"summary"}, dict[str, int](), 0
    for number, block in enumerate(blocks):
        for ending, varied in block.variants():
            stem = run_id = f"{index:03}" if by_number else file_stem(block.label + ending)
            # Some file systems do not tell upper from lower case.
            while run_id.casefold() in taken:
                duplicates[stem] = duplicates.get(stem, 1) + 1
                run_id = f"{stem}__{duplicates[stem]}"
            taken.add(run_id.casefold())
            root = DEFAULT_SEED if seed is None and block.repeats else seed
            own_seed = None if root is None else _own_seed(root, index)
            yield Run(index, run_id, number, varied, own_seed)
            index += 1


def _own_seed(root: int, index: int) -> int:
    return int.from_bytes(hashlib.sha256(f"{root}:{index}".encode()).digest()[:4], "big")
