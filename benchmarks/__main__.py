"""Runs suites, and writes each one's rows as CSV and Markdown.

A suite is a module here with `run(bench)`, which yields a dict for each row of its table. The
first line of its docstring is the table's title and the rest is the note under it.
"""

import argparse
import importlib
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.harness import Bench, Row
from cptool.bench.report.markup import ReportTable, markdown
from cptool.bench.results.provenance import this_machine, versions_of
from cptool.bench.results.runs import write_csv
from cptool.cli.console import cell_text, remark
from cptool.files import replacing

HERE = Path(__file__).parent
SUITES = ["targets", "sweep", "accuracy", "factors", "values", "faults", "recommending"]
ON_REQUEST = ["constants"]  # it takes too long to run by default


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description="cptool beside its peers.")
    known = SUITES + ON_REQUEST
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(known)}")
    parser.add_argument("--quick", action="store_true", help="small inputs, only to try it out")
    parser.add_argument("--only", metavar="WORD", help="only the cases with this in their name")
    parser.add_argument("--out", type=Path, help="default: results/benchmarks, if run in full")
    parser.add_argument("--update", action="store_true", help="keep the table's other cases")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(known):
        parser.error(f"there is no suite {', '.join(unknown)}; choose from {', '.join(known)}")
    partial = options.quick or (options.only and not options.update)
    out = options.out or Path("scratch/benchmarks" if partial else "results/benchmarks")
    for name in options.suites or SUITES:
        suite, rows = importlib.import_module(f"benchmarks.{name}"), []
        with tempfile.TemporaryDirectory(prefix="cptool-benchmark-") as scratch:
            for row in suite.run(Bench(Path(scratch), options.quick, options.only)):
                remark(" | ".join(map(cell_text, row.values())))
                rows.append(row)
        if options.update and (path := out / f"{name}.csv").exists():
            rows = updated(pd.read_csv(path).to_dict("records"), rows)
        write(rows, suite.__doc__, out / name, options.quick)
        remark(f"Wrote {out / name}.csv and .md")


def updated(old: list[Row], new: list[Row]) -> list[Row]:
    """The rows of a case that was run again take the place of its earlier ones."""
    cases = dict.fromkeys(row["case"] for row in old + new)
    old_of, new_of = (
        {it: [row for row in rows if row["case"] == it] for it in cases} for rows in (old, new)
    )
    return [row for case in cases for row in new_of[case] or old_of[case]]


def write(rows: list[Row], description: str, stem: Path, quick: bool) -> None:
    table = pd.DataFrame(rows)
    write_csv(table, stem.with_suffix(".csv"))
    title, _, note = description.replace("`", "").partition("\n")
    cells = [list(map(cell_text, row)) for row in table.itertuples(index=False)]
    title = title.rstrip(".") + (" (quick scale: not for quoting)" if quick else "")
    text = markdown([ReportTable(title, list(table.columns), cells, note=note)])
    with replacing(stem.with_suffix(".md")) as draft:
        draft.write_text(f"{text}\n{environment()}\n", encoding="utf-8")


def environment() -> str:
    lines = (HERE / "requirements.txt").read_text().splitlines()
    peers = ["tensorly", *(line.partition("==")[0] for line in lines if "==" in line)]
    machine = this_machine()
    versions = machine.versions | versions_of(peers)
    return f"Hardware: {machine}.\nVersions: {', '.join(map(' '.join, versions.items()))}."


if __name__ == "__main__":
    main()
