"""bscp-fit: the model of bscp-plus, swept by variational Bayes until its predictions settle."""

from collections.abc import Sequence

import numpy as np

from cptool.entries import Array, Entries, random_sample
from cptool.methods.plus import tuning
from cptool.methods.plus.filter import BSCPPlus
from cptool.methods.plus.full_filter import review_after
from cptool.methods.plus.pruning import start_pruned
from cptool.methods.plus.sweeping import SweptMethod, sweeping_nodes


class BSCPFit(SweptMethod[BSCPPlus]):
    """See docs/bscp-plus.md for the derivation."""

    filter_class = BSCPPlus
    uses = SweptMethod.uses | {"biases", "refits"}

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self.fit_parts([entries])

    def fit_parts(self, parts: Sequence[Entries]) -> None:
        """The filter gives a start from a sample."""
        counts, filter = self._count(parts), self.filter
        filter.grow(tuple(map(len, counts)))
        filter.holds_back = False
        filter.learn(sample := random_sample(parts, self.settings.seed))
        filter.seen = int(counts[0].sum())
        filter.next_review = review_after(filter.seen)
        if filter.flat:
            return
        if not filter.has_biases:
            start_pruned(filter, sample)
        sizes = tuning.SMALL_ENTRIES, tuning.LARGE_ENTRIES
        tolerance = np.interp(filter.seen, sizes, (tuning.SMALL_TOLERANCE, tuning.LARGE_TOLERANCE))
        with sweeping_nodes(filter, parts, counts, sample, filter.factors.learned_prior) as sweeper:
            self.sweeps_taken = sweeper.converge(float(tolerance), tuning.MOST_SWEEPS)
        filter.pruned = True

    def _count(self, parts: Sequence[Entries]) -> list[Array]:
        """Each node's entries."""
        counts = [np.zeros(0, np.int64)] * self.order
        for part in parts:
            for mode, size in enumerate(self.admit(part)):
                found = np.bincount(part.index[:, mode], minlength=max(size, len(counts[mode])))
                found[: len(counts[mode])] += counts[mode]
                counts[mode] = found
        return counts
