"""What a benchmark found, in a few lines."""

from collections.abc import Iterator, Sequence

import pandas as pd

from cptool.bench.report import claims, views
from cptool.bench.report.markup import ReportTable
from cptool.bench.report.statistics import tier
from cptool.bench.report.tables import best, result_text
from cptool.metrics.registry import ALL_METRICS

MOST_LINES = 4
_TIERS = ("baseline", "of cptool's own", "of the methods that you named")


def winners(summary: pd.DataFrame, wanted: Sequence[str]) -> list[str]:
    """The best method on each data set and split, beside the best of another `tier`."""
    rows = views.usual_rows(summary[summary["repeats"] > 0])
    cases = sorted(rows.groupby(["split", "dataset"]), key=lambda it: it[0][0] != "random")
    lines = []
    for (split, dataset), results in cases[:MOST_LINES]:
        metric = views.metrics_of(results, wanted)[0]
        results = views.scored_by(results, metric)
        first = best(results)
        line = f"{dataset}, {views.split_text(split)}: "
        line += f"the best {ALL_METRICS[metric].label} is {result_text(first)}."
        if rival := best(results[results["method"].map(tier) != tier(first.method)]):
            line += f" The best {_TIERS[tier(rival.method)]} scores {result_text(rival)}."
        lines.append(line)
    if len(cases) > len(lines):
        lines.append("The other data sets and splits are in the tables below.")
    return lines


def on_the_paper(summary: pd.DataFrame, table: ReportTable) -> Iterator[str]:
    for protocol, won in claims.head_to_head(summary).items():
        column = next(at for at, text in enumerate(table.header) if text.endswith(protocol))
        judged = [row[column] for row in table.rows if row[column] != claims.UNTESTED]
        whole, none = judged.count(claims.HOLDS), judged.count(claims.FAILS)
        yield (
            f"{table.header[column].capitalize()}, BS-CP1 and BS-CP2 have the lower RMSE in "
            f"{won.sum()} of {len(won)} pairings with a baseline. Taking each data set by itself, "
            f"{whole} of the paper's claims hold, {len(judged) - whole - none} hold in part, "
            f"and {none} do not."
        )


def beside_published(table: ReportTable) -> Iterator[str]:
    if table.rows:
        ahead = sum(table.header[column] == "best here" for _, column in table.bold)
        yield f"The best score here beats {ahead} of {len(table.rows)} published figures."


def failures(summary: pd.DataFrame) -> Iterator[str]:
    failed = summary[summary["status"].str.startswith("failed")]
    if len(failed):
        methods = ", ".join(views.in_method_order(failed["label"]))
        yield f"{failed['failed'].sum():,} trials failed, of {methods}."
