"""Synthetic inputs, drawn from a seed that no test, data set or tuning uses."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import tensorly

from cptool.data.columns import Schema
from cptool.data.datasets.synthetic import planted_rows
from cptool.data.rows import Rows
from cptool.data.writing.entry_list import write_entry_list
from cptool.entries import Entries

SEED, RANK, NOISE = 48_611, 5, 0.3


@dataclass(frozen=True)
class Input:
    """A planted tensor of rank 5. With `skew`, a few ids have most of the entries."""

    name: str
    shape: tuple[int, ...]
    count: int
    skew: float = 0.0

    @property
    def modes(self) -> tuple[str, ...]:
        return tuple("abcdefgh"[: len(self.shape)])

    def rows(self) -> Iterator[Rows]:
        return planted_rows(self.shape, self.count, RANK, NOISE, self.skew, SEED)

    def entries(self) -> Entries:
        parts = [Entries(index=np.column_stack(rows.ids), value=rows.value) for rows in self.rows()]
        return Entries.join(parts)

    def array(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Other factors of that rank, and all their cells, with noise of 0.3 deviations."""
        rng = np.random.default_rng(SEED)
        factors = [rng.normal(size=(size, RANK)) for size in self.shape]
        array = tensorly.cp_to_tensor((None, factors))
        return factors, array + rng.normal(0, NOISE * array.std(), self.shape)

    def frame(self) -> tuple[pd.DataFrame, np.ndarray]:
        entries = self.entries()
        return pd.DataFrame(entries.index, columns=self.modes), entries.value

    def parquet(self, folder: Path) -> Path:
        """A prepared entry list, written on first use."""
        if not (path := folder / f"{self.name}.parquet").exists():
            write_entry_list(self.rows(), Schema(self.modes), path)
        return path


def with_time(entries: Entries, steps: int) -> Entries:
    """The same entries, with evenly rising times in place of their last mode."""
    time = np.arange(len(entries)) * steps // len(entries)
    return Entries(index=entries.index[:, :-1], time=time, value=entries.value)
