"""The tables of scores, of published figures, of t-tests and of failures."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from cptool.bench.report import published, views
from cptool.bench.report.markup import ReportTable
from cptool.bench.report.statistics import SIGNIFICANCE, label, tier
from cptool.bench.results.runs import NOT_APPLICABLE, OK
from cptool.metrics.registry import ALL_METRICS


def score_tables(summary: pd.DataFrame, wanted: Sequence[str] = ()) -> dict[str, list[ReportTable]]:
    """By metric: methods by data sets, once for each split and rank."""
    tables: dict[str, list[ReportTable]] = {}
    for setting, rows in _experiments(summary):
        found = list(published.matches(rows))
        theirs = [] if wanted else [name for it in found for name in it.figure.scores]
        for metric in dict.fromkeys([*views.metrics_of(rows, wanted), *theirs]):
            beside = [it for it in found if metric in it.figure.scores]
            tables.setdefault(metric, []).append(_score_table(setting, rows, metric, beside))
    return tables


def _experiments(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The random split comes first."""
    rows = views.at_usual_nodes(rows)
    other_ratio = rows["test_ratio"].mask(views.has_usual_ratio(rows), 0)
    keys = [rows["split"] != "random", rows["split"], other_ratio]
    for (_, split, ratio), experiment in rows.groupby(keys):
        for rank in sorted(experiment["rank"].dropna().unique()) or [None]:
            chosen = views.at(experiment, rank=rank)
            share = f", test share {ratio:g}" if ratio else ""
            yield f"{views.split_text(split)}{views.rank_text(chosen)}{share}", chosen


def _score_table(
    setting: str, summary: pd.DataFrame, metric: str, beside: list[published.Match]
) -> ReportTable:
    summary = views.scored_by(summary, metric)
    labels = [*views.in_method_order(summary["label"]), *dict.fromkeys(it.label for it in beside)]
    header, rows, bold = ["method"], [[name] for name in labels], set()
    for column, (dataset, results) in enumerate(summary.groupby("dataset", sort=False), 1):
        header.append(dataset)
        scale = scale_of(results)
        cells = {result.label: _score_cell(result, scale) for result in results.itertuples()}
        losses = dict(zip(results["label"], results["loss"], strict=True))
        for match in (it for it in beside if it.dataset == dataset):
            cells[match.label] = f"{match.figure.scores[metric]:g}"
            losses[match.label] = ALL_METRICS[metric].loss(match.figure.scores[metric])
        for row, name in enumerate(labels):
            rows[row].append(cells.get(name, ""))
            if losses.get(name) == pd.Series(losses).min():
                bold.add((row, column))
    title = f"Test {ALL_METRICS[metric].label}: {setting}"
    note = f"{_score_note(summary)} {published.sources(beside)}".strip()
    return ReportTable(title, header, rows, frozenset(bold), note)


def _score_cell(result: Any, scale: float) -> str:
    if math.isnan(result.score):
        return "n/a" if result.repeats or result.status.startswith(NOT_APPLICABLE) else "failed"
    numbers = [number for number in (result.score, result.spread) if not math.isnan(number)]
    text = " ± ".join(number_text(number, scale) for number in numbers)
    return f"{text} ({result.failed} failed)" if result.failed else text


def scale_of(rows: pd.DataFrame) -> float:
    """The size of the best score, which decides how many decimals all are shown with."""
    return float(abs(rows.sort_values("loss")["score"].iloc[0]))


def number_text(number: float, scale: float) -> str:
    """With the decimals that show three or more digits of numbers near `scale`."""
    if not 1e-4 <= scale < 1e7 or number >= 1e7:
        return f"{number:.3g}"
    return f"{number:.{max(0, 2 - math.floor(math.log10(scale)), 3 * (scale < 10))}f}"


def _score_note(summary: pd.DataFrame) -> str:
    most = (summary["repeats"] + summary["failed"]).max()
    shares = summary.groupby("dataset", sort=False)["test_ratio"].first()
    nodes = views.usual(summary["nodes"])
    return (
        (f"Mean ± standard deviation of up to {most} repeats." if most > 1 else "One repeat.")
        + f" Test share: {', '.join(f'{name} {share:g}' for name, share in shares.items())}."
        + ("" if nodes is None else f" Quadrature nodes: {nodes:.0f}.")
    )


def best(rows: pd.DataFrame) -> Any:
    """The row with the lowest loss, or None."""
    return next(rows.dropna(subset="loss").sort_values("loss").itertuples(), None)


def result_text(result: Any) -> str:
    if result is None:
        return ""
    rank = "" if math.isnan(result.rank) else f", rank {result.rank:.0f}"
    return f"{number_text(result.score, abs(result.score))} ({result.label}{rank})"


def published_table(summary: pd.DataFrame) -> ReportTable:
    """The better of the published figure and the folder's best is bold."""
    found, bold = list(published.matches(summary)), set()
    lines: list[list[str]] = []
    for dataset, figure, rows in found:
        for metric, theirs in figure.scores.items():
            scored, name = views.scored_by(rows, metric), ALL_METRICS[metric].label
            is_baseline = scored["method"].map(tier) == 0
            ours, baseline = best(scored[~is_baseline]), best(scored[is_baseline])
            ahead = ours is not None and ours.loss < ALL_METRICS[metric].loss(theirs)
            bold.add((len(lines), 3 if ahead else 2))
            case = f"{dataset}, {figure.split}"
            cells = f"{theirs:g} ({figure.method})", result_text(ours), result_text(baseline)
            lines.append([case, name, *cells])
    header = ["data set and split", "metric", "published", "best here", "best baseline here"]
    note = f"The better of the first two is bold. {published.sources(found)}"
    return ReportTable("Beside published figures", header, lines, frozenset(bold), note)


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
    metric = ALL_METRICS[tests["metric"].iloc[0]].label
    note = (
        f"Student's two-sample t (p) on the repeats' {metric}. A negative t favours the method; "
        f"bold where it wins at p < {SIGNIFICANCE}, uncorrected."
    )
    return ReportTable(title, ["baseline", *datasets], rows, frozenset(bold), note)


def failure_table(summary: pd.DataFrame) -> ReportTable:
    failed = summary[summary["status"] != OK].groupby(["dataset", "label"], sort=False)
    rows = [[*key, str(rows["failed"].sum()), rows["status"].iloc[0]] for key, rows in failed]
    return ReportTable(
        "Trials with no score", ["data set", "method", "trials", "first reason"], rows
    )
