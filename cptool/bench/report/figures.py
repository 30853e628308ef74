"""The figures. Each picks its rows of the summary, and draws them with their `score`."""

from collections.abc import Callable, Iterator
from functools import partial
from textwrap import fill
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cptool.bench.report import protocols, published, style, views
from cptool.bench.report.style import Look
from cptool.bench.report.tables import number_text, scale_of
from cptool.bench.results.runs import points
from cptool.bench.splits import KINDS
from cptool.metrics.registry import ALL_METRICS
from cptool.text import natural_order

SECONDS = "training time (s)"
COMPARED = ("BS-CP1", "BS-CP2", "POST", "CP-ALS", "Tucker-ALS")

Looks = dict[str, Look]
Panel = Callable[[Axes, pd.DataFrame, Looks], None]


def _axis_name(metric: str) -> str:
    return f"test {ALL_METRICS[metric].label}"


def _titled(rows: pd.DataFrame, rank: bool = False) -> pd.DataFrame:
    """Add `panel`, the title under which each row is drawn."""
    titles = pd.Series("", rows.index)
    for (dataset, split), results in rows.groupby(["dataset", "split"]):
        title = dataset if split == "random" else f"{dataset}, {split.removeprefix('published:')}"
        titles[results.index] = title + (views.rank_text(results) if rank else "")
    return rows.assign(panel=titles)


def _banded(groups: list[tuple[str, pd.DataFrame]], draw: Panel) -> Figure | None:
    """A band of panels for each group of curves, with a legend of its own."""
    if not (titles := list(dict.fromkeys(it for _, rows in groups for it in rows["panel"]))):
        return None
    figure, bands = style.panels([title for title, _ in groups], len(titles))
    for (_, rows), (band, panels) in zip(groups, bands, strict=True):
        looks = style.looks(rows)
        for title, axes in zip(sorted(titles, key=natural_order), panels, strict=True):
            if (results := rows[rows["panel"] == title]).empty:
                axes.set_axis_off()
                continue
            style.title(axes, title)
            draw(axes, results, looks)
        style.add_legend(band, looks)
    return figure


def _each(rows: pd.DataFrame, looks: Looks) -> Iterator[tuple[pd.DataFrame, Look]]:
    for label in reversed(looks):  # ours are drawn last, to lie on top
        if len(results := rows[rows["label"] == label]):
            yield results, looks[label]


def _line(axes: Axes, rows: pd.DataFrame, x: str, look: Look) -> None:
    rows = rows.sort_values(x)
    axes.errorbar(rows[x], rows["score"], rows["spread"], fmt="none", ecolor=look["color"], lw=0.7)
    axes.plot(rows[x], rows["score"], **look)


def _rank_panel(all_rows: pd.DataFrame, name: str) -> Panel:
    ranks = sorted(all_rows["rank"].dropna().unique())

    def draw(axes: Axes, rows: pd.DataFrame, looks: Looks) -> None:
        axes.set(xlabel="rank", ylabel=name, xticks=ranks, xlim=(ranks[0] - 0.5, ranks[-1] + 0.5))
        if name != SECONDS:
            rows = style.leave_out_above(axes, rows, style.ceiling(rows))
        for results, look in _each(rows, looks):
            if results["rank"].isna().all():
                results = pd.concat([results.assign(rank=rank) for rank in ranks])
            _line(axes, results, "rank", look)
        if name == SECONDS:
            style.log_scale(axes, "y")

    return draw


def comparison(rows: pd.DataFrame, metric: str) -> Figure | None:
    groups = []
    for protocol, results in protocols.by_protocol(_titled(rows)).items():
        results = results[results["role"].isin(COMPARED)]
        if results["role"].isin(protocols.PAIR).nunique() == 2:
            usual = {role: it.strong.method for role, it in protocols.BASELINES.items()}
            method = results["role"].map(usual).fillna(results["method"])
            groups.append(
                (protocol.capitalize(), results.assign(label=results["role"], method=method))
            )
    return _banded(groups, _rank_panel(rows, _axis_name(metric)))


def score_by_rank(rows: pd.DataFrame, metric: str) -> Figure | None:
    if (rows := rows.dropna(subset="score"))["rank"].nunique() < 2:
        return bars(rows, metric)
    return _banded(style.readable_groups(_titled(rows)), _rank_panel(rows, _axis_name(metric)))


def _timed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(score=rows["seconds_mean"], spread=rows["seconds_std"])


def time_by_rank(rows: pd.DataFrame, metric: str) -> Figure | None:
    rows = _timed(rows).dropna(subset=["rank", "score"])
    if views.is_streaming(rows).any():
        rows = rows[views.is_streaming(rows)]
    rows = _titled(rows)
    groups = style.readable_groups(rows)
    if (rows.groupby("dataset")["test_ratio"].nunique() > 1).any():
        groups = [
            (f"{title} test share {share:g}".strip().capitalize(), group)
            for share, results in _at_common_shares(rows).groupby("test_ratio")
            for title, group in style.readable_groups(results)
        ]
    return _banded(groups, _rank_panel(rows, SECONDS))


def _at_common_shares(rows: pd.DataFrame) -> pd.DataFrame:
    """The test shares that were run on every data set, and the methods that have them all."""
    shared = rows.groupby("test_ratio")["dataset"].transform("nunique") == rows["dataset"].nunique()
    rows = rows[shared] if shared.any() else rows
    cases = rows["panel"] + rows["test_ratio"].astype(str)
    everywhere = cases.groupby(rows["label"]).transform("nunique") == cases.nunique()
    return rows[everywhere] if everywhere.any() else rows


def _against_nodes(rows: pd.DataFrame, name: str) -> Figure | None:
    rows = _titled(rows.dropna(subset=["nodes", "rank"]))
    totals = rows.groupby(["panel", "label"])[["failed", "repeats"]].sum().query("failed > 0")

    def draw(axes: Axes, results: pd.DataFrame, looks: Looks) -> None:
        for line, look in _each(results, looks):
            _line(axes, line, "nodes", look)
        axes.set(xlabel="quadrature nodes", ylabel=name, xticks=sorted(results["nodes"].unique()))
        if lines := [
            f"{label}, {bad} of {bad + good}"
            for (panel, label), bad, good in totals.itertuples()
            if panel == results["panel"].iloc[0]
        ]:
            style.note(axes, ["failed runs", *lines])
        if name == SECONDS:
            axes.set_ylim(bottom=0)

    labels = [f"{row.label}, rank {row.rank:.0f}" for row in rows.itertuples()]
    return _banded(style.readable_groups(rows.assign(label=labels).dropna(subset="score")), draw)


def score_by_time(rows: pd.DataFrame, metric: str) -> Figure | None:
    """Of many methods, only those are named that no quicker one beats on some data set."""
    rows = _titled(views.at_usual_rank(rows.dropna(subset="score")), rank=True)
    named = set(rows["label"])
    if len(named) > style.MOST_CURVES:
        quickest = rows.sort_values("seconds_mean")
        named = set(
            quickest["label"][quickest["loss"] == quickest.groupby("panel")["loss"].cummin()]
        )
    others = rows[~rows["label"].isin(named)]

    def draw(axes: Axes, results: pd.DataFrame, looks: Looks) -> None:
        rest = others[others["panel"] == results["panel"].iloc[0]]
        axes.set(xlabel=SECONDS, ylabel=_axis_name(metric))
        top = style.ceiling(pd.concat([results, rest]))
        for result, look in _each(style.leave_out_above(axes, results, top), looks):
            _line(axes, result, "seconds_mean", {"markersize": 6} | look | {"linestyle": ""})
        rest = rest[rest["score"] <= top]
        axes.plot(rest["seconds_mean"], rest["score"], ".", color="0.7", zorder=1)
        style.log_scale(axes, "x")

    title = "Grey dots: methods that a quicker one beats" if len(others) else ""
    shown = rows.set_index("label").loc[views.in_method_order(named)].reset_index()
    return _banded([(title, shown)], draw)


def _curves(rows: pd.DataFrame, column: str, finish: Callable[[Axes], None]) -> Figure | None:
    def draw(axes: Axes, results: pd.DataFrame, looks: Looks) -> None:
        for result, look in _each(results, looks):
            axes.plot(*points(result[column].iloc[0]).T, **look)
        finish(axes)

    rows = _titled(views.at_usual_rank(rows[rows[column] != ""]), rank=True)
    return _banded(style.readable_groups(rows), draw)


def learning_curves(rows: pd.DataFrame, metric: str) -> Figure | None:
    def finish(axes: Axes) -> None:
        axes.set(xlabel="entries seen", ylabel=_axis_name("rmse"))
        style.log_scale(axes, "x")
        style.log_scale(axes, "y")

    return _curves(rows, "learning_curve", finish)


def calibration(rows: pd.DataFrame, metric: str) -> Figure | None:
    def finish(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], color="black", linewidth=0.7, zorder=1)
        axes.set(xlabel="level of the interval", ylabel="share of test entries inside")

    return _curves(rows, "calibration", finish)


def bars(rows: pd.DataFrame, metric: str) -> Figure | None:
    if (rows := views.at_usual_rank(rows.dropna(subset="score"))).empty:
        return None
    cases = sorted(_titled(rows, True).groupby("panel"), key=lambda it: natural_order(it[0]))
    lines = [line.split("\n") for line in map(_wrapped, rows["label"])]
    height = 0.7 + max(len(it) for _, it in cases) * (0.07 + 0.12 * max(map(len, lines)))
    width = 2.4 + 0.055 * max(len(line) for label in lines for line in label)
    figure, [(_, panels)] = style.panels([""], len(cases), height, width)
    figure.set_layout_engine("constrained", wspace=0.08)
    for axes, (title, results) in zip(panels, cases, strict=True):
        style.title(axes, title)
        _bar_panel(axes, pd.concat([results, _published(results, metric)]), metric)
    return figure


def _wrapped(label: str) -> str:
    return fill(label, 40)


def _published(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    found = [it for it in published.matches(rows) if metric in it.figure.scores]
    scores = pd.Series([it.figure.scores[metric] for it in found], dtype=float)
    loss = ALL_METRICS[metric].loss(scores)
    return pd.DataFrame({"label": "published", "score": scores, "loss": loss, "spread": 0.0})


def _bar_panel(axes: Axes, rows: pd.DataFrame, metric: str) -> None:
    top, scale = max(style.ceiling(rows), 0), scale_of(rows)
    left = min(rows["score"].min(), 0)
    right = top + 0.45 * (top - left) or 1
    ordered: list[Any] = list(rows.sort_values("loss", ascending=False).itertuples())
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    for place, result in enumerate(ordered):
        beyond = result.score > top
        look: Look = {"color": style.usual_colour(result.method), "alpha": 0.3 if beyond else 1}
        if result.label == "published":
            look = {"color": "white", "edgecolor": "black", "hatch": "////", "linewidth": 0.7}
        axes.barh(place, result.score, xerr=result.spread, error_kw={"lw": 0.7}, **look)
        text = number_text(result.score, scale) + " →" * beyond
        axes.text(right, place, text, ha="right", va="center", fontsize=7, bbox=backing)
    axes.set_yticks(range(len(ordered)), [_wrapped(it.label) for it in ordered], fontsize=7)
    axes.set(xlabel=_axis_name(metric), xlim=(left, right), ylim=(-0.7, len(ordered) - 0.3))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.grid(False, axis="y")


def _streaming_rows(summary: pd.DataFrame) -> pd.DataFrame:
    rows = views.main_rows(summary)
    return rows[views.is_streaming(rows)]


def _every_share(summary: pd.DataFrame) -> pd.DataFrame:
    return views.at_usual_nodes(views.at_usual_split(summary))


def _every_node_count(summary: pd.DataFrame) -> pd.DataFrame:
    rows = views.at_usual_split(summary)
    return rows[views.has_usual_ratio(rows)]


def _split_rows(kind: str, summary: pd.DataFrame) -> pd.DataFrame:
    return views.usual_rows(summary[summary["split"].str.split(":").str[0] == kind])


class FigurePlan(NamedTuple):
    """`draw` gives None if the rows hold nothing for it; `needs` then says what they lack."""

    draw: Callable[[pd.DataFrame, str], Figure | None]
    caption: str
    needs: str = ""
    rows: Callable[[pd.DataFrame], pd.DataFrame] = views.main_rows


_RANKED, _STREAMING = "a scored run of a method with a rank", "a streaming method"
FIGURES = {
    "comparison": FigurePlan(
        comparison,
        "Test {} of BS-CP1 and BS-CP2 beside POST, CP-ALS and Tucker-ALS",
        "bscp1 or bscp2, and post, cp-als or tucker-als",
    ),
    "{}-by-rank": FigurePlan(score_by_rank, "Test {} by method and rank", "a scored run"),
    "streaming-{}": FigurePlan(
        bars, "Test {} of the streaming methods", _STREAMING, _streaming_rows
    ),
    "time-by-rank": FigurePlan(time_by_rank, "Training time against rank", _RANKED, _every_share),
    "time-by-nodes": FigurePlan(
        lambda rows, _: _against_nodes(_timed(rows), SECONDS),
        "Training time against quadrature nodes",
        "bscp2",
        _every_node_count,
    ),
    "{}-by-nodes": FigurePlan(
        lambda rows, metric: _against_nodes(rows, _axis_name(metric)),
        "Test {} against quadrature nodes",
        "bscp2",
        _every_node_count,
    ),
    "{}-by-time": FigurePlan(score_by_time, "Test {} against training time", "a scored run"),
    "rmse-by-entries": FigurePlan(
        learning_curves, "Test RMSE against entries seen", f"{_STREAMING} on a random split"
    ),
    "calibration": FigurePlan(
        calibration, "Coverage of predictive intervals", "a method with variances"
    ),
    **{
        f"{kind}-split-{{}}": FigurePlan(
            bars, f"Test {{}}: {kind} split", rows=partial(_split_rows, kind)
        )
        for kind in KINDS
        if kind != "random"
    },
}
"""By the name of the file. In names and captions, `{}` stands for the metric."""
