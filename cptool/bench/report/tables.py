"""The RMSE and t-test tables, and how a table is written as Markdown or LaTeX."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pandas as pd

from cptool.bench.report import views
from cptool.bench.report.statistics import SIGNIFICANCE, label
from cptool.bench.results.runs import NOT_APPLICABLE, OK


class ReportTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    bold: frozenset[tuple[int, int]] = frozenset()
    """The row and column of each cell to stress."""
    note: str = ""


def rmse_tables(summary: pd.DataFrame) -> list[ReportTable]:
    """Methods by data sets, once for each split and rank."""
    return [_rmse_table(title, rows) for title, rows in _experiments(summary)]


def _experiments(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    rows = views.at_usual_nodes(rows)
    other_ratio = rows["test_ratio"].mask(views.has_usual_ratio(rows), 0)
    for (split, ratio), experiment in rows.groupby([rows["split"], other_ratio[rows.index]]):
        for rank in sorted(experiment["rank"].dropna().unique()) or [None]:
            chosen = views.at(experiment, rank=rank)
            share = f", test share {ratio:g}" if ratio else ""
            yield f"{split} split{views.rank_text(chosen)}{share}", chosen


def _rmse_table(setting: str, summary: pd.DataFrame) -> ReportTable:
    labels = views.in_method_order(summary["label"])
    header, rows, bold = ["method"], [[name] for name in labels], set()
    for column, (dataset, results) in enumerate(summary.groupby("dataset", sort=False), 1):
        header.append(dataset)
        best = results["rmse_mean"].min()
        cells = {result.label: result for result in results.itertuples()}
        for row, name in enumerate(labels):
            rows[row].append(_rmse_cell(cells[name], best) if name in cells else "")
            if name in cells and cells[name].rmse_mean == best:
                bold.add((row, column))
    return ReportTable(f"Test RMSE: {setting}", header, rows, frozenset(bold), _rmse_note(summary))


def _rmse_cell(result: Any, best: float) -> str:
    if not result.repeats:
        return "n/a" if result.status.startswith(NOT_APPLICABLE) else "failed"
    numbers = [number for number in (result.rmse_mean, result.rmse_std) if not math.isnan(number)]
    text = " ± ".join(number_text(number, best) for number in numbers)
    return f"{text} ({result.failed} failed)" if result.failed else text


def number_text(number: float, scale: float) -> str:
    """With the decimals that show three or more digits of numbers near `scale`."""
    if not 1e-4 <= scale < 1e7 or number >= 1e7:
        return f"{number:.3g}"
    return f"{number:.{max(0, 2 - math.floor(math.log10(scale)), 3 * (scale < 10))}f}"


def _rmse_note(summary: pd.DataFrame) -> str:
    most = (summary["repeats"] + summary["failed"]).max()
    shares = summary.groupby("dataset", sort=False)["test_ratio"].first()
    nodes = views.usual(summary["nodes"])
    return (
        (f"Mean ± standard deviation of up to {most} repeats." if most > 1 else "One repeat.")
        + f" Test share: {', '.join(f'{name} {share:g}' for name, share in shares.items())}."
        + ("" if nodes is None else f" Quadrature nodes: {nodes:.0f}.")
    )


def t_test_tables(tests: pd.DataFrame) -> list[ReportTable]:
    """Baselines by data sets, once for each method, split and rank."""
    tests = tests.assign(
        label=list(map(label, tests["method"], tests["method_variant"])),
        rival=list(map(label, tests["baseline"], tests["baseline_variant"])),
    )
    return [
        _test_table(f"t-tests of {name}: {setting}", rows[rows["label"] == name])
        for setting, rows in _experiments(tests)
        for name in views.in_method_order(rows["label"])
    ]


def _test_table(title: str, tests: pd.DataFrame) -> ReportTable:
    rivals, datasets = views.in_method_order(tests["rival"]), list(tests["dataset"].unique())
    rows, bold = [[rival] + [""] * len(datasets) for rival in rivals], set()
    for test in tests.itertuples():
        row, column = rivals.index(test.rival), datasets.index(test.dataset) + 1
        rows[row][column] = "no test" if math.isnan(test.t) else f"{test.t:.2f} ({test.p:.2g})"
        if test.t < 0 and test.p < SIGNIFICANCE:
            bold.add((row, column))
    note = (
        "Student's two-sample t (p) on the repeats' RMSE. A negative t favours the method; "
        f"bold where it wins at p < {SIGNIFICANCE}, uncorrected."
    )
    return ReportTable(title, ["baseline", *datasets], rows, frozenset(bold), note)


def failure_table(summary: pd.DataFrame) -> ReportTable:
    failed = summary[summary["status"] != OK].groupby(["dataset", "label"], sort=False)
    rows = [[*key, str(rows["failed"].sum()), rows["status"].iloc[0]] for key, rows in failed]
    return ReportTable(
        "Trials with no score", ["data set", "method", "trials", "first reason"], rows
    )


def styled_rows(table: ReportTable, escape: Any, stress: str) -> list[list[str]]:
    """The header and the rows, each cell escaped, and the bold ones put into `stress`."""
    return [
        [
            stress % escape(text) if (row, column) in table.bold else escape(text)
            for column, text in enumerate(cells)
        ]
        for row, cells in enumerate([table.header, *table.rows], -1)
    ]


def markdown(tables: Iterable[ReportTable]) -> str:
    parts = []
    for table in tables:
        header, *rows = styled_rows(table, _markdown_text, "**%s**")
        lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
        parts += [f"## {_markdown_text(table.title)}", "\n".join(lines), _markdown_text(table.note)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|$&~]|<(?! )", r"\\\g<0>", " ".join(text.split()))


def latex(tables: Iterable[ReportTable]) -> str:
    lines = [r"% Needs \usepackage{booktabs}."]
    for table in tables:
        header, *rows = (
            " & ".join(cells) + r" \\" for cells in styled_rows(table, _latex_text, r"\textbf{%s}")
        )
        lines += [
            *("", r"\begin{table}", r"\centering"),
            rf"\caption{{{_latex_text(f'{table.title}. {table.note}')}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            *(r"\end{tabular}", r"\end{table}"),
        ]
    return "\n".join(lines) + "\n"


_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after a line break these would be arguments
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
}


def _latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))
