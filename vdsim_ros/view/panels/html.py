"""The panels' read-outs. Every text that goes in is escaped here."""

from collections.abc import Iterable, Mapping, Sequence

from vdsim_ros.formats.html_page import RED, text

QUIET, PLAIN, BAD = "#667080", "inherit", RED
_CELL = "padding: 1px 6px 1px 0; vertical-align: top"


def block(*parts: str) -> str:
    """Of HTML."""
    style = "padding: 2px 12px 8px; font-size: 13px; font-variant-numeric: tabular-nums"
    return f'<div style="{style}; overflow-wrap: anywhere">{"".join(parts)}</div>'


def title(words: str) -> str:
    """The one large line."""
    return f'<div style="font-size: 16px; font-weight: 600">{text(words)}</div>'


def line(words: str, color: str = QUIET) -> str:
    """A sentence."""
    return f'<div style="color: {color}">{text(words)}</div>'


def note(words: str, *, is_bad: bool = False) -> str:
    """A sentence by itself."""
    return block(line(words, BAD if is_bad else QUIET))


def tiles(figures: Iterable[tuple[str, str]], columns: int) -> str:
    """Each has a figure, and what it is."""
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
    return (
        f'<table style="width: 100%; border-collapse: collapse; table-layout: fixed">{body}</table>'
    )


def legend(colors: Mapping[str, Sequence[int]]) -> str:
    """By what each stands for."""
    return " ".join(
        f'<span style="white-space: nowrap; margin-right: 6px; color: {QUIET}">'
        f'<span style="color: rgb({red}, {green}, {blue})">■</span> {text(name)}</span>'
        for name, (red, green, blue) in colors.items()
    )


def chart(svg: str) -> str:
    """One of our own, which has escaped its texts."""
    return svg.replace('style="background: white"', 'style="width: 100%; height: auto"', 1)


def fixed(number: float, digits: int) -> str:
    """Never a negative zero."""
    return f"{round(number, digits) + 0.0:.{digits}f}"
