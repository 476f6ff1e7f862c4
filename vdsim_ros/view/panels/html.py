"""The panels' read-outs. Every text that goes in is escaped here."""

from collections.abc import Iterable, Mapping, Sequence

from vdsim_ros.formats.html_page import RED, text

QUIET, PLAIN, BAD = "#667080", "inherit", RED
_TABLE = "width: 100%; border-collapse: collapse; table-layout: fixed"
_CELL = "padding: 1px 6px 1px 0; vertical-align: top"


def block(*parts: str) -> str:
    """A read-out, from parts that are HTML already."""
    style = "padding: 2px 12px 8px; font-size: 13px; font-variant-numeric: tabular-nums"
    return f'<div style="{style}; overflow-wrap: anywhere">{"".join(parts)}</div>'


def title(words: str) -> str:
    """The one large line."""
    return f'<div style="font-size: 16px; font-weight: 600">{text(words)}</div>'


def line(words: str, color: str = QUIET) -> str:
    """A sentence."""
    return f'<div style="color: {color}">{text(words)}</div>'


def note(words: str) -> str:
    """A read-out of one sentence."""
    return block(line(words))


def tiles(figures: Iterable[tuple[str, str]], columns: int) -> str:
    """A grid of tiles, each with a figure and its name."""
    cells = "".join(
        '<div style="background: #f1f4f8; border-radius: 6px; padding: 3px; text-align: center">'
        f'<div style="font-size: 17px; font-weight: 600">{text(figure)}</div>'
        f'<div style="font-size: 11px; color: {QUIET}">{text(name)}</div></div>'
        for figure, name in figures
    )
    grid = f"display: grid; grid-template-columns: repeat({columns}, 1fr); gap: 4px; margin: 4px 0"
    return f'<div style="{grid}">{cells}</div>'


def rows(lines: Iterable[Sequence[str]]) -> str:
    """A table whose first column names its rows."""
    body = "".join(
        f'<tr><td style="{_CELL}; color: {QUIET}; width: 32%">{text(name)}</td>'
        + "".join(f'<td style="{_CELL}">{text(cell)}</td>' for cell in cells)
        + "</tr>"
        for name, *cells in lines
    )
    return f'<table style="{_TABLE}">{body}</table>'


def legend(colors: Mapping[str, Sequence[int]]) -> str:
    """A swatch of each colour, with its name."""
    return " ".join(
        f'<span style="white-space: nowrap; margin-right: 6px; color: {QUIET}">'
        f'<span style="color: rgb({red}, {green}, {blue})">■</span> {text(name)}</span>'
        for name, (red, green, blue) in colors.items()
    )


def chart(svg: str) -> str:
    """One of our own charts, whose texts are escaped already, at the panel's width."""
    return svg.replace('style="background: white"', 'style="width: 100%; height: auto"', 1)


def activity(*details: str) -> str:
    """A state with its reasons, as plain text."""
    return ": ".join(filter(None, details))


def fixed(number: float, digits: int) -> str:
    """A number with this many decimals, and never a negative zero."""
    return f"{round(number, digits) + 0.0:.{digits}f}"
