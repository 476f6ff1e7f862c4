"""Horizontal bars as SVG, which keeps any language's text as text."""

from collections.abc import Mapping, Sequence
from math import floor, log10
from typing import NamedTuple

from vdsim_ros.formats.html_page import RED, text

MARK = "<!-- a vdsim_ros chart -->"
WIDE_PX, _ROW, _TOP = 1000, 20, 44
_LETTER_PX = 6.6


class Bar(NamedTuple):
    """A row of the chart. Each span has a start, an end and a kind. `note` stands to its right."""

    label: str
    spans: Sequence[tuple[float, float, str]]
    note: str = ""


def bar_chart(
    bars: Sequence[Bar],
    colors: Mapping[str, str],
    axis: str,
    end: float,
    limit: tuple[float, str] | None = None,
    width: int = WIDE_PX,
) -> str:
    """`colors` is by kind, and makes the legend. The axis runs to `end`, and `limit` is a line."""
    end, left, right = end or 1.0, 60 + 0.15 * width, 65 + 0.11 * width
    longest = int(left / 7.5)
    scale, bottom = (width - left - right) / end, _TOP + _ROW * len(bars) + 4
    parts, x = [], float(left)
    for kind in (k for k in colors if any(span[2] == k for bar in bars for span in bar.spans)):
        parts += [_rect(x, 6, 12, 12, colors[kind]), _label(x + 16, 16, kind)]
        x += 34 + _LETTER_PX * len(kind)
    step = next(s for m in (1, 2, 5, 10) if end / (s := m * 10.0 ** floor(log10(end / 8))) <= 10)
    for tick in (k * step for k in range(int(end / step + 1e-9) + 1)):
        x = left + tick * scale
        parts.append(_rect(x, _TOP, 1, bottom - _TOP, "#e3e7ec"))
        parts.append(_label(x, bottom + 14, f"{tick:g}", "middle"))
    for row, (label, spans, note) in enumerate(bars):
        y = _TOP + _ROW * row
        short = label if len(label) <= longest else label[: longest - 1] + "…"
        parts.append(_label(left - 8, y + 14, short, "end"))
        parts.append(_label(width - right + 8, y + 14, note))
        for a, b, kind in spans:
            parts.append(_rect(left + a * scale, y + 3, (b - a) * scale, _ROW - 5, colors[kind]))
    if limit:
        x = left + limit[0] * scale
        parts.append(_rect(x - 1, _TOP - 2, 2, bottom - _TOP + 2, RED))
        parts.append(_label(x, _TOP - 5, limit[1], "middle"))
    parts.append(_label((left + width - right) / 2, bottom + 32, axis, "middle"))
    size = f'width="{width}" height="{bottom + 42}" viewBox="0 0 {width} {bottom + 42}"'
    style = 'font-family="system-ui, sans-serif" font-size="12" style="background: white"'
    return f'{MARK}<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>{"".join(parts)}</svg>\n'


def _rect(x: float, y: float, width: float, height: float, color: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{color}"/>'


def _label(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}">{text(words)}</text>'
