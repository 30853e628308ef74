"""bscp-fit: the model of bscp-plus, swept by variational Bayes, and sampled where that pays."""

import logging
import math
from collections.abc import Sequence

import numpy as np

from cptool.entries import Array, Entries, random_sample
from cptool.methods.contract import Sample
from cptool.methods.plus import tuning
from cptool.methods.plus.array_sums import FilledArray
from cptool.methods.plus.filter import BSCPPlus
from cptool.methods.plus.full_filter import review_after
from cptool.methods.plus.priors import Priors, presence_features
from cptool.methods.plus.pruning import start_pruned
from cptool.methods.plus.sampling import draw, is_unsure, rounds_for
from cptool.methods.plus.sweeping import SweptMethod, sweeping_nodes

logger = logging.getLogger("cptool")


class BSCPFit(SweptMethod[BSCPPlus]):
    """See docs/methods/bscp-plus.md for the derivation."""

    filter_class = BSCPPlus
    uses = SweptMethod.uses | {"biases", "refits"}

    def own_rank(self, shape: tuple[int, ...], entries: int, sample: Sample = None) -> int:
        """A generous one, since the learned priors switch off what the data do not need."""
        enough = math.prod(sorted(shape)[:-1])  # for any tensor of this shape
        few = entries < tuning.FEWEST_FOR_HIGH_RANK or enough <= tuning.LOW_RANK
        costly = sum(shape) > tuning.MANY_FOR_A_FIT
        return tuning.LOW_RANK if few or costly else tuning.HIGH_RANK

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self.fit_parts([entries])

    def fit_parts(self, parts: Sequence[Entries]) -> None:
        self._sweep(parts)

    def _sweep(self, parts: Sequence[Entries], pilot_rounds: int = 0) -> None:
        """The filter gives a start from a sample."""
        counts, filter = self._count(parts), self.filter
        filter.grow(tuple(map(len, counts)))
        filter.holds_back = False
        filter.learn(sample := random_sample(parts, self.settings.seed))
        filter.seen = int(counts[0].sum())
        filter.next_review = review_after(filter.seen)
        if filter.flat:
            return
        presence = presence_features(parts, counts, self.settings.seed) if filter.has_biases else {}
        local = not (self.settings.device or self.settings.scheduler)
        array = FilledArray.of(parts, counts) if local and self.likelihood.conjugate else None
        if not filter.has_biases:
            start_pruned(filter, sample, array)
        priors, sampled = Priors(filter.factors, counts, self.features, presence), False
        sizes = tuning.SMALL_ENTRIES, tuning.LARGE_ENTRIES
        tolerance = np.interp(filter.seen, sizes, (tuning.SMALL_TOLERANCE, tuning.LARGE_TOLERANCE))
        with sweeping_nodes(filter, array or parts, counts, sample, priors.learned) as sweeper:
            if pilot_rounds or self._may_sample(counts):
                self.sweeps_taken = sweeper.converge(tuning.SAMPLING_TOLERANCE, tuning.MOST_SWEEPS)
                sampled = bool(pilot_rounds) or is_unsure(filter, sample)
            if not sampled:
                left = tuning.MOST_SWEEPS - self.sweeps_taken
                self.sweeps_taken += sweeper.converge(float(tolerance), left)
        priors.widen()
        filter.pruned = True
        if sampled:
            draw(filter, Entries.join(parts), counts, priors, pilot_rounds or rounds_for(counts))
        if sampled and not pilot_rounds:
            rounds = max(int(rounds_for(counts) * tuning.PILOT_ROUNDS), tuning.FEWEST_ROUNDS)
            self._calibrate(sample, lambda pilot, most: pilot._sweep([most], rounds))

    def _may_sample(self, counts: list[Array]) -> bool:
        """Plain CP is read for its factors, and a link leaves no room for the draws' correction."""
        settings = self.settings
        if settings.sweeps or self.likelihood.link or not self.filter.has_biases:
            return False
        if (affordable := rounds_for(counts) > 0) and (settings.device or settings.scheduler):
            logger.info("On a device or a cluster, the fit sweeps but does not sample.")
            return False
        return affordable

    def _count(self, parts: Sequence[Entries]) -> list[Array]:
        """Each node's entries."""
        counts = [np.zeros(len(self.features.get(k, ())), np.int64) for k in range(self.order)]
        for part in parts:
            for mode, size in enumerate(self.admit(part)):
                found = np.bincount(part.index[:, mode], minlength=max(size, len(counts[mode])))
                found[: len(counts[mode])] += counts[mode]
                counts[mode] = found
        return counts
