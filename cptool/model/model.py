"""A learner together with the user's ids and columns."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from cptool.data.arrays import to_arrow
from cptool.data.columns import Schema
from cptool.data.rows import Rows
from cptool.data.times import format_time
from cptool.entries import Array, Cells, Entries, Prediction
from cptool.errors import undone_on_error
from cptool.likelihoods.forecast import Forecast
from cptool.likelihoods.registry import LIKELIHOODS
from cptool.likelihoods.scaling import Scaling
from cptool.likelihoods.transforms import Transform
from cptool.methods.contract import Method, State
from cptool.methods.presence.chances import Chances
from cptool.methods.presence.presence import Presence
from cptool.methods.registry import method_class
from cptool.methods.settings import Settings
from cptool.model.encoder import Encoder, under
from cptool.model.history.history import History
from cptool.model.learner import Learner
from cptool.model.occurrence import Occurrence
from cptool.model.training.fit_record import FitRecord
from cptool.model.training.ordering import OrderGuard

Made = TypeVar("Made")


@dataclass(eq=False)
class Model:
    """Its `history` knows the rows that it has learned again."""

    name: str
    learner: Learner
    encoder: Encoder
    occurrence: Occurrence
    history: History = field(default_factory=History)
    stamps: dict[Path, bytes] = field(default_factory=dict)
    """Of the files that it was loaded from or saved to, as they were then."""
    fitted: FitRecord | None = None
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False)
    _order: OrderGuard = field(default_factory=OrderGuard, init=False)
    _singles: list[float] = field(default_factory=list, init=False)  # each one's nodes and value
    _most_singles = 2**14

    @classmethod
    def blank(cls, name: str, learner: Learner, encoder: Encoder) -> Self:
        return cls(name, learner, encoder, Occurrence.blank(encoder, learner))

    @property
    def record(self) -> FitRecord | None:
        """What its fit found, unless it has learned more since."""
        return self.fitted if self.fitted and self.fitted.entries == self.entries else None

    def __post_init__(self) -> None:
        if self.method.timed and self.method.online:
            self.method.online.spell_time = partial(format_time, dates=self.schema.dates)

    @property
    def method(self) -> Method:
        return self.learner.method

    @property
    def scaling(self) -> Scaling:
        return self.learner.scaling

    @property
    def schema(self) -> Schema:
        return self.encoder.schema

    @property
    def entries(self) -> int:
        """All that it has learned from."""
        return self.encoder.entries

    @property
    def rank(self) -> int | None:
        return self.method.settings.rank if "rank" in self.method.uses and not self.events else None

    @property
    def events(self) -> bool:
        """Whether it is of a log of events, and so has no values to predict."""
        return self.occurrence.events

    @property
    def chances(self) -> Chances | None:
        self._record_singles()
        return self.derived("chances", self.occurrence.chances)

    def derived(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """What `make` works out from the model, kept until that learns more or is `changed`."""
        if self._derived.get(None) != self.encoder.entries:
            self._derived = {None: self.encoder.entries}
        if key not in self._derived:
            made = make()
            self._derived[key] = made
        found: Made = self._derived[key]
        return found

    def changed(self) -> None:
        self._derived = {}

    @property
    def log(self) -> bool:
        return self.scaling.transform.name == "log"

    def forecast(self, cells: Cells, variance: bool = True) -> Forecast:
        if self.events and self.chances:
            return self._unscaled(self.chances.of(cells.index))
        return self.learner.predict(cells, variance)

    def _unscaled(self, mean: Array) -> Forecast:
        return Forecast(Prediction(mean, None), LIKELIHOODS["gaussian"], Transform())

    def learn(self, entries: Entries, held: Array | None = None) -> Forecast:
        """See `Learner.learn`. A run that goes on after an error must call it inside `changing`."""
        index = entries.index if held is None else entries.index[~held]
        if self.schema.events:
            forecast = self._unscaled(entries.value)
        else:
            forecast = self.learner.learn(entries, held)
        occurrence = self.occurrence
        occurrence.ones = occurrence.ones and bool((entries.value == 1).all())
        self._record_singles()
        with self.learner.timing():
            occurrence.learn(index, self.learner.online.batch_size)
        self.encoder.count(index)
        self.encoder.seen.add(entries)
        return forecast

    def count_folded(self, index: Array, mode: int) -> None:
        """Take these cells as entries of their nodes in `mode` alone."""
        self._record_singles()
        self.occurrence.fold_in(index, mode)
        self.encoder.count(index, [mode])

    def settle(self) -> None:
        """Do the learning that has been put off."""
        self.occurrence.settled()
        self._record_singles()

    def learn_one(self, index: list[int], value: float) -> None:
        """See `Learner.learn_one`. The history gets such entries many at a time."""
        if not self.occurrence.ones:
            self.learner.learn_one(index, value)
        elif not self.schema.events:
            self.learner.learn_one(index, value)
            self.occurrence.ones = value == 1
        self.encoder.count_one(index)
        self._singles += (*index, value)
        if len(self._singles) > self._most_singles:
            self._record_singles()

    def _record_singles(self) -> None:
        if self._singles:
            *nodes, value = np.array(self._singles, float).reshape(-1, self.encoder.order + 1).T
            ids = [
                self.encoder.labels(k).take(to_arrow(it.astype(int))) for k, it in enumerate(nodes)
            ]
            self.history.record_whole(Rows(ids, value), marked=False)
            self.occurrence.learn(np.column_stack(nodes), 1)
            # Listing the labels takes as long as there are nodes.
            self._singles, self._most_singles = [], max(self._most_singles, *self.encoder.shape)

    @contextmanager
    def changing(self, rows: Rows, learning: bool = True) -> Iterator[Entries]:
        """Encode rows for a change that either finishes or leaves the model as it was."""
        with undone_on_error(self.encoder.forget_uncounted):
            entries = self.encoder.encode(rows)
            with undone_on_error(self.learner.undo_point(entries if learning else None)):
                if learning:
                    self.require_unsorted(entries)
                yield entries
        self.history.record_whole(rows)

    def require_unsorted(self, entries: Entries) -> None:
        if not self.method.timed:
            self._order.check(entries.value, self.learner.online.batch_size)

    def has_learned_all_of(self, other: "Model") -> bool:
        """False if that is not certain."""
        self._record_singles()
        recorded = other.history.sketch.rows >= other.entries
        return recorded and self.history.includes(other.history)

    def header(self) -> dict[str, Any]:
        """All but the arrays, as JSON can hold it."""
        return {
            "method": self.name,
            "settings": self.learner.settings.saved(),
            "columns": self.schema.to_json(),
            "log": self.log,
            "entries": self.entries,
            "ones": bool(self.occurrence.ones),
            **self.history.header(),
        }

    def state(self) -> State:
        self.settle()
        parts: Sequence[tuple[str, State]] = (
            ("encoder", self.encoder.state()),
            ("history", self.history.state()),
            ("scaling", self.learner.state()),
            ("method", self.method.state()),
            ("presence", presence.state() if (presence := self.occurrence.presence) else {}),
            ("fit", self.record.state() if self.record else {}),
        )
        return {f"{part}/{name}": arrays[name] for part, arrays in parts for name in arrays}

    @classmethod
    def restored(cls, header: Mapping[str, Any], state: Mapping[str, Array]) -> Self:
        kind = method_class(header["method"])
        encoder = Encoder(Schema.from_json(header["columns"]), kind.timed)
        encoder.restore(under("encoder/", state), header["entries"])
        method = kind(encoder.order, Settings(**header["settings"]), encoder.variable_mode)
        learner = Learner(method, header["log"])
        learner.restore(under("scaling/", state))
        learner.method.restore(under("method/", state))
        fitted = FitRecord.restored(header["entries"], under("fit/", state))
        (history := History()).restore(header, under("history/", state))
        occurrence = Occurrence(encoder)
        if arrays := under("presence/", state):
            presence = Presence.restored(arrays, method.settings.seed)
            occurrence = Occurrence(encoder, presence, header["ones"])
        return cls(header["method"], learner, encoder, occurrence, history, fitted=fitted)

    def __reduce__(self) -> tuple[Any, ...]:
        # Copies, such as those that scikit-learn sends between processes, leave kernels behind.
        return Model.restored, (self.header(), self.state())
