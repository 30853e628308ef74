"""Every file that is computed from a folder's runs."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cptool.bench.report import findings, markup, tables, views
from cptool.bench.report.claims import claims_table
from cptool.bench.report.markup import ReportTable
from cptool.bench.report.statistics import labelled, summarise, t_tests
from cptool.bench.report.views import Selection
from cptool.bench.results.provenance import PROVENANCE_FILE, read_provenance
from cptool.bench.results.runs import CURVES, RUNS_FILE, read_runs, write_csv
from cptool.errors import CptoolError
from cptool.files import replacing, replacing_only_own
from cptool.files.record import Record
from cptool.metrics.registry import ALL_METRICS

PAGE = "report.html"
STATISTICS = [
    *("summary.csv", "ttests.csv", "tables/claims.md"),
    *(
        f"tables/{name}.{to}"
        for name in (*ALL_METRICS, "ttests", "published")
        for to in ("md", "tex")
    ),
]
EVERYTHING = Selection()

logger = logging.getLogger("cptool")


class Report(NamedTuple):
    summary: pd.DataFrame
    scores: list[ReportTable]
    published: ReportTable
    tests: list[ReportTable]
    claims: ReportTable
    failures: ReportTable


def derived_files() -> list[str]:
    """All that a report may write, one by one, since the folder may hold the user's files too."""
    from cptool.bench.report.figures import FIGURES

    names = dict.fromkeys(name.format(metric) for name in FIGURES for metric in ALL_METRICS)
    return [*STATISTICS, PAGE, *(f"figures/{name}.{to}" for name in names for to in ("png", "pdf"))]


def results_folder(folder: Path, names: list[str]) -> AbstractContextManager[None]:
    """`replacing_only_own`, but an edited runs.csv or a folder with no record counts as ours."""

    def recognised(record: Record) -> list[str]:
        described = read_provenance(folder) is not None
        if not (folder / RUNS_FILE).exists():
            return [PROVENANCE_FILE] * described
        read_runs(folder)  # refuses any other table
        unrecorded = described and RUNS_FILE not in record.digests
        return [RUNS_FILE, PROVENANCE_FILE, *(derived_files() if unrecorded else ())]

    return replacing_only_own(folder, names, recognised)


def write_statistics(
    folder: Path, selection: Selection = EVERYTHING, out: Path | None = None
) -> Report:
    """Write the tables of what is chosen. The two CSV files and the claims cover all the runs."""
    if (runs := read_runs(folder)).empty:
        raise CptoolError(f"{folder / RUNS_FILE} has no runs yet; add some with cptool bench")
    runs, out = labelled(runs), out or folder
    chosen = selection.of(runs)
    summary, tests = summarise(runs), t_tests(runs, selection.metrics)
    write_csv(summary.drop(columns=["variant", "label", *CURVES]), out / "summary.csv")
    write_csv(tests, out / "ttests.csv")
    if (claims := claims_table(summary)).rows:
        _write_text(markup.markdown([claims]), out / "tables" / "claims.md")

    if selection.narrows:
        summary, tests = summarise(chosen), t_tests(chosen, selection.metrics)
    scores = tables.score_tables(summary, selection.metrics)
    published = tables.published_table(summary)
    files = {**scores, "ttests": tables.t_test_tables(tests), "published": [published]}
    for name in ALL_METRICS.keys() - scores.keys():  # no table may fall behind the runs
        if (out / "tables" / f"{name}.md").exists():
            files[name] = tables.score_tables(summary, [name]).get(name, [])
    for name, held in files.items():
        if name == "ttests" or any(table.rows for table in held):
            _write_text(markup.markdown(held), out / "tables" / f"{name}.md")
            _write_text(markup.latex(held), out / "tables" / f"{name}.tex")
    every_score = [table for held in scores.values() for table in held]
    failures = tables.failure_table(summary)
    return Report(summary, every_score, published, files["ttests"], claims, failures)


def write_report(
    folder: Path, selection: Selection = EVERYTHING, out: Path | None = None
) -> list[Path]:
    """Write the statistics, each figure that the runs allow, and the page. Return the figures."""
    with results_folder(out or folder, derived_files()):
        return _write_report(folder, selection, out or folder)


def _write_report(folder: Path, selection: Selection, out: Path) -> list[Path]:
    from cptool.bench.report import page

    report = write_statistics(folder, selection, out)
    drawn = _write_figures(report.summary, selection.metrics, out / "figures")
    found = [
        *findings.winners(report.summary, selection.metrics),
        *findings.beside_published(report.published),
        *([] if selection.narrows else findings.on_the_paper(report.summary, report.claims)),
        *findings.failures(report.summary),
    ]
    details = [report.claims, report.published, *report.tests, report.failures]
    text = page.render(found, report.scores, drawn, details, read_provenance(folder))
    _write_text(text, out / PAGE)
    return list(drawn.values())


def _write_figures(summary: pd.DataFrame, metrics: Sequence[str], folder: Path) -> dict[str, Path]:
    """The PNG files by their captions."""
    from cptool.bench.report import figures, style
    from cptool.plotting import styled

    drawn = {}
    with styled(style.RC):
        for name, plan in figures.FIGURES.items():
            rows = plan.rows(summary)
            metric = views.metrics_of(rows, metrics)[0]
            path = folder / f"{name.format(metric)}.png"
            if len(rows) and (figure := plan.draw(views.scored_by(rows, metric), metric)):
                drawn[plan.caption.format(ALL_METRICS[metric].label)] = path
                with replacing(path) as draft:
                    figure.savefig(draft)
                figure.set_layout_engine("none")  # it is laid out by now
                with replacing(path.with_suffix(".pdf")) as draft:
                    figure.savefig(draft, metadata={"CreationDate": None})
            elif plan.needs:
                logger.info(f"Skipped {path.stem}: it needs {plan.needs}.")
    return drawn


def _write_text(text: str, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
