"""A campaign's report: one HTML file that needs no other, and no network."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import groupby, islice

from matplotlib.figure import Figure

from vdsim_ros.batch import plots
from vdsim_ros.batch.campaign import Campaign
from vdsim_ros.batch.folder import Folder
from vdsim_ros.batch.summary import Row, table_of
from vdsim_ros.core.user_text import printable

_MOST_TABLE_ROWS, _MOST_TRAILS, _MOST_PLOTTED_BLOCKS = 500, 60, 12
_MOST_METRICS, _MOST_KEYS, _KEYS_PER_FIGURE = 12, 12, 4
_FEWEST_FOR_HISTOGRAM = 20
_PAGE = """\
<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{font: 15px/1.45 system-ui, sans-serif; color: #1c2430; margin: 2rem auto;
  max-width: 72rem; padding: 0 1rem}}
h1 {{margin-bottom: 0; overflow-wrap: anywhere}}
h2 {{border-top: 1px solid #d5dae1; margin-top: 2rem; padding-top: 1rem}}
h3, .quiet {{color: #5a6675; font-weight: normal}}
.bad {{color: {red}}} .good {{color: #1b7a3d}} .bad, .good {{font-weight: 600}}
img {{max-width: 100%}}
.scroll {{max-height: 28rem; overflow: auto}}
table {{border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums}}
th {{background: #eef1f5; position: sticky; top: 0}}
th, td {{border-bottom: 1px solid #e3e7ec; padding: .2rem .7rem; text-align: left}}
td:first-child {{white-space: nowrap}} td:nth-last-child(-n+2):not(:empty) {{min-width: 6rem}}
</style>
<h1>{title}</h1>
{body}
</html>
"""


def report_html(campaign: Campaign, rows: Sequence[Row], folder: Folder) -> str:
    """Failures first, then each entry of `runs`, then the table."""
    parts = [_tally(rows)]
    if failures := [row for row in rows if not row.has_passed]:
        cells = ([r.run_id, "beyond a limit" if r.is_ok else r.status, r.faults] for r in failures)
        parts += ["<h2>Failures</h2>", _table([["run", "status", "why"], *cells], len(failures))]
    if noted := [[row.run_id, row.note] for row in rows if row.note]:
        parts += ["<h2>Metrics without a value</h2>", _table([["run", "why"], *noted], len(noted))]
    blocks = [list(members) for _, members in groupby(rows, lambda row: row.block)]
    with plots.styled():
        for members in blocks[:_MOST_PLOTTED_BLOCKS]:
            parts += _block(campaign.blocks[members[0].block].label, members, folder)
    if len(blocks) > _MOST_PLOTTED_BLOCKS:
        parts.append(f"<p class=quiet>Only the first {_MOST_PLOTTED_BLOCKS} entries are plotted.")
    parts += ["<h2>All runs</h2>", _table(table_of(rows), len(rows))]
    return _PAGE.format(title=_text(campaign.name), body="\n".join(parts), red=plots.RED)


def _text(text: str) -> str:
    return escape(printable(text))


def _runs(count: int) -> str:
    return f"{count:,} run{'s' * (count != 1)}"


def _tally(rows: Sequence[Row]) -> str:
    ok, passed = sum(row.is_ok for row in rows), sum(row.has_passed for row in rows)
    words = f"{ok:,} of {_runs(len(rows))} ok"
    words += f", and {passed:,} within their limits" * any(row.verdicts for row in rows)
    return f"<p class={'good' if passed == len(rows) else 'bad'}>{words}"


def _table(lines: Iterable[Sequence[str]], count: int) -> str:
    html = [
        "<tr>" + "".join(f"<{'td' if number else 'th'}>{_text(cell)}" for cell in line)
        for number, line in enumerate(islice(lines, _MOST_TABLE_ROWS + 1))
    ]
    rest = f"<p class=quiet>The first {_MOST_TABLE_ROWS} of {count:,}; summary.csv has all."
    return f"<div class=scroll><table>{''.join(html)}</table></div>" + rest * (
        count > _MOST_TABLE_ROWS
    )


def _picture(heading: str, figure: Figure) -> str:
    return f'<h3>{heading}</h3><img alt="{heading}" src="{plots.data_url(figure)}">'


def _block(base: str, rows: list[Row], folder: Folder) -> Iterator[str]:
    keys = list(dict.fromkeys(key for row in rows for key in row.axes))
    valued = (name for row in rows for name, value in row.metrics.items() if value is not None)
    metrics = list(dict.fromkeys(valued))[:_MOST_METRICS]
    varied = f" over {', '.join(keys)}" * bool(keys)
    yield f"<h2>{_text(base)}: {_runs(len(rows))}{_text(varied)}</h2>"
    if len(rows) == 1 and metrics:
        yield _table(
            [
                list(map(plots.with_unit, metrics)),
                [plots.label(rows[0].metrics[m]) for m in metrics],
            ],
            1,
        )
    sound = [row for row in rows if row.is_ok]
    for first in range(
        0, min(len(keys), _MOST_KEYS) if len(rows) > 1 and metrics else 0, _KEYS_PER_FIGURE
    ):
        figure = plots.metric_against_parameter(
            sound, metrics, keys[first : first + _KEYS_PER_FIGURE]
        )
        yield _picture("Metric against parameter", figure)
    if len(sound) >= _FEWEST_FOR_HISTOGRAM and metrics:
        yield _picture("Distributions", plots.distributions(sound, metrics))
    # Those that went wrong are the ones to see, and are drawn last.
    odd = [row for row in rows if row.note or not row.has_passed]
    plain = [row for row in rows if row.has_passed and not row.note]
    shown = [row for kind in (plain, odd) for row in kind[:: -(-len(kind) // _MOST_TRAILS) or 1]]
    trails = [
        (row, trail) for row in shown if (trail := (folder.record(row.run_id) or {}).get("trail"))
    ]
    if trails:
        which = f", of {_runs(len(trails))}" * (len(trails) < len(rows))
        yield _picture(f"Trajectories{which}", plots.trajectories(trails))
