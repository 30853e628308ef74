"""What only a fit can find out about its model, since it alone has the entries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cptool.entries import Array, Entries
from cptool.errors import Breakdown
from cptool.methods.contract import State
from cptool.model.learner import Learner
from cptool.model.training.parts import Parts

REFITS = 7  # one more fit stays within the widest gap to these seven times in eight
_MOST_TO_REFIT = 50_000
_SCORED_ENTRIES = 50_000
_FAILED = 1.25  # a refit that leaves so much more unexplained is no rival reading of the data
_TRACE = 1e-4  # of the variance, so that all exact fits are rivals


@dataclass
class FitRecord:
    """It holds only while the model has learned from just these `entries`.

    `explained` is the share of their variance, averaged over a wide table's variables.
    """

    entries: int
    explained: float
    find_refits: Callable[[], list[Array]]

    @cached_property
    def refits(self) -> list[Array]:
        """For each mode, the nodes' means in fits from other seeds: (refits, nodes, rank + 1).

        The list is empty if there are none. They are made only when the factors are read or saved.
        """
        refits, self.find_refits = self.find_refits(), list  # lets go of the entries
        return refits

    def state(self) -> State:
        refits = {f"refits{mode}": nodes for mode, nodes in enumerate(self.refits)}
        return {"explained": np.array(self.explained), **refits}

    @classmethod
    def restored(cls, entries: int, state: Mapping[str, Array]) -> "FitRecord | None":
        refits = [np.array(state[f"refits{mode}"]) for mode in range(len(state) - 1)]
        return cls(entries, float(state["explained"]), lambda: refits) if state else None


def fit_and_record(
    learner: Learner, parts: Parts, shape: tuple[int, ...], start: Callable[..., Learner]
) -> FitRecord:
    """Fit the learner, which uses up the parts. `start` gives a blank one of another `seed`."""
    method, settings = learner.method, learner.method.settings
    count = REFITS * (parts.entries <= _MOST_TO_REFIT)
    count = ("refits" in method.uses) * (count if settings.refits is None else settings.refits)
    sample = parts.sample(_SCORED_ENTRIES, settings.seed)
    kept = [parts.sample(parts.entries, settings.seed)] if count else []
    learner.fit(parts, in_order=method.timed)
    if learner.scaling.outliers and (ranges := learner.scaling.ranges):
        sample = sample[ranges.holds(sample)]
    unexplained = _unexplained(learner, sample)

    def find_refits() -> list[Array]:
        # Only their nodes are read, so refits stop where the fit began to sample.
        sampled = (own := learner.method.posterior) and own.sampled
        sweeps = learner.method.sweeps_taken if sampled else settings.sweeps
        found = []
        for seed in np.random.default_rng(settings.seed).integers(2**32, size=count).tolist():
            other = start(seed=seed, sweeps=sweeps)
            try:
                other.fit(Parts(*kept))
            except Breakdown:
                continue
            alike = other.scaling.choices == learner.scaling.choices
            if (nodes := other.method.posterior) and alike:
                means = [nodes.nodes(k, np.arange(n), False).mean for k, n in enumerate(shape)]
                found.append((_unexplained(other, sample), means))
        best = min((left for left, _ in found), default=0) if sampled else unexplained
        rivals = [means for left, means in found if left <= _FAILED * best + _TRACE]
        return [np.array(mode, np.float32) for mode in zip(*rivals, strict=True)]

    return FitRecord(parts.entries, 1 - unexplained, find_refits)


def _unexplained(learner: Learner, entries: Entries) -> float:
    errors = entries.value - learner.predict(entries, variance=False).mean
    variable = learner.scaling.variable_of(entries.index)
    variable = np.zeros(len(entries), np.int64) if variable is None else variable
    means = np.bincount(variable, entries.value) / np.bincount(variable).clip(1)
    spreads = np.bincount(variable, np.square(entries.value - means[variable]))
    varied = spreads > 0
    if not varied.any():
        return np.nan
    return float(np.mean(np.bincount(variable, np.square(errors))[varied] / spreads[varied]))
