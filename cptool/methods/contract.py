"""What every method offers. Subclasses fill in the underscored hooks; checks happen here, once.

A method sees node indices, and values in the `units` that it asks for. It predicts their scores.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from cptool.entries import MAX_MODES, UNSEEN, Array, Cells, Entries, Prediction
from cptool.errors import Breakdown, CptoolError, NotApplicable
from cptool.kernels.indices import shape_of
from cptool.likelihoods.registry import LIKELIHOODS
from cptool.likelihoods.scaling import Units
from cptool.methods.posterior import Posterior
from cptool.methods.settings import Settings

State = dict[str, Array]
Sample = Callable[[], Entries] | None


def require_finite(*arrays: Array | None) -> None:
    for array in arrays:
        if array is not None and np.count_nonzero(np.isfinite(array)) < np.size(array):
            raise Breakdown


class Method(ABC):
    """A way to learn a tensor from entries. An instance is fitted once.

    Parameters
    ----------
    order
        The number of index columns. Time is one of them unless the method is `timed`.
    settings
        The method reads those named in `uses`.
    variable_mode
        The mode whose nodes are the columns of a wide table, if there is one.
    """

    uses: ClassVar[frozenset[str]] = frozenset({"rank", "seed"})
    noises: ClassVar[tuple[str, ...]] = ("gaussian",)
    """The likelihoods' kernels that it has."""
    units: Units = Units.NEAR_ONE
    timed: ClassVar[bool] = False
    """Whether it reads `Cells.time`, and not time as one more mode."""
    one_pass: ClassVar[bool] = False
    """Whether `fit` visits each entry once, so that their order matters."""
    bears_sorted_ids: ClassVar[bool] = False
    """Whether `stream` may give it a file that is sorted by an id, unshuffled."""
    sweeps_taken = 0
    tested: tuple[Array, Prediction] | None = None
    """Values that a fit also predicted without them, and those predictions."""
    tool_seconds: float | None = None
    """For a wrapper of another tool: that tool's own training time, which `bench` then reports."""

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        if not 2 <= order + self.timed <= MAX_MODES:
            raise NotApplicable(
                f"a tensor needs 2 to {MAX_MODES} modes, time included, not {order + self.timed}"
            )
        self.likelihood = LIKELIHOODS[settings.noise]
        if self.likelihood.kernel not in self.noises:
            raise NotApplicable(
                f"this method has no {settings.noise} noise; it offers {', '.join(self.noises)}"
            )
        self.order = order
        self.settings = settings
        self.variable_mode = variable_mode
        self.features: Mapping[int, Array] = {}
        """For some modes, a row of numbers for each node, which may inform its prior in a fit."""

    def own_rank(self, shape: tuple[int, ...], entries: int, sample: Sample = None) -> int | None:
        """The rank to fit such a tensor with, if the method needs no search for one."""
        return None

    @property
    def posterior(self) -> Posterior | None:
        """Its CP nodes, if it has any."""
        return self if isinstance(self, Posterior) else None

    @property
    def online(self) -> "StreamingMethod | None":
        """What learns from further entries, if anything can."""
        return None

    def fit(self, entries: Entries) -> None:
        """Learn from all the entries, with as many sweeps as the method takes."""
        self._fit(entries, self.admit(entries))

    def fit_parts(self, parts: Sequence[Entries]) -> None:
        """Fit entries whose parts may be loaded on demand. Most methods load them all."""
        self.fit(Entries.join(parts))

    def predict(self, cells: Cells, variance: bool = True) -> Prediction:
        """Predict any cells, unseen nodes included, and change nothing."""
        self._check(cells)
        prediction = Prediction(*self._predict(cells, variance))
        if any(part is not None and part.shape != (len(cells),) for part in prediction):
            raise CptoolError("a prediction must have one finite number for each cell")
        require_finite(*prediction)
        return prediction

    def predict_one(self, index: list[int]) -> float:
        """The mean of one cell. A method may have a quicker way than this."""
        return float(self.predict(Cells(index=np.array([index])), variance=False).mean[0])

    def score_one(self, index: list[int]) -> tuple[float, float]:
        """The mean and variance of one cell, or NaN for a point's. It may have a quicker way."""
        mean, variance = self.predict(Cells(index=np.array([index])))
        return mean.item(), math.nan if variance is None else variance.item()

    def preferences(self, queries: Cells, mode: int, count: int) -> Array:
        """A row for each query, which ranks the first `count` nodes of `mode` in its place."""
        cells = queries[np.arange(len(queries)).repeat(count)]
        cells.index.reshape(len(queries), count, -1)[..., mode] = np.arange(count)
        return self.predict(cells, variance=False).mean.reshape(len(queries), count)

    @abstractmethod
    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None: ...

    @abstractmethod
    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        """The variance may be left out if it is not asked for."""

    def forget(self, mode: int, index: Array) -> None:
        """Make these nodes as if they had never been seen, or refuse and change nothing."""
        if not (posterior := self.posterior) or posterior.span:
            raise NotApplicable("this method cannot forget an id; fit it again without those rows")
        prior = posterior.nodes(mode, np.full(len(index), UNSEEN))
        posterior.set_nodes(mode, index, prior, np.zeros(len(index), np.int64))

    def state(self) -> State:
        """All that was learned, as numeric arrays. They may be views of live state."""
        raise NotApplicable("this method cannot be saved")

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take over `state()` of a method made with the same arguments, to go on bit for bit."""
        raise NotApplicable("this method cannot be loaded")

    def _check(self, cells: Cells) -> None:
        if cells.order != self.order:
            raise CptoolError(f"expected {self.order} index columns, not {cells.order}")
        if self.timed and cells.time is None:
            raise NotApplicable("this method needs a time column; name it with --time")

    def admit(self, entries: Entries) -> tuple[int, ...]:
        """Refuse entries that it cannot learn from, and return the shape that they need."""
        self._check(entries)
        return shape_of(entries.index)


class StreamingMethod(Method):
    """A method that learns from each entry once, and can go on at any time."""

    one_pass = True
    default_batch_size: ClassVar[int] = 1
    spell_time: Callable[[float], str] = "{:.15g}".format
    """For remarks. A model whose times are dates replaces it."""

    @property
    def batch_size(self) -> int:
        return self.settings.batch_size or self.default_batch_size

    @property
    def online(self) -> "StreamingMethod":
        return self

    def learn(self, entries: Entries) -> Prediction:
        """Learn in batches of `batch_size`, and return each entry's prediction from before.

        A short last batch is closed, so calls with whole batches add up to one long call.
        """
        if not len(entries):
            return Prediction(np.empty(0), np.empty(0))
        before = self._learn(entries, self.admit(entries))
        if isinstance(before, Prediction):
            return before
        return Prediction(np.full(len(entries), np.nan) if before is None else before, None)

    def learn_holding_out(self, entries: Entries, held: Array) -> Prediction:
        """As `learn`, but the entries in the mask `held` are only predicted."""
        return Prediction.merged(held, self.learn(entries[~held]), self.predict(entries[held]))

    def learn_one(self, index: list[int], value: float) -> Any:
        """Learn a batch of one valid entry with no time, or change nothing.

        A method that chooses returns an array of the mean and variance that it had predicted.
        """
        entry = Entries(index=np.array([index], np.int32), value=np.array([value]))
        undo = self.undo_point(entry)
        try:  # a context manager would add a tenth to the time
            return self._learn(entry, tuple([node + 1 for node in index]))
        except BaseException:
            undo()
            raise

    @abstractmethod
    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> Prediction | Array | None:
        """Create the nodes that `shape` needs, learn, and return the predictions or the means."""

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self._learn(entries, shape)

    def undo_point(self, entries: Entries) -> Callable[[], None]:
        """A call that puts back what learning these entries has changed by the time it fails."""
        return partial(self.restore, {name: array.copy() for name, array in self.state().items()})

    def rescale(self, ratio: float, shift: float) -> None:
        """From now on, what was the value y comes as ratio * y + shift."""

    def succeed(self, earlier: Self) -> None:
        """Take over how `earlier`, whose stream this one learns afresh, talks to the user."""
        self.spell_time = earlier.spell_time

    def leverage(self, cells: Cells) -> Array:
        """The share of each learned reading that is in its own prediction."""
        raise NotImplementedError

    def remarks(self) -> list[str]:
        """What the user should know about the stream so far."""
        return []
