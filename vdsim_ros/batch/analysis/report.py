"""A campaign's report."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from matplotlib.figure import Figure

from vdsim_ros.batch.analysis import plots
from vdsim_ros.batch.analysis.summary import Row, cell, table_of
from vdsim_ros.batch.definition.campaign import Campaign
from vdsim_ros.batch.folder import CampaignFolder
from vdsim_ros.formats.html_page import page, table, text

_MOST_TRAILS, _MOST_PLOTTED_BLOCKS = 60, 12
_MOST_METRICS, _MOST_KEYS, _KEYS_PER_FIGURE = 12, 12, 4
_FEWEST_FOR_HISTOGRAM = 20
_table = partial(table, whole="summary.csv")


def report_html(campaign: Campaign, rows: Sequence[Row], folder: CampaignFolder) -> str:
    """The page shows the failures first, then each entry of `runs`, and then the whole table."""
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
    return page(campaign.name, parts)


def _runs(count: int) -> str:
    return f"{count:,} run{'s' * (count != 1)}"


def _tally(rows: Sequence[Row]) -> str:
    ok, passed = sum(row.is_ok for row in rows), sum(row.has_passed for row in rows)
    words = f"{ok:,} of {_runs(len(rows))} ok"
    words += f", and {passed:,} within their limits" * any(row.verdicts for row in rows)
    return f"<p class={'good' if passed == len(rows) else 'bad'}>{words}"


def _picture(heading: str, figure: Figure) -> str:
    return f'<h3>{heading}</h3><img alt="{heading}" src="{plots.data_url(figure)}">'


def _block(base: str, rows: list[Row], folder: CampaignFolder) -> Iterator[str]:
    keys = list(dict.fromkeys(key for row in rows for key in row.axes))
    valued = (name for row in rows for name, value in row.metrics.items() if value is not None)
    named = list(dict.fromkeys(valued))
    metrics = named[:_MOST_METRICS]
    varied = f" over {', '.join(keys)}" * bool(keys)
    yield f"<h2>{text(base)}: {_runs(len(rows))}{text(varied)}</h2>"
    if len(named) > _MOST_METRICS or len(keys) > _MOST_KEYS:
        shown_here = f"{_MOST_METRICS} metrics and {_MOST_KEYS} parameters"
        yield f"<p class=quiet>Only the first {shown_here} are shown here; summary.csv has all."
    if len(rows) == 1 and metrics:
        values = [cell(rows[0].metrics[name]) for name in metrics]
        yield _table([list(map(plots.with_unit, metrics)), values], 1)
    sound = [row for row in rows if row.is_ok]
    if len(rows) > 1 and metrics:
        for first in range(0, min(len(keys), _MOST_KEYS), _KEYS_PER_FIGURE):
            figure = plots.metric_against_parameter(sound, metrics, keys[first:][:_KEYS_PER_FIGURE])
            yield _picture("Metric against parameter", figure)
    if len(sound) >= _FEWEST_FOR_HISTOGRAM and metrics:
        yield _picture("Distributions", plots.distributions(sound, metrics))
    # The runs that went wrong are the ones to see, and are drawn last.
    odd = [row for row in rows if row.note or not row.has_passed]
    plain = [row for row in rows if row.has_passed and not row.note]
    shown = [row for kind in (plain, odd) for row in kind[:: -(-len(kind) // _MOST_TRAILS) or 1]]
    records = ((row, folder.record(row.run_id)) for row in shown)
    if trails := [(row, record["trail"]) for row, record in records if record and record["trail"]]:
        which = f", of {_runs(len(trails))}" * (len(trails) < len(rows))
        yield _picture(f"Trajectories{which}", plots.trajectories(trails))
