"""A bounded sample of rows, and the test of whether two samples share more than chance gives."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cptool.data.key_sample import LARGEST_KEY, KeySample
from cptool.entries import Array
from cptool.kernels.tags import KEY, RUN, RUN_LENGTH, VALUE_BITS

SAMPLE_SIZE = 8192  # an overlap of 1% then shows in some 80 keys
_DEVIATIONS = 4.5  # chance alone passes this about once in 300,000 tests
_RARE_CELL = 6  # pairs within a busier cell are too dependent to count
_VALUES_JUDGED = 2048


class Paired(NamedTuple):
    """Sorted keys, with their counts among the old rows and among the new."""

    keys: Array
    old: Array
    new: Array

    @classmethod
    def of(cls, *sides: tuple[Array, Array], limit: int = LARGEST_KEY) -> "Paired":
        """From each side's sorted keys and their counts."""
        both = np.concatenate([own[own <= limit] for own, _ in sides])
        keys = np.unique(both, return_counts=True)[
            0
        ]  # which sorts; hashing takes ten times as long
        counts = np.zeros((2, len(keys)), np.int64)
        for row, (own, count) in zip(counts, sides, strict=True):
            row[np.searchsorted(keys, own[own <= limit])] = count[own <= limit]
        return cls(keys, *counts)

    @property
    def shared(self) -> int:
        return int(np.minimum(self.old, self.new).sum())

    def excess(self) -> float:
        """The keys in common beyond what repeats within each side explain; 0 unless significant.

        Of the keys that occur twice, some do so within one side and some once in each. If the new
        rows are fresh, the sides' sizes fix the odds between these. An overlap adds to the second.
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
    """Samples of the keys of single rows, and of runs of rows.

    Single rows show an overlap in any order. Runs show it even where rows repeat by nature.
    """

    def __init__(self) -> None:
        self.rows = 0
        self.samples = {"singles": KeySample(SAMPLE_SIZE), "runs": KeySample(SAMPLE_SIZE)}

    def add(self, tags: Array) -> None:
        self.rows += tags.shape[1]
        self.samples["singles"].add(tags[KEY])
        if len(runs := tags[RUN].compress(tags[RUN] <= self.samples["runs"].limit)):
            self.samples["runs"].add(runs.compress(runs & 1 == 1))

    def paired(self, new: "Sketch", kind: str) -> Paired:
        samples = self.samples[kind], new.samples[kind]
        return Paired.of(*[it.counted() for it in samples], limit=min(it.limit for it in samples))

    def overlap(self, new: "Sketch", values: Array) -> float:
        """About how many `new` rows are among its own. `values` is a sample of theirs."""
        singles, runs = self.paired(new, "singles"), self.paired(new, "runs")
        rate = min(self.samples["runs"].share, new.samples["runs"].share)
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
    if chance > 0.9:  # values tell nothing, so count only a file with all old rows, and more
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
