"""What every method offers. Subclasses fill in the underscored hooks; checks happen here, once."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.errors import Breakdown, CptoolError, NotApplicable
from cptool.kernels.indices import shape_of
from cptool.methods.settings import MAX_ORDER, Settings
from cptool.metrics import is_yes_no

State = dict[str, Array]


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
    timed: ClassVar[bool] = False
    """Whether it reads `Cells.time`, and not time as one more mode."""
    one_pass: ClassVar[bool] = False
    """Whether `fit` visits each entry once, so that their order matters."""

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        if not 2 <= order + self.timed <= MAX_ORDER:
            raise NotApplicable(
                f"a tensor needs 2 to {MAX_ORDER} modes, time included, not {order + self.timed}"
            )
        if settings.noise not in self.noises:
            raise NotApplicable(
                f"this method has no {settings.noise} noise; it offers {', '.join(self.noises)}"
            )
        self.order = order
        self.settings = settings
        self.variable_mode = variable_mode

    def fit(self, entries: Entries) -> None:
        """Learn from all the entries, with as many sweeps as the method takes."""
        if not len(entries):
            raise CptoolError("there are no entries to learn from")
        self._fit(entries, self._admit(entries))

    def fit_parts(self, parts: Sequence[Entries]) -> None:
        """Fit entries whose parts may be loaded on demand. Most methods load them all."""
        self.fit(Entries.join(parts))

    def fit_holding_out(self, entries: Entries, held: Array) -> Prediction:
        """Fit the entries outside the mask `held`, and predict those inside it."""
        self.fit(entries[~held])
        return self.predict(entries[held])

    def predict(self, cells: Cells, variance: bool = True) -> Prediction:
        """Predict any cells, unseen nodes included, and change nothing."""
        self._check(cells)
        prediction = self._predict(cells, variance)
        if not all(np.isfinite(numbers).all() for numbers in prediction if numbers is not None):
            raise Breakdown("the method diverged on these values; standardise them or use another")
        return prediction

    def predict_one(self, index: list[int]) -> float:
        """The mean of one cell. A method may have a quicker way than this."""
        return float(self.predict(Cells(index=np.array([index])), variance=False).mean[0])

    @abstractmethod
    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None: ...

    @abstractmethod
    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        """The variance may be left out if it is not asked for."""

    @abstractmethod
    def state(self) -> State:
        """All that was learned, as numeric arrays. They may be views of live state."""

    @abstractmethod
    def restore(self, state: Mapping[str, Array]) -> None:
        """Take over `state()` of a method made with the same arguments, to go on bit for bit."""

    def _check(self, cells: Cells) -> None:
        if cells.order != self.order:
            raise CptoolError(f"expected {self.order} index columns, not {cells.order}")
        if self.timed and cells.time is None:
            raise NotApplicable("this method needs a time column; name it with --time")

    def _admit(self, entries: Entries) -> tuple[int, ...]:
        """Refuse entries that a kernel must not see, and return the shape that they need."""
        self._check(entries)
        if not np.isfinite(entries.value).all():
            raise CptoolError("values must be finite")
        if self.settings.noise == "binary" and not is_yes_no(entries.value):
            other = entries.value[(entries.value != 0) & (entries.value != 1)][0]
            raise CptoolError(f"binary noise takes the values 0 and 1 only, not {other:g}")
        return shape_of(entries.index)


class StreamingMethod(Method):
    """A method that can learn from each entry once, and go on at any time."""

    one_pass = True
    default_batch_size: ClassVar[int] = 1

    @property
    def batch_size(self) -> int:
        return self.settings.batch_size or self.default_batch_size

    def learn(self, entries: Entries) -> Array:
        """Learn in batches of `batch_size`, and return each entry's mean from before it was seen.

        A short last batch is closed, so calls with whole batches add up to one long call.
        """
        if not len(entries):
            return np.empty(0)
        return self._learn(entries, self._admit(entries))

    def learn_one(self, index: list[int], value: float) -> None:
        """Learn a batch of one entry. A method may have a quicker way than this."""
        self.learn(Entries(index=np.array([index]), value=np.array([value])))

    @abstractmethod
    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> Array:
        """Create the nodes that `shape` needs, then learn."""

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self._learn(entries, shape)

    def fit_parts(self, parts: Sequence[Entries]) -> None:
        open_batch: list[Entries] = []
        for part in parts:
            entries = Entries.join([*open_batch, part])
            whole = len(entries) - len(entries) % self.batch_size
            self.learn(entries[:whole])
            open_batch = [entries[whole:]]
        for entries in open_batch:
            self.learn(entries)
