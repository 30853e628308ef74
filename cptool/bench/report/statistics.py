"""Means over repeats, and t-tests between methods."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from cptool.bench.report import views
from cptool.bench.results.runs import CURVES, MEASURES, OK, SETTINGS
from cptool.entries import Array
from cptool.methods.registry import METHODS, is_own
from cptool.methods.settings import VARIED, Settings
from cptool.metrics.registry import ALL_METRICS

SIGNIFICANCE = 0.05

# The comparisons of one method in one setting are the family that Holm's correction covers.
_FAMILY = ["dataset", "rank", "nodes", "test_ratio", "split", "method", "method_variant"]
TEST_COLUMNS = (
    *("dataset", "rank", "nodes", "test_ratio", "split", "method", "baseline", "t", "p"),
    *("paired_t", "paired_p", "p_holm", "paired_p_holm", "method_mean", "baseline_mean"),
    *("method_repeats", "baseline_repeats", "method_variant", "baseline_variant", "metric"),
)


def labelled(runs: pd.DataFrame) -> pd.DataFrame:
    """Add `variant`, the settings that set a row apart from its method's usual ones."""
    if "label" in runs:  # a choice of runs keeps the labels that they had among all
        return runs
    several_batches = runs.groupby("method")["batch_size"].transform("nunique") > 1
    variants = [_variant(*pair) for pair in zip(runs.itertuples(), several_batches, strict=True)]
    return runs.assign(variant=variants, label=list(map(label, runs["method"], variants)))


def _variant(run: Any, show_batch: bool) -> str:
    words = []
    for name in VARIED:  # the rank and the nodes have axes of their own
        value, usual = getattr(run, name), ("", getattr(Settings, name))
        if name not in ("rank", "nodes", "batch_size") and value == value and value not in usual:
            words.append(value if isinstance(value, str) else f"{name.replace('_', ' ')} {value:g}")
    words += [f"batch {run.batch_size:.0f}"] if show_batch else []
    return ", ".join(
        words + [word.replace("_", " ").replace("=", " ", 1) for word in run.settings.split()]
    )


def label(method: str, variant: str) -> str:
    return f"{method} ({variant})" if variant else method


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """A row per setting: the mean and sample deviation of each measure over the good repeats."""
    keys = [*SETTINGS, "variant", "label"]
    runs = labelled(runs)
    runs = runs.assign(good=runs["status"] == OK, reason=runs["status"].mask(runs["status"] == OK))
    summary = runs.groupby(keys, dropna=False, sort=False).agg(
        repeats=("good", "sum"),
        failed=("reason", "count"),
        **{f"{name}_{how}": (name, how) for name in MEASURES for how in ("mean", "std")},
        status=("reason", "first"),
        **{name: (name, "max") for name in CURVES},  # only the first repeat has them
    )
    return summary.fillna({"status": OK}).reset_index()


def tier(method: str) -> int:
    """0 for a baseline, 1 for ours and 2 for the user's own. Each is tested against those below."""
    return 2 if is_own(method) else int(method in METHODS and METHODS[method].ours)


def t_tests(runs: pd.DataFrame, wanted: Sequence[str] = ()) -> pd.DataFrame:
    """Two-sided tests of the leading metric. A negative t favours the method."""
    good = labelled(runs)[runs["status"] == OK]
    splits = good.groupby(["dataset", "test_ratio", "split"], sort=False)
    rows = [
        row
        for _, rivals in splits
        for row in _comparisons(rivals, views.metrics_of(rivals, wanted, "{}")[0])
    ]
    tests = pd.DataFrame(rows, columns=TEST_COLUMNS)
    for column in ("p", "paired_p"):
        families = tests.groupby(_FAMILY, dropna=False)[column]
        tests[f"{column}_holm"] = families.transform(lambda p: holm(p.to_numpy(float)))
    return tests


def _comparisons(rivals: pd.DataFrame, metric: str) -> Iterator[dict[str, Any]]:
    variants = rivals.dropna(subset=metric).groupby(
        ["label", "rank", "nodes"], dropna=False, sort=False
    )
    samples = [
        (next(runs.itertuples()), dict(zip(runs["repeat"], runs[metric], strict=True)))
        for _, runs in variants
    ]
    for ours, our_scores in samples:
        for theirs, their_scores in samples:
            if tier(ours.method) > tier(theirs.method) and _comparable(ours, theirs):
                yield _setting(ours, theirs) | _tests(our_scores, their_scores, metric)


def _comparable(ours: Any, theirs: Any) -> bool:
    """A setting that a method ignores is blank, and matches any value."""
    pairs = ((ours.rank, theirs.rank), (ours.nodes, theirs.nodes))
    return all(a == b or math.isnan(a) or math.isnan(b) for a, b in pairs)


def _setting(ours: Any, theirs: Any) -> dict[str, Any]:
    return {
        **{name: getattr(ours, name) for name in ("dataset", "test_ratio", "split", "method")},
        "rank": np.fmax(ours.rank, theirs.rank),
        "nodes": np.fmax(ours.nodes, theirs.nodes),
        "baseline": theirs.method,
        "method_variant": ours.variant,
        "baseline_variant": theirs.variant,
    }


def _tests(ours: dict[int, float], theirs: dict[int, float], metric: str) -> dict[str, Any]:
    loss = ALL_METRICS[metric].loss
    a, b = np.array(list(ours.values())), np.array(list(theirs.values()))
    differences = np.array([loss(ours[it]) - loss(theirs[it]) for it in ours if it in theirs])
    return {
        **dict(zip(("t", "p"), student(loss(a), loss(b)), strict=True)),
        **dict(zip(("paired_t", "paired_p"), paired(differences), strict=True)),
        "method_mean": a.mean(),
        "baseline_mean": b.mean(),
        "method_repeats": len(a),
        "baseline_repeats": len(b),
        "metric": metric,
    }


def student(a: Array, b: Array) -> tuple[float, float]:
    """t and p of the two-sample test with pooled variance."""
    squares = (_squares(a) + _squares(b)) * (1 / len(a) + 1 / len(b))
    return _t_and_p(np.mean(a - b[0]) - np.mean(b - b[0]), squares, len(a) + len(b) - 2)


def paired(differences: Array) -> tuple[float, float]:
    if not (count := len(differences)):
        return math.nan, math.nan
    return _t_and_p(differences.mean(), _squares(differences) / count, count - 1)


def _squares(sample: Array) -> float:
    # Shifting first gives exactly zero for equal numbers, which rounding in the mean would spoil.
    return float(np.var(sample - sample[0]) * len(sample))


def _t_and_p(difference: float, squares: float, freedom: int) -> tuple[float, float]:
    if freedom < 1:
        return math.nan, math.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        t = float(difference / np.sqrt(squares / freedom))
    return t, float(2 * stdtr(freedom, -abs(t)))


def holm(p: Array) -> Array:
    """Holm's step-down adjustment. Blanks stay blank and are not counted as tests."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
