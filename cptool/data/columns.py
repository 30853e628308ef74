"""Which columns of a table mean what: as the user asked, and as it was resolved."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from numbers import Number
from typing import Any, Self

from cptool.errors import CptoolError

VARIABLE = "variable"
"""The mode whose nodes are the value columns of a wide table."""

_TYPE_SUFFIX = re.compile(r":(token|float)(_seq)?$")


@dataclass(frozen=True)
class Columns:
    """How to read a table. What is left out is worked out from the table itself.

    Parameters
    ----------
    index, value, time
        Columns, each by its name in any letter case or by its position from 1.
    missing
        More spellings of a missing value, such as 0 or -999. With "none", no code is looked for.
    decimal, date_order
        "." or ",", and "dmy" or "mdy", for files that could be read either way.
    header
        Whether the first row holds names.
    part
        The sheet of a workbook, the variable of a .mat file, or the member of a zip archive.
    events
        Whether each row only says that its ids occurred together, whatever else it holds.
    like
        The schema of a table read earlier, whose columns this one should have.
    """

    index: tuple[str, ...] = ()
    value: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    sep: str | None = None
    encoding: str | None = None
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    date_order: str | None = None
    header: bool | None = None
    part: str | None = None
    events: bool = False
    like: "Schema | None" = None

    def __post_init__(self) -> None:
        _make_tuples(self, "index", "value", "time", "missing")
        if self.decimal not in (None, ".", ","):
            raise CptoolError(f"--decimal is '.' or ',', not {self.decimal!r}")
        if self.date_order not in (None, "dmy", "mdy"):
            raise CptoolError(f"--date-order is dmy or mdy, not {self.date_order!r}")


@dataclass(frozen=True)
class Schema:
    """The names of the columns in use. `dates`: times are Unix seconds, not plain numbers.

    `names` lists every column of the table, to lend to a later file that has no header.
    `weeks`: a date such as 202105 is a year and a week, not a month.
    `events`: the table is a log of ids alone, and every row is read as the value 1.
    """

    index: tuple[str, ...]
    value: tuple[str, ...] = ("value",)
    time: tuple[str, ...] = ()
    dates: bool = False
    names: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    weeks: bool = False
    events: bool = False

    def __post_init__(self) -> None:
        _make_tuples(self, "index", "value", "time", "names", "missing")

    @property
    def wide(self) -> bool:
        """Whether it has the mode `variable`, as do even single series, which have no other."""
        return len(self.value) > 1 or not self.index

    @property
    def modes(self) -> tuple[str, ...]:
        return (*self.index, VARIABLE) if self.wide else self.index

    def columns(self, reading: Columns | None = None) -> Columns:
        """What finds these columns in another file. `reading` gives its separator and the like."""
        reading = reading or Columns()
        missing = tuple(dict.fromkeys(self.missing + reading.missing))
        return replace(
            reading, index=self.index, value=self.value, time=self.time, missing=missing, like=self
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(**fields)


def _make_tuples(frozen: object, *fields: str) -> None:
    """JSON, TOML and callers also give lists, positions as numbers, or one bare name."""
    for field in fields:
        given = getattr(frozen, field)
        names = () if given is None else [given] if isinstance(given, str | Number) else given
        object.__setattr__(frozen, field, tuple(map(str, names)))


def unnamed(position: int) -> str:
    """The name of a column that has none."""
    return f"col{position + 1}"


def plain_name(name: str) -> str:
    """A name without its letter case, its spacing, and a type such as RecBole's `:float`."""
    name = _TYPE_SUFFIX.sub("", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"[\s_-]+", "", name)


def find_column(names: Sequence[str], wanted: str | int) -> int | None:
    """Where a COL is among `names`: by its name, or else by its position from 1."""
    wanted = str(wanted).strip()
    matches = [place for place, name in enumerate(names) if name == wanted] or [
        place for place, name in enumerate(names) if plain_name(name) == plain_name(wanted)
    ]
    if len(matches) > 1:
        places = " and ".join(str(place + 1) for place in matches)
        raise CptoolError(f"columns {places} are both called {wanted!r}; rename one of them")
    if matches:
        return matches[0]
    position = re.fullmatch(r"(?:col)?([1-9][0-9]*)", wanted)
    return int(position[1]) - 1 if position and int(position[1]) <= len(names) else None
