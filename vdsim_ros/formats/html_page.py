"""A report's page: one file that needs no other, no network and no script."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice

from vdsim_ros.formats.user_text import printable

RED = "#c62828"
_MOST_TABLE_ROWS = 500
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
img, svg {{max-width: 100%; height: auto}}
figure {{display: inline-block; margin: 0 1rem 1rem 0; vertical-align: top; width: 16rem}}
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
# By this, a page is known as ours.
PAGE_OPENING = b'<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport"'


def page(title: str, parts: Iterable[str]) -> str:
    """A whole page, from parts that are HTML already."""
    return _PAGE.format(title=text(title), body="\n".join(parts), red=RED)


def text(words: str) -> str:
    """Plain text as HTML."""
    return escape(printable(words))


def table(lines: Iterable[Sequence[str]], count: int, whole: str = "") -> str:
    """A table of a heading and `count` rows. `whole` names the file that has all of them."""
    rows = [
        "<tr>" + "".join(f"<{'td' if number else 'th'}>{text(cell)}" for cell in line)
        for number, line in enumerate(islice(lines, _MOST_TABLE_ROWS + 1))
    ]
    html = f"<div class=scroll><table>{''.join(rows)}</table></div>"
    if count <= _MOST_TABLE_ROWS:
        return html
    where = f"; {whole} has all" if whole else ""
    return f"{html}<p class=quiet>The first {_MOST_TABLE_ROWS} of {count:,}{where}"
