"""The figures. Each takes the summary and returns None if the folder has nothing for it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cptool.bench.report import style, views
from cptool.bench.report.tables import number_text
from cptool.bench.results.runs import points

RMSE, SECONDS = "test RMSE", "training time (s)"


def _scored(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["repeats"] > 0]


def _by_dataset(rows: pd.DataFrame, height: float = 2.5) -> tuple[Figure, list[Any]]:
    """A figure, and the titled axes and rows of each data set."""
    groups = rows.groupby("dataset", sort=False)
    figure, panels = style.panels(len(groups), height=height)
    for axes, (dataset, results) in zip(panels, groups, strict=True):
        one_rank = results["rank"].nunique() == 1
        style.title(axes, dataset + (views.rank_text(results) if one_rank else ""))
    return figure, [(axes, results) for axes, (_, results) in zip(panels, groups, strict=True)]


def _by_method(rows: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    # Ours come last, to lie on top.
    for label in reversed(views.in_method_order(rows["label"])):
        results = rows[rows["label"] == label]
        yield results, style.style_of(next(results.itertuples()))


def _line(axes: Axes, rows: pd.DataFrame, x: str, measure: str, look: dict[str, Any]) -> None:
    rows = rows.sort_values(x)
    mean = rows[f"{measure}_mean"]
    axes.errorbar(rows[x], mean, rows[f"{measure}_std"], fmt="none", ecolor=look["color"], lw=0.7)
    axes.plot(rows[x], mean, **look)


def _against_rank(axes: Axes, rows: pd.DataFrame, measure: str, ranks: list[float]) -> None:
    for results, look in _by_method(rows):
        if results["rank"].isna().all():
            results = pd.concat([results.assign(rank=rank) for rank in ranks])
        _line(axes, results, "rank", measure, look)
    axes.set(xlabel="rank", xticks=ranks, xlim=(ranks[0] - 0.5, ranks[-1] + 0.5))


def rmse_by_rank(summary: pd.DataFrame) -> Figure | None:
    rows = _scored(views.main_rows(summary))
    if not (ranks := sorted(rows["rank"].dropna().unique())):
        return None
    # Many methods are split into two rows of panels: one pass, and many.
    kinds = {"": rows}
    if rows["label"].nunique() > 8 and views.is_streaming(rows).nunique() == 2:
        kinds = {": streaming": rows[views.is_streaming(rows)]}
        kinds[": at rest"] = rows[~views.is_streaming(rows)]
    datasets = rows["dataset"].unique()
    columns = len(datasets) if len(kinds) > 1 < len(datasets) else 3
    figure, panels = style.panels(len(kinds) * len(datasets), columns, height=2.8)
    places = [(kind, dataset) for kind in kinds for dataset in datasets]
    for axes, (kind, dataset) in zip(panels, places, strict=True):
        results = views.at(kinds[kind], dataset=dataset)
        style.title(axes, dataset + kind)
        axes.set(ylabel=RMSE)
        if len(results):
            shown = style.leave_out_above(axes, results, style.ceiling(results))
            _against_rank(axes, shown, "rmse", ranks)
    style.add_legend(figure)
    return figure


def _bars(rows: pd.DataFrame) -> Figure | None:
    if (rows := views.at_usual_rank(_scored(rows))).empty:
        return None
    figure, panels = _by_dataset(rows, 0.8 + 0.2 * rows["dataset"].value_counts().max())
    figure.set_figwidth(figure.get_figwidth() * 1.15)
    for axes, results in panels:
        top, best = style.ceiling(results), results["rmse_mean"].min()
        ordered = list(results.sort_values("rmse_mean", ascending=False).itertuples())
        for place, result in enumerate(ordered):
            _bar(axes, place, result, top, number_text(result.rmse_mean, best))
        axes.set_yticks(range(len(ordered)), [result.label for result in ordered])
        axes.set(xlabel=RMSE, xlim=(0, 1.5 * top or 1), ylim=(-0.7, len(ordered) - 0.3))
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.grid(False, axis="y")
    return figure


def _bar(axes: Axes, place: int, result: Any, top: float, text: str) -> None:
    beyond = result.rmse_mean > top
    look = {"color": style.style_of(result)["color"], "alpha": 0.3 if beyond else 1}
    axes.barh(place, result.rmse_mean, xerr=result.rmse_std, error_kw={"lw": 0.7}, **look)
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    text += " →" * beyond
    axes.text(1.48 * top, place, text, ha="right", va="center", fontsize=7, bbox=backing)


def streaming_rmse(summary: pd.DataFrame) -> Figure | None:
    rows = views.main_rows(summary)
    return _bars(rows[views.is_streaming(rows)])


def time_split_rmse(summary: pd.DataFrame) -> Figure | None:
    return _bars(views.main_rows(views.at(summary, split="time")))


def time_by_rank(summary: pd.DataFrame) -> Figure | None:
    rows = _scored(views.at_usual_nodes(views.at_usual_split(summary))).dropna(subset="rank")
    if rows.empty:
        return None
    if views.is_streaming(rows).any():
        rows = rows[views.is_streaming(rows)]
    # Where some test shares were run on every data set, those alone make the grid.
    shared = rows.groupby("test_ratio")["dataset"].transform("nunique") == rows["dataset"].nunique()
    rows = rows[shared] if shared.any() else rows
    groups = list(rows.groupby(["test_ratio", "dataset"]))
    figure, panels = style.panels(len(groups), max(rows["dataset"].nunique(), 2))
    for axes, ((ratio, dataset), results) in zip(panels, groups, strict=True):
        _against_rank(axes, results, "seconds", sorted(results["rank"].unique()))
        style.title(axes, f"{dataset}, test share {ratio:g}")
        axes.set(ylabel=SECONDS)
        style.log_scale(axes, "y")
    style.add_legend(figure)
    return figure


def _against_nodes(summary: pd.DataFrame, measure: str, name: str) -> Figure | None:
    rows = views.at_usual_split(summary)
    rows = rows[views.has_usual_ratio(rows)].dropna(subset=["nodes", "rank"])
    if _scored(rows).empty:
        return None
    colours = dict(zip(sorted(rows["rank"].unique()), style.RAMP * 8, strict=False))
    figure, panels = _by_dataset(rows, height=2.8)
    for axes, results in panels:
        for (label, rank), line in _scored(results).groupby(["label", "rank"]):
            look = {"color": colours[rank], "label": f"{label}, rank {rank:.0f}"}
            _line(axes, line, "nodes", measure, style.style_of(next(line.itertuples())) | look)
        axes.set(xlabel="quadrature nodes", ylabel=name, xticks=sorted(results["nodes"].unique()))
        totals = results.groupby("label")[["failed", "repeats"]].sum().query("failed > 0")
        if lines := [f"{label}, {bad} of {bad + ok}" for label, bad, ok in totals.itertuples()]:
            style.note(axes, ["failed runs", *lines])
        if measure == "seconds":
            axes.set_ylim(bottom=0)
    style.add_legend(figure, by_method=False)
    return figure


def time_by_nodes(summary: pd.DataFrame) -> Figure | None:
    return _against_nodes(summary, "seconds", SECONDS)


def rmse_by_nodes(summary: pd.DataFrame) -> Figure | None:
    return _against_nodes(summary, "rmse", RMSE)


def rmse_by_time(summary: pd.DataFrame) -> Figure | None:
    if (rows := views.at_usual_rank(_scored(views.main_rows(summary)))).empty:
        return None
    figure, panels = _by_dataset(rows, height=3)
    for axes, results in panels:
        shown = style.leave_out_above(axes, results, style.ceiling(results))
        for result, look in _by_method(shown):
            _line(
                axes, result, "seconds_mean", "rmse", {"markersize": 6} | look | {"linestyle": ""}
            )
        axes.set(xlabel=SECONDS, ylabel=RMSE)
        style.log_scale(axes, "x")
    style.add_legend(figure)
    return figure


def _curves(summary: pd.DataFrame, column: str) -> tuple[Figure, list[Axes]] | None:
    rows = views.main_rows(summary)
    if (rows := views.at_usual_rank(rows[rows[column] != ""])).empty:
        return None
    figure, panels = _by_dataset(rows, height=2.8)
    for axes, results in panels:
        for result, look in _by_method(results):
            axes.plot(*points(result[column].iloc[0]).T, **look)
    style.add_legend(figure)
    return figure, figure.axes


def rmse_by_entries(summary: pd.DataFrame) -> Figure | None:
    if not (drawn := _curves(summary, "learning_curve")):
        return None
    for axes in drawn[1]:
        axes.set(xlabel="entries seen", ylabel=RMSE)
        style.log_scale(axes, "x")
        style.log_scale(axes, "y")
    return drawn[0]


def calibration(summary: pd.DataFrame) -> Figure | None:
    if not (drawn := _curves(summary, "calibration")):
        return None
    for axes in drawn[1]:
        axes.plot([0, 1], [0, 1], color="black", linewidth=0.7, zorder=1)
        axes.set(xlabel="level of the interval", ylabel="share of test entries inside")
    return drawn[0]


class Plan(NamedTuple):
    draw: Callable[[pd.DataFrame], Figure | None]
    caption: str
    needs: str = "a scored run of a method with a rank"


_STREAMING, _NODES = "a streaming method", "bscp2"
FIGURES = {
    "rmse-by-rank": Plan(rmse_by_rank, "Test RMSE against rank"),
    "streaming-rmse": Plan(streaming_rmse, "Test RMSE of the streaming methods", _STREAMING),
    "time-by-rank": Plan(time_by_rank, "Training time against rank, for each test share"),
    "time-by-nodes": Plan(time_by_nodes, "Training time against quadrature nodes", _NODES),
    "rmse-by-nodes": Plan(rmse_by_nodes, "Test RMSE against quadrature nodes", _NODES),
    "rmse-by-time": Plan(rmse_by_time, "Test RMSE against training time", "a scored run"),
    "rmse-by-entries": Plan(
        rmse_by_entries, "Test RMSE against entries seen", f"{_STREAMING} on a random split"
    ),
    "calibration": Plan(calibration, "Coverage of predictive intervals", "a method with variances"),
    "time-split-rmse": Plan(time_split_rmse, "Test RMSE on the future", "bench --split time"),
}
