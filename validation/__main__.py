"""`make validation`: runs the experiments, and writes the report into the given folder."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Template

from validation import consistency, soundness
from validation.experiments import EXPERIMENTS
from validation.plots import FIGURES
from validation.rig import TIRE_LEVELS, TIRES, Check


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table."""
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def check_table(checks: list[Check]) -> str:
    """A row for each case and a column for each level, of the error against the reference."""
    levels = sorted({check.level for check in checks})
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for check in checks:
        cell = f"{round(100 * check.error, 2) + 0:+.2f} %" + " **fails**" * (not check.holds)
        rows.setdefault((check.case, f"{check.expected:.4g} {check.unit}"), {})[check.level] = cell
    return markdown(
        ["Case", "Reference", *levels],
        ([*key, *(cells.get(level, "") for level in levels)] for key, cells in rows.items()),
    )


def main(docs: Path) -> int:
    """Returns 1 if a check fails. The report is written either way, and says which."""
    tables, failed = {}, []
    for name, experiment in EXPERIMENTS.items():
        print(name, file=sys.stderr)
        checks = list(experiment())
        tables[name] = check_table(checks)
        failed += [check for check in checks if not check.holds]
    print("convergence, and ten minutes on a slope", file=sys.stderr)
    tables["convergence"] = markdown(
        ["Halving", *TIRE_LEVELS],
        (
            [f"{substep_ms:g} ms", *(f"{1e3 * change:.3f} mm" for change in changes)]
            for substep_ms, *changes in zip(
                consistency.SUBSTEPS_MS, *consistency.convergence().values(), strict=False
            )
        ),
    )
    creep = dict(zip(soundness.EVERY_CAR, soundness.creep(), strict=True))
    tables["creep"] = markdown(
        ["Tire", *TIRE_LEVELS],
        (
            [tire, *(f"{1e9 * creep[level, tire]:.2f} nm" for level in TIRE_LEVELS)]
            for tire in TIRES
        ),
    )
    (docs / "validation").mkdir(parents=True, exist_ok=True)
    for draw in FIGURES:
        print(draw.__name__, file=sys.stderr)
        draw().savefig(docs / "validation" / f"{draw.__name__}.png", metadata={"Software": None})
    text = Template(Path(__file__).with_name("report.md.in").read_text(encoding="utf-8"))
    (docs / "validation.md").write_text(text.substitute(tables), encoding="utf-8")
    for check in failed:
        print(f"Fails: {check}", file=sys.stderr)
    return 1 if failed or max(creep.values()) > 1e-3 else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
