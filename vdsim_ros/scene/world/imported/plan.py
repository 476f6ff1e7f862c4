"""The walls of a DXF floor plan, as one obstacle."""

from collections.abc import Iterable
from math import atan2, hypot
from pathlib import Path

import numpy as np

from vdsim_ros.core.errors import SceneError, suggestion
from vdsim_ros.formats.dxf import UNITS, Drawing, Line
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.formats.user_text import printable
from vdsim_ros.scene.world.imported.world import World, WorldEntry, briefly
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.scene.world.parts import Part

WALLS_ID, MAX_WALLS = "plan", 50_000
_CURVE_TOLERANCE_M, _SHORTEST_M = 0.002, 1e-5
# The longer side of a building's plan.
_SMALLEST_M, _LARGEST_M, _IMPOSSIBLE_M = 2.0, 1000.0, 1e6
_COLOR = (0.86, 0.86, 0.86)


def read_plan(file: Path, keys: WorldEntry, entry: SourceValue, report: Report) -> World:
    """Raises SceneError."""
    drawing = Drawing(file)
    layers = _chosen_layers(drawing, keys.layers)
    spans = {layer: drawing.bounds(layer) for layer in drawing.layers}
    if not layers:
        raise SceneError("has no lines on a layer that is switched on", str(file))
    extent = np.ptp(np.concatenate([spans[layer] for layer in layers]), axis=0)
    unit, doubt = _unit(keys.unit, drawing.unit, float(extent.max()))
    metres = UNITS[unit]
    if doubt:
        report.warn(entry.get("unit") or keys.file, f"{file.name} {doubt}")
    lines = drawing.lines(layers, _CURVE_TOLERANCE_M / metres)
    if not (walls := _walls(lines, metres, keys, file)):
        raise SceneError("has only points on the chosen layers", str(file))
    facts = {"unit": unit if keys.unit else f"{unit}, {'declared' if drawing.unit else 'guessed'}"}
    facts["walls"] = f"{len(walls)} pieces, {keys.height:g} m high"
    for layer, curves in sorted(drawing.layers.items()):
        length, width = np.ptp(spans[layer], axis=0) * metres
        use = "walls" if layer in layers else "left out"
        count = "1 entity" if len(curves) == 1 else f"{len(curves)} entities"
        about = f"{use}: {count} in {length:.2f} by {width:.2f} m"
        facts[f"layer {printable(layer)}"] = about
    if drawing.ignored:
        facts["ignored"] = ", ".join(f"{n} {kind}" for kind, n in drawing.ignored.most_common())
    obstacle = Obstacle(WALLS_ID, (keys.pos[0], keys.pos[1], 0.0), (0.0, 0.0, keys.yaw), walls)
    return World(file, (obstacle,), facts=facts)


def _chosen_layers(drawing: Drawing, listed: SourceValue | None) -> list[str]:
    if not listed:
        return [layer for layer in drawing.layers if layer not in drawing.hidden]
    # CAD programs ignore the case of a layer's name.
    known = {layer.lower(): layer for layer in drawing.layers}
    entries = [listed] if listed.is_scalar else listed.elements()
    if not entries:
        raise listed.error("expected at least one layer")
    for entry in entries:
        if entry.text.lower() not in known:
            names = sorted(drawing.layers)
            hint = suggestion(entry.text, names) or f"; there are {briefly(names, 30)}"
            raise entry.error(f"no layer {entry.describe()} has lines{hint}")
    return list(dict.fromkeys(known[entry.text.lower()] for entry in entries))


def _unit(given: str | None, declared: str, span: float) -> tuple[str, str]:
    """The unit to use, and what is doubtful about it."""
    sizes = {unit: span * UNITS[unit] for unit in ("m", "mm", "cm", "in", "ft")}
    fitting = [unit for unit, size in sizes.items() if _SMALLEST_M <= size <= _LARGEST_M]
    choices = " or ".join(f"'{unit}' ({sizes[unit]:.3g} m)" for unit in fitting)
    cure = "set the world's 'unit'" + f", perhaps to {choices}" * bool(fitting)
    if not (unit := given or declared):
        unit = min(fitting, key=lambda u: abs(np.log(sizes[u] / 30)), default="m")
        return unit, f"declares no unit, so '{unit}' is assumed; {cure}"
    if _SMALLEST_M <= span * UNITS[unit] <= _LARGEST_M:
        return unit, ""
    return (
        unit,
        f"is {span * UNITS[unit]:.3g} m across with the unit '{unit}'; if that is wrong, {cure}",
    )


def _walls(lines: Iterable[Line], metres: float, keys: WorldEntry, file: Path) -> tuple[Part, ...]:
    """A line that is drawn twice gives one wall."""
    walls: dict[Part, None] = {}
    for count, line in enumerate(lines):
        x0, y0, x1, y1, width = (value * metres for value in line)
        (x0, y0), (x1, y1) = sorted([(x0, y0), (x1, y1)])
        length = hypot(x1 - x0, y1 - y0)
        if not (max(length, width) < _IMPOSSIBLE_M and abs(x0) + abs(y0) < 1e9):
            raise SceneError(f"has a line of {length:.3g} m at {x0:.3g}, {y0:.3g} m", str(file))
        if count > MAX_WALLS:
            problem = f"has more than {MAX_WALLS:,} pieces of wall; choose fewer 'layers'"
            raise SceneError(problem, str(file))
        if length >= _SHORTEST_M:
            size = length, max(width, keys.thickness), keys.height
            centre = (x0 + x1) / 2, (y0 + y1) / 2, keys.height / 2
            walls[Part("box", size, centre, (0.0, 0.0, atan2(y1 - y0, x1 - x0)), _COLOR)] = None
    return tuple(walls)
