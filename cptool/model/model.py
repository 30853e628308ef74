"""A method together with the user's ids, columns and units."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from cptool.data.columns import Schema
from cptool.entries import Array, Cells
from cptool.errors import CptoolError
from cptool.methods.contract import Method, State
from cptool.methods.registry import method_class
from cptool.methods.settings import Settings
from cptool.metrics import is_yes_no
from cptool.model.encoder import Encoder, under
from cptool.model.training.bookmarks import Bookmark
from cptool.model.units import Forecast

MACHINE_SETTINGS = ("threads", "device", "scheduler")
"""They say where a fit ran and not what it found, so they are never saved."""


@dataclass(eq=False)
class Model:
    """`entries` counts all that it has learned from, and `bookmarks` says where they came from."""

    name: str
    method: Method
    encoder: Encoder
    entries: int = 0
    bookmarks: list[Bookmark] = field(default_factory=list)
    stamps: dict[Path, bytes] = field(default_factory=dict)
    """Of the files that it was loaded from or saved to, as they were then."""

    @property
    def schema(self) -> Schema:
        return self.encoder.schema

    @property
    def rank(self) -> int | None:
        return self.method.settings.rank if "rank" in self.method.uses else None

    @property
    def binary(self) -> bool:
        return self.method.settings.noise == "binary"

    def forecast(self, cells: Cells, variance: bool = True) -> Forecast:
        prediction = self.method.predict(cells, variance)
        return self.encoder.units.back(cells.index, prediction, self.binary)

    def require_learnable(self, value: Array) -> None:
        """Refuse values before their ids are taken in, so that the model stays as it was."""
        self.encoder.units.link(value)
        if self.binary and not is_yes_no(value):
            raise CptoolError("binary noise takes the values 0 and 1 only")

    def header(self) -> dict[str, Any]:
        """All but the arrays, as JSON can hold it."""
        settings = asdict(self.method.settings)
        return {
            "method": self.name,
            "settings": {name: settings[name] for name in settings if name not in MACHINE_SETTINGS},
            "columns": self.schema.to_json(),
            "log": self.encoder.units.log,
            "entries": self.entries,
            "bookmarks": [asdict(bookmark) for bookmark in self.bookmarks],
        }

    def state(self) -> State:
        parts = {"encoder": self.encoder.state(), "method": self.method.state()}
        return {f"{part}/{name}": parts[part][name] for part in parts for name in parts[part]}

    @classmethod
    def restored(cls, header: Mapping[str, Any], state: Mapping[str, Array]) -> Self:
        kind, settings = method_class(header["method"]), Settings(**header["settings"])
        schema = Schema.from_json(header["columns"])
        encoder = Encoder.suited_to(kind, settings.noise, schema, header["log"])
        encoder.restore(under("encoder/", state))
        method = kind(encoder.order, settings, encoder.variable_mode)
        method.restore(under("method/", state))
        bookmarks = [Bookmark(**fields) for fields in header["bookmarks"]]
        return cls(header["method"], method, encoder, header["entries"], bookmarks)

    def __reduce__(self) -> tuple[Any, ...]:
        # Copies, such as those that scikit-learn sends between processes, leave kernels behind.
        return Model.restored, (self.header(), self.state())
