"""Every file that is computed from a folder's runs."""

import logging
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cptool.bench.report import tables
from cptool.bench.report.claims import claims_table
from cptool.bench.report.statistics import summarise, t_tests
from cptool.bench.results.provenance import read_provenance
from cptool.bench.results.runs import CURVES, RUNS_FILE, read_runs, write_csv
from cptool.errors import CptoolError
from cptool.files import replacing

PAGE = "report.html"

logger = logging.getLogger("cptool")


class Report(NamedTuple):
    summary: pd.DataFrame
    rmse: list[tables.ReportTable]
    tests: list[tables.ReportTable]
    claims: list[tables.ReportTable]
    failures: tables.ReportTable


def derived_files() -> list[str]:
    """Each by name, as the folder may hold the user's own tables and figures too."""
    from cptool.bench.report.figures import FIGURES

    return [
        *("summary.csv", "ttests.csv", "tables/claims.md", PAGE),
        *(f"tables/{name}.{suffix}" for name in ("rmse", "ttests") for suffix in ("md", "tex")),
        *(f"figures/{name}.{suffix}" for name in FIGURES for suffix in ("png", "pdf")),
    ]


def write_statistics(folder: Path) -> Report:
    """Write summary.csv, ttests.csv and the tables."""
    if (runs := read_runs(folder)).empty:
        raise CptoolError(f"{folder / RUNS_FILE} has no runs yet; add some with cptool bench")
    summary, tests = summarise(runs), t_tests(runs)
    write_csv(summary.drop(columns=["variant", "label", *CURVES]), folder / "summary.csv")
    write_csv(tests, folder / "ttests.csv")
    claims = claims_table(summary, tests)
    report = Report(
        summary,
        tables.rmse_tables(summary),
        tables.t_test_tables(tests),
        [claims] if claims else [],
        tables.failure_table(summary),
    )
    for name, chosen in {"rmse": report.rmse, "ttests": report.tests}.items():
        _write_text(tables.markdown(chosen), folder / "tables" / f"{name}.md")
        _write_text(tables.latex(chosen), folder / "tables" / f"{name}.tex")
    if claims:
        _write_text(tables.markdown(report.claims), folder / "tables" / "claims.md")
    return report


def write_report(folder: Path) -> list[Path]:
    """Write the statistics, each figure that the runs allow, and the page. Return the figures."""
    import matplotlib

    from cptool.bench.report import figures, page, style

    report, drawn = write_statistics(folder), {}
    with matplotlib.rc_context(style.RC):
        for name, plan in figures.FIGURES.items():
            if figure := plan.draw(report.summary):
                drawn[plan.caption] = folder / "figures" / f"{name}.png"
                with replacing(drawn[plan.caption]) as draft:
                    figure.savefig(draft)
                with replacing(drawn[plan.caption].with_suffix(".pdf")) as draft:
                    figure.savefig(draft, metadata={"CreationDate": None})
            else:
                logger.info(f"Skipped {name}: it needs {plan.needs}.")
    before, after = [*report.rmse], [*report.claims, *report.tests, report.failures]
    _write_text(page.render(before, drawn, after, read_provenance(folder)), folder / PAGE)
    return list(drawn.values())


def _write_text(text: str, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
