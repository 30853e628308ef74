"""Which rows, and which metric, each table and figure shows of a folder's experiments."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from cptool.bench.contenders import BUILT_IN
from cptool.errors import CptoolError
from cptool.methods.settings import Settings
from cptool.metrics.registry import ALL_METRICS, RANKING_METRICS
from cptool.text import natural_order

USUAL_METRICS = ("rmse", *RANKING_METRICS)


class Selection(NamedTuple):
    """What the user wants to see. An empty list means all, or the usual metrics."""

    datasets: Sequence[str] = ()
    methods: Sequence[str] = ()
    ranks: Sequence[int] = ()
    metrics: Sequence[str] = ()

    @property
    def narrows(self) -> bool:
        return bool(self.datasets or self.methods or self.ranks)

    def check(self) -> None:
        for name in self.metrics:
            if name not in ALL_METRICS:
                known = ", ".join(ALL_METRICS)
                raise CptoolError(f"there is no metric {name!r}; choose from {known}")

    def of(self, runs: pd.DataFrame) -> pd.DataFrame:
        """A method without a rank is kept for any rank."""
        self.check()
        kept = runs
        for column, wanted in zip(("dataset", "method", "rank"), self, strict=False):
            there = [int(it) if column == "rank" else it for it in runs[column].dropna().unique()]
            if absent := [value for value in wanted if value not in there]:
                held = ", ".join(map(str, sorted(there))) or "none"
                raise CptoolError(f"no run has the {column} {absent[0]}; the folder has {held}")
            if wanted:
                kept = kept[kept[column].isin(wanted) | kept[column].isna()]
        if kept.empty:
            raise CptoolError("no run has that data set, method and rank together")
        return kept


def metrics_of(rows: pd.DataFrame, wanted: Sequence[str], column: str = "{}_mean") -> list[str]:
    """The wanted metrics that these rows have, or else the usual ones. The first one leads."""
    for names in (wanted, USUAL_METRICS):
        if found := [name for name in names if rows[column.format(name)].notna().any()]:
            return found
    return [USUAL_METRICS[0]]


def scored_by(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Add `score` and `spread`, its mean and deviation, and `loss`, in which lower is better."""
    score = rows[f"{metric}_mean"]
    return rows.assign(
        score=score, spread=rows[f"{metric}_std"], loss=ALL_METRICS[metric].loss(score)
    )


def usual(values: pd.Series, preferred: Any = None) -> Any:
    """`preferred` if it occurs, or else the commonest value. None if all are blank."""
    if (values == preferred).any():
        return preferred
    return next(iter(values.mode()), None)


def at(rows: pd.DataFrame, **settings: Any) -> pd.DataFrame:
    """The rows with these settings. A row that ignores a setting has every value of it."""
    for name, value in settings.items():
        rows = rows[(rows[name] == value) | rows[name].isna()]
    return rows


def has_usual_ratio(rows: pd.DataFrame) -> pd.Series:
    """Whether a row has the test share with which most was run on its data set."""
    return rows["test_ratio"] == rows.groupby(["dataset", "split"])["test_ratio"].transform(usual)


def at_usual_nodes(rows: pd.DataFrame) -> pd.DataFrame:
    nodes = rows.groupby(["dataset", "split", "method"])["nodes"].transform(usual, Settings.nodes)
    return rows[(rows["nodes"] == nodes) | rows["nodes"].isna()]


def at_usual_split(rows: pd.DataFrame) -> pd.DataFrame:
    return at(rows, split=usual(rows["split"], "random"))


def usual_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """One row per data set, split, method and rank: the usual test share and node count."""
    return at_usual_nodes(rows[has_usual_ratio(rows)])


def main_rows(rows: pd.DataFrame) -> pd.DataFrame:
    return usual_rows(at_usual_split(rows))


def at_usual_rank(rows: pd.DataFrame) -> pd.DataFrame:
    """Each data set and split at the rank with the most methods, and the lowest of those."""
    rank = rows.groupby(["dataset", "split"])["rank"].transform(usual)
    return rows[(rows["rank"] == rank) | rows["rank"].isna()]


def is_streaming(rows: pd.DataFrame) -> pd.Series:
    return rows["batch_size"].notna()


def in_method_order(labels: Iterable[str]) -> list[str]:
    """Distinct labels: the user's own methods, then ours, then the baselines."""
    places = {name: place for place, name in enumerate(BUILT_IN)}
    return sorted(
        set(labels), key=lambda it: (places.get(it.split(" (")[0], -1), natural_order(it))
    )


def rank_text(rows: pd.DataFrame) -> str:
    """`, rank 3` for a title, or nothing if no method in `rows` has a rank."""
    rank = usual(rows["rank"])
    return "" if rank is None else f", rank {rank:.0f}"


def split_text(split: str) -> str:
    """`rolling:6` as `rolling split (6)`."""
    kind, _, detail = split.partition(":")
    return f"{kind} split ({detail})" if detail else f"{kind} split"
