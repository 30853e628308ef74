"""From columns of numbers, categories and lists of tags to the matrix of a regression."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from cptool.data.arrays import distinct, is_text, to_numpy
from cptool.data.ids.text import as_ids
from cptool.data.values.numbers import any_reading
from cptool.entries import Array

logger = logging.getLogger("cptool")

_FEWEST_NODES = 2  # with a tag, since one that a single node has predicts no other
_MOST_COLUMNS, _MOST_NUMBERS = 512, 2**26
_BANDS, _MOST_BANDED = 6, 8
_NUMERIC_SHARE = 0.9  # of the cells; the rest are taken for notes such as "unknown"
_BRACKETS = re.compile(r"[\[\]{}\"]|(?<!\w)'|'(?!\w)")

Column: TypeAlias = Array | pa.Array
"""Numbers, with NaN where there is none; or text."""


def typed(name: str, cells: pa.Array, numeric: bool | None = None) -> Column:
    """As numbers if it is `numeric`, or by default if nearly all its filled cells are."""
    if numeric is not False and (
        pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)
    ):
        numbers = to_numpy(cells.cast(pa.float64(), safe=False))
    else:
        texts = as_ids(cells).cast(pa.string())
        values, which = distinct(texts)
        readings = [any_reading(text) for text in values]
        words = np.array([reading is None for reading in readings], bool)[which].sum()
        numbers = np.array(readings, float)[which]
        enough = (count := np.isfinite(numbers).sum()) >= _NUMERIC_SHARE * (count + words)
        if not (enough if numeric is None else numeric):
            return texts
        if words:
            word = values[readings.index(None)][:40]
            logger.info(f"{name} has {words:,} cell(s) such as {word!r}; they count as blank.")
    return np.where(np.isfinite(numbers), numbers, np.nan)


def is_numeric(column: Column) -> bool:
    return not (isinstance(column, pa.Array) and is_text(column.type))


class _Tags(NamedTuple):
    """The tags of each distinct cell, which of those each row has, and the rows with each tag."""

    tags: list[set[str]]
    which: Array
    counts: Counter[str]

    @classmethod
    def of(cls, column: pa.Array) -> "_Tags":
        cells, which = distinct(column)
        tags, counts = _split([cell.casefold() for cell in cells]), Counter[str]()
        for own, rows in zip(tags, np.bincount(which).tolist(), strict=True):
            counts.update(dict.fromkeys(own, rows))
        return cls(tags, which, counts)

    def shared(self) -> list[str]:
        """The tags that rows share. Empty if nearly every row has its own, as with titles."""
        shared = [tag for tag, count in self.counts.items() if count >= _FEWEST_NODES]
        return (
            shared if 10 * sum(map(self.counts.__getitem__, shared)) >= self.counts.total() else []
        )


def _split(cells: list[str]) -> list[set[str]]:
    """At bars and semicolons. At commas or spaces too, if that leaves far fewer different tags."""

    def by(marks: str) -> list[set[str]]:
        parts = (re.split(marks, _BRACKETS.sub("", cell)) for cell in cells)
        return [{tag.strip() for tag in own} - {""} for own in parts]

    best = by(r"[|;,]" if any(cell.startswith("[") for cell in cells) else "[|;]")
    for tags in map(by, ("[|;,]", r"[|;,\s]")):
        if 3 * len(set().union(*tags)) <= 2 * len(set().union(*best)):
            best = tags
    return best


def is_informative(column: Column) -> bool:
    """Whether it has different numbers, or tags that nodes share."""
    if is_numeric(column):
        return len(np.unique(column)) > 1
    return bool(_Tags.of(column).shared())


def matrix_of(columns: Iterable[Column], rows: int) -> Array:
    """A number gives its rank, which bounds outliers, and its band, for nonlinear effects."""
    columns = list(columns)
    numbers = [column for column in columns if is_numeric(column)]
    found = [it for column in numbers for it in _of_numbers(column, len(numbers) <= _MOST_BANDED)]
    tagged = [_Tags.of(column) for column in columns if not is_numeric(column)]
    tags = sorted((-it.counts[tag], at, tag) for at, it in enumerate(tagged) for tag in it.shared())
    room = max(min(_MOST_COLUMNS, _MOST_NUMBERS // max(rows, 1)) - len(found), 0)
    for _, at, tag in tags[:room]:
        found.append(np.array([tag in own for own in tagged[at].tags])[tagged[at].which])
    return np.array(found, np.float32).reshape(len(found), rows).T.copy()


def _of_numbers(numbers: Array, banded: bool) -> Iterator[Array]:
    known = np.sort(numbers[~(missing := np.isnan(numbers))])
    ranks = known.searchsorted(numbers) + known.searchsorted(numbers, "right")
    ranks = np.where(missing, 0.5, ranks / max(2 * len(known), 1))
    yield 2 * ranks - 1
    bands = np.where(missing, -1, (ranks * _BANDS).astype(int) * banded)
    if len(kinds := np.unique(bands)) > 1:
        yield from (bands == band for band in kinds)
