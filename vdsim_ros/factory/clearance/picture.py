"""The clearance survey from above: a panel for each robot."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import groupby
from math import ceil, sqrt
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from vdsim_ros.agents.robot.model import Amr
from vdsim_ros.core.errors import SceneError
from vdsim_ros.factory.clearance.floor_plan import Outline, outlines_between
from vdsim_ros.factory.clearance.survey import Leg
from vdsim_ros.formats.files import writing_to
from vdsim_ros.world.world import World

_MAKER = "vdsim-ros clearance"
_PANEL_PX, _TITLE_PX = 900, 56
# Drawn this much larger and then reduced, which smooths the edges.
_FINER = 2
_GOOD, _BAD, _GAP, _INK = "#1e8e3e", "#d93025", "#1a5fd0", "#202124"
_WALL, _OVERHEAD, _OVERHEAD_ALPHA = "#80868b", "#f9ab00", 80
_AROUND_M, _MOST_AROUND_M, _SKY_M = 1.0, 15.0, 1e9


def require_replaceable(file: Path) -> None:
    """Raises SceneError unless the file is absent, or an earlier picture of ours."""
    if file.suffix.lower() != ".png":
        raise SceneError("expected a file name that ends in .png", str(file))
    if file.exists():
        try:
            with Image.open(file, formats=["PNG"]) as earlier:
                is_ours = earlier.info.get("Software") == _MAKER
        except OSError:
            is_ours = False
        if not is_ours:
            problem = "exists, and is no earlier picture; name another with --picture"
            raise SceneError(problem, str(file))


def save_picture(legs: Sequence[Leg], world: World, file: Path) -> None:
    """Writes the picture as a PNG file. Raises RunError if that fails."""
    between = cache(partial(outlines_between, world))
    tall = legs[0].agent.model.height
    outlines = between(0.0, tall) + between(tall, _SKY_M)
    robots = [list(own) for _, own in groupby(legs, lambda leg: leg.agent.id)]
    points = np.vstack([[leg.goal, (leg.agent.spawn.x, leg.agent.spawn.y)] for leg in legs])
    points = np.vstack([points, *(leg.route for leg in legs if leg.route is not None)])
    near = (points.min(axis=0) - _MOST_AROUND_M, points.max(axis=0) + _MOST_AROUND_M)
    shown = np.vstack([points, *(np.clip(outline.corners, *near) for outline in outlines)])
    bounds = (shown.min(axis=0) - _AROUND_M, shown.max(axis=0) + _AROUND_M)
    panels = [_panel(own, between, *bounds).reduce(_FINER) for own in robots]
    across, (width, height) = ceil(sqrt(len(panels))), panels[0].size
    sheet = Image.new("RGB", (across * width, ceil(len(panels) / across) * height), "white")
    for k, panel in enumerate(panels):
        sheet.paste(panel, (k % across * width, k // across * height))
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", _MAKER)
    with writing_to(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        sheet.save(file, pnginfo=notes)


def _panel(
    legs: list[Leg], between: Callable[[float, float], list[Outline]], low: Any, high: Any
) -> Image.Image:
    scale = _FINER * _PANEL_PX / float((high - low).max())
    width, height = ((high - low) * scale).astype(int).tolist()
    image = Image.new("RGB", (_FINER * _PANEL_PX, height + _FINER * _TITLE_PX), "white")
    draw = ImageDraw.Draw(image, "RGBA")
    font, large = (ImageFont.load_default(size * _FINER) for size in (15, 18))
    agent, radius = legs[0].agent, legs[0].diameter / 2
    tall = agent.model.height

    def pixels(points: Any) -> list[tuple[float, float]]:
        x, y = ((np.reshape(points, (-1, 2)) - low) * scale).T
        return list(zip(x + (image.width - width) / 2, image.height - y, strict=True))

    def circle(centre: tuple[float, float], color: str, text: str) -> None:
        (at,) = pixels(centre)
        draw.ellipse(around(*at), "#ffffffb0", color, 2 * _FINER)
        draw.text(at, text, color, font, "mm")

    def around(x: float, y: float) -> tuple[float, ...]:
        return x - radius * scale, y - radius * scale, x + radius * scale, y + radius * scale

    routes = [(leg.route, bool(leg.problem)) for leg in legs if leg.route is not None]
    for route, is_blocked in routes:
        for at in pixels(route):
            draw.ellipse(around(*at), "#fbe0de" if is_blocked else "#dcf0e1")
    # Through a mask, or a roof would be darker wherever its triangles overlap.
    overhead = Image.new("L", image.size)
    for outline in between(tall, _SKY_M):
        ImageDraw.Draw(overhead).polygon(pixels(outline.corners), _OVERHEAD_ALPHA)
    image.paste(_OVERHEAD, mask=overhead)
    for outline in between(cast(Amr, agent.model).params.ground_clearance, tall):
        draw.polygon(corners := pixels(outline.corners), _WALL)
        draw.line([*corners, corners[0]], _WALL, _FINER)
    for route, is_blocked in routes:
        draw.line(pixels(route), _BAD if is_blocked else _GOOD, 2 * _FINER)
    circle((agent.spawn.x, agent.spawn.y), _INK, "start")
    for number, leg in enumerate(legs if agent.goals else (), 1):
        circle(leg.goal, _BAD if leg.problem else _GOOD, str(number))
    for leg in legs:
        if leg.passage:
            color, (middle,) = _BAD if leg.problem else _GAP, pixels(leg.passage.ends.mean(axis=0))
            draw.line(pixels(leg.passage.ends), color, 3 * _FINER)
            halo: dict[str, Any] = {"stroke_width": 2 * _FINER, "stroke_fill": "white"}
            draw.text(middle, f" {leg.passage.width:.2f} m", color, font, "lm", **halo)
    draw.rectangle((0, 0, image.width, _FINER * _TITLE_PX), "white")
    title = f"{agent.name}: a circle of {2 * radius:.2f} m, {tall:.2f} m high"
    key = "green: reachable   red: not   blue: narrowest passage   yellow: overhead"
    draw.text((image.width / 2, 10 * _FINER), title, _INK, large, "mt")
    draw.text((image.width / 2, 35 * _FINER), key, "#5f6368", font, "mt")
    return image
