"""The published figures of datasets.toml that belong beside a folder's runs."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from cptool.bench.report import views
from cptool.data.datasets.catalogue import Published, catalogue


class Match(NamedTuple):
    """`rows` were scored on the same split as the figure, and at its rank if it has one."""

    dataset: str
    figure: Published
    rows: pd.DataFrame

    @property
    def label(self) -> str:
        return f"published: {self.figure.method}"


def matches(summary: pd.DataFrame) -> Iterator[Match]:
    run = set(summary["dataset"])
    for name, dataset in catalogue().items():
        for figure in dataset.published if name in run else ():
            rows = views.at(summary, dataset=name, split=figure.split)
            if not figure.split.startswith("published"):
                rows = views.at(rows, test_ratio=dataset.test_share)
            if figure.rank and rows["rank"].notna().any():
                if figure.rank not in rows["rank"].array:
                    continue
                rows = views.at(rows, rank=figure.rank)
            if rows["repeats"].any():
                yield Match(name, figure, rows)


def sources(found: list[Match]) -> str:
    """Who published each figure, and how their protocol compares."""
    notes = (f"{it.figure.method}: {it.figure.source}. {it.figure.protocol}" for it in found)
    return " ".join(dict.fromkeys(notes))
