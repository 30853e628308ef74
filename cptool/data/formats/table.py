"""What the reader of each file format provides: named columns, in batches."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from cptool.data.arrays import text_array
from cptool.data.columns import Schema

SAMPLE_ROWS = 200


class CellError(Exception):
    """A cell cannot be read. Whoever knows the file and the column adds them to the message."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


@dataclass
class TableBatch:
    """Some rows of a table, and the line of the file on which each stands."""

    cells: pa.RecordBatch
    lines: Sequence[int]
    paused: bool = False


class TableFile(ABC):
    """An open file. `sample` holds its first rows, with every column."""

    name: str
    sample: pa.RecordBatch
    has_header = True
    declared: Schema | None = None
    """What the columns mean, if the format says so."""
    prepared = False
    """Whether it is an entry list, whose values have been through a reader before."""
    value_last = False
    """Whether the format puts ids in every column but the last."""
    separator: str | None = None
    """For text files."""
    decimal: str | None = None
    """The decimal mark, if the format fixes it."""
    unread: tuple[str, ...] = ()
    """Columns that turned up after the first rows, as JSON allows."""
    _fraction = 0.0

    @property
    def fraction_read(self) -> float | None:
        return self._fraction

    @abstractmethod
    def batches(self, wanted: Sequence[int]) -> Iterator[TableBatch]:
        """All the rows, once, with the columns at these positions."""

    def place(self, line: int) -> str:
        return f"{self.name}, {'line' if self.separator else 'row'} {line:,}"

    def close(self) -> None:  # noqa: B027
        """Let go of the file."""


def text_batch(
    rows: Sequence[Sequence[str]], names: Sequence[str], wanted: Sequence[int]
) -> pa.RecordBatch:
    columns = [text_array([row[place] for row in rows]) for place in wanted]
    return pa.RecordBatch.from_arrays(columns, [names[place] for place in wanted])
