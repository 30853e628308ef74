"""Which rows each table and figure shows, when a folder holds several experiments."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from cptool.bench.contenders import BUILT_IN
from cptool.methods.settings import Settings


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


def main_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """One row per data set, method and rank: the usual split, test share and node count."""
    rows = at_usual_split(rows)
    return at_usual_nodes(rows[has_usual_ratio(rows)])


def at_usual_rank(rows: pd.DataFrame) -> pd.DataFrame:
    """Each data set at the rank with the most methods, and the lowest of those."""
    rank = rows.groupby("dataset")["rank"].transform(usual)
    return rows[(rows["rank"] == rank) | rows["rank"].isna()]


def is_streaming(rows: pd.DataFrame) -> pd.Series:
    return rows["batch_size"].notna()


def in_method_order(labels: Iterable[str]) -> list[str]:
    """Distinct labels: the user's own methods, then ours, then the baselines."""
    places = {name: place for place, name in enumerate(BUILT_IN)}
    return sorted(set(labels), key=lambda label: (places.get(label.split(" (")[0], -1), label))


def rank_text(rows: pd.DataFrame) -> str:
    """`, rank 3` for a title, or nothing if no method in `rows` has a rank."""
    rank = usual(rows["rank"])
    return "" if rank is None else f", rank {rank:.0f}"
