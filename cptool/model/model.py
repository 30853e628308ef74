"""A learner together with the user's ids and columns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

from cptool.data.columns import Schema
from cptool.data.rows import Rows
from cptool.data.times import format_time
from cptool.entries import Array, Cells, Entries
from cptool.errors import undone_on_error
from cptool.likelihoods.forecast import Forecast
from cptool.likelihoods.scaling import Scaling
from cptool.methods.contract import Method, State
from cptool.methods.registry import method_class
from cptool.methods.settings import Settings
from cptool.model.encoder import Encoder, under
from cptool.model.learner import Learner
from cptool.model.training.bookmarks import Bookmark
from cptool.model.training.fit_record import FitRecord


@dataclass(eq=False)
class Model:
    """`bookmarks` say where the entries that it has learned from came from."""

    name: str
    learner: Learner
    encoder: Encoder
    bookmarks: list[Bookmark] = field(default_factory=list)
    stamps: dict[Path, bytes] = field(default_factory=dict)
    """Of the files that it was loaded from or saved to, as they were then."""
    fitted: FitRecord | None = None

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
        return self.method.settings.rank if "rank" in self.method.uses else None

    @property
    def log(self) -> bool:
        return self.scaling.transform.name == "log"

    def forecast(self, cells: Cells, variance: bool = True) -> Forecast:
        return self.learner.predict(cells, variance)

    def learn(self, entries: Entries, held: Array | None = None) -> Forecast:
        """See `Learner.learn`. A run that goes on after an error must call it inside `changing`."""
        forecast = self.learner.learn(entries, held)
        self.encoder.count(entries.index if held is None else entries.index[~held])
        return forecast

    @contextmanager
    def changing(self, rows: Rows, learning: bool = True) -> Iterator[Entries]:
        """Encode rows for a change that either finishes or leaves the model as it was."""
        with undone_on_error(self.encoder.forget_uncounted):
            entries = self.encoder.encode(rows)
            with undone_on_error(self.learner.undo_point(entries if learning else None)):
                yield entries

    def header(self) -> dict[str, Any]:
        """All but the arrays, as JSON can hold it."""
        return {
            "method": self.name,
            "settings": self.learner.settings.saved(),
            "columns": self.schema.to_json(),
            "log": self.log,
            "entries": self.entries,
            "bookmarks": [asdict(bookmark) for bookmark in self.bookmarks],
        }

    def state(self) -> State:
        parts: Sequence[tuple[str, State]] = (
            ("encoder", self.encoder.state()),
            ("scaling", self.learner.state()),
            ("method", self.method.state()),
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
        bookmarks = [Bookmark(**fields) for fields in header["bookmarks"]]
        fitted = FitRecord.restored(header["entries"], under("fit/", state))
        return cls(header["method"], learner, encoder, bookmarks, fitted=fitted)

    def __reduce__(self) -> tuple[Any, ...]:
        # Copies, such as those that scikit-learn sends between processes, leave kernels behind.
        return Model.restored, (self.header(), self.state())
