"""A bounded sample of rows, and the test of whether two samples share more than chance gives."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cptool.entries import Array
from cptool.kernels.tags import KEY, RUN, RUN_LENGTH, VALUE_BITS

SAMPLE_SIZE = 8192  # an overlap of 1% then shows in some 80 keys
_BLOCK = 2**16
_DEVIATIONS = 4.5  # chance alone passes this about once in 300,000 tests
_RARE_CELL = 6  # pairs within a busier cell are too dependent to count
_VALUES_JUDGED = 2048


class Sample:
    """The smallest keys, each with its count. So two samples keep the same ones, up to `limit`."""

    def __init__(self) -> None:
        self._keys, self._counts = np.empty(0, np.uint64), np.empty(0, np.int64)
        self._waiting: list[Array] = []
        self._waiting_size, self.limit = 0, 2**64 - 1

    def add(self, keys: Array) -> None:
        for start in range(0, len(keys), _BLOCK):
            block = keys[start : start + _BLOCK]
            if len(kept := block[block <= self.limit]):
                self._waiting.append(kept)
                self._waiting_size += len(kept) + 20  # many small arrays weigh too
            if self._waiting_size > 4 * SAMPLE_SIZE:
                self.counted()

    def counted(self) -> tuple[Array, Array]:
        if self._waiting:
            keys, counts = np.unique(
                np.concatenate([self._keys, *self._waiting]), return_counts=True
            )
            counts[np.searchsorted(keys, self._keys)] += self._counts - 1
            self.restore(keys[:SAMPLE_SIZE], counts[:SAMPLE_SIZE])
        return self._keys, self._counts

    def scramble(self, chosen: Array) -> None:
        """Put random keys in place of the chosen ones, which keeps the sample's share of all."""
        keys, counts = map(np.copy, self.counted())
        rng = np.random.default_rng(int(keys[~chosen].sum()))
        keys[chosen], counts[chosen] = rng.integers(self.limit, size=chosen.sum(), dtype="u8"), 1
        order = np.argsort(keys)
        self.restore(keys[order], counts[order])

    def restore(self, keys: Array, counts: Array) -> None:
        self._keys, self._counts, self._waiting, self._waiting_size = keys, counts, [], 0
        self.limit = int(keys[-1]) if len(keys) >= SAMPLE_SIZE else 2**64 - 1


class Paired(NamedTuple):
    """Sorted keys, with their counts among the old rows and among the new."""

    keys: Array
    old: Array
    new: Array

    @classmethod
    def of(cls, *sides: tuple[Array, Array], limit: int = 2**64 - 1) -> "Paired":
        keys = np.union1d(*(own[own <= limit] for own, _ in sides))
        counts = np.zeros((2, len(keys)), np.int64)
        for row, (own, count) in zip(counts, sides, strict=True):
            row[np.searchsorted(keys, own[own <= limit])] = count[own <= limit]
        return cls(keys, *counts)

    @property
    def shared(self) -> int:
        return int(np.minimum(self.old, self.new).sum())

    def excess(self) -> float:
        """The keys in common beyond what repeats within each side explain; 0 unless significant.

        Were the new rows fresh draws, a key that occurs twice would be as likely to do so across
        the two sides as their sizes make it. An overlap adds only such keys.
        """
        old, new = float(self.old.sum()), float(self.new.sum())
        twice = self.old + self.new == 2
        across = int(np.count_nonzero(twice & (self.old == 1)))
        odds = 2 * old * new / max(old**2 + new**2, 1)
        natural = odds * (np.count_nonzero(twice) - across)
        # Where most keys occur more often still, finding none twice within a side is luck.
        doubt = natural + 0.2 * min(int((self.old + self.new > 2).sum()) / max(across, 1), 1)
        significant = across - natural > _DEVIATIONS * math.sqrt(doubt * (1 + odds))
        return float(across - natural) if significant else 0.0

    def by_cell(self) -> tuple["Paired", Array]:
        """The counts of whole cells, and the cell of each key."""
        cells, cell = np.unique(self.keys >> VALUE_BITS, return_inverse=True)
        return Paired(cells, np.bincount(cell, self.old), np.bincount(cell, self.new)), cell

    def pairs(self, chosen: Array) -> tuple[float, float]:
        """Among the chosen keys, the pairs of equal ones across the sides, and within a side."""
        old, new = self.old[chosen], self.new[chosen]
        return float(old @ new), float(old @ (old - 1) + new @ (new - 1)) / 2


class Sketch:
    """Samples of single rows, which survive reordering, and of runs, which seldom recur."""

    def __init__(self) -> None:
        self.rows = 0
        self.samples = {"singles": Sample(), "runs": Sample()}

    def add(self, tags: Array) -> None:
        self.rows += tags.shape[1]
        self.samples["singles"].add(tags[KEY])
        if len(runs := tags[RUN][tags[RUN] <= self.samples["runs"].limit]):
            self.samples["runs"].add(runs[runs & 1 == 1])

    def paired(self, new: "Sketch", kind: str) -> Paired:
        samples = self.samples[kind], new.samples[kind]
        return Paired.of(*[it.counted() for it in samples], limit=min(it.limit for it in samples))

    def overlap(self, new: "Sketch", values: Array) -> float:
        """About how many `new` rows, of which these are some values, are among its own."""
        singles, runs = self.paired(new, "singles"), self.paired(new, "runs")
        rate = min(self.samples["runs"].limit, new.samples["runs"].limit) / 2**64
        by_runs = runs.excess() and runs.excess() / rate + RUN_LENGTH - 1
        if not singles.excess() or not _are_copies(singles, _chance_of_equal(values)):
            return min(by_runs, new.rows)
        return min(max(by_runs, singles.shared / singles.new.sum() * new.rows), new.rows)

    def state(self) -> dict[str, Array]:
        state = {"rows": np.array(self.rows)}
        for name, sample in self.samples.items():
            state[f"{name}/keys"], state[f"{name}/counts"] = sample.counted()
        return state

    def restore(self, state: Mapping[str, Array]) -> None:
        self.rows = int(state["rows"])
        for name, sample in self.samples.items():
            sample.restore(state[f"{name}/keys"], state[f"{name}/counts"])


def _chance_of_equal(values: Array) -> float:
    counts = np.unique(values[:: len(values) // _VALUES_JUDGED + 1], return_counts=True)[1]
    return float((counts @ (counts - 1) + 2) / (counts.sum() * (counts.sum() - 1) + 2))


def _are_copies(rows: Paired, chance: float) -> bool:
    """Whether equal rows are copies, and not fresh readings of old cells that happen to agree.

    `chance` is that of any two values being equal. Two of one cell are far likelier to be.
    """
    if chance > 0.9:  # values tell next to nothing, so only all the old rows and more will do
        old, new = int(rows.old.sum()), int(rows.new.sum())
        return rows.shared >= max(RUN_LENGTH, 0.999 * old) and new > old
    cells, cell = rows.by_cell()
    natural = min(20 * chance, 0.9 + 0.1 * chance)
    if rows.shared >= max(natural * cells.shared, 1 + 8 * natural):
        return True
    # Where cells recur within a side, that shows how often their readings agree.
    rare = cells.old + cells.new <= _RARE_CELL
    (equal, equal_within), (pairs, pairs_within) = rows.pairs(rare[cell]), cells.pairs(rare)
    natural = (equal_within + 1) / (pairs_within + 2)
    variance = natural * (1 - natural) * pairs * (1 + pairs / max(pairs_within, 1))
    return pairs_within >= 30 and equal - natural * pairs > _DEVIATIONS * math.sqrt(variance)
