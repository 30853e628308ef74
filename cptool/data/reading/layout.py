"""Resolving what the user asked for against the columns that a table has."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from cptool.data.calendar.parts import PARTS, in_order
from cptool.data.columns import VARIABLE, Columns, Schema, find_column, plain_name
from cptool.data.formats.table import TableFile
from cptool.data.reading.guessing import Guesser, NotObvious
from cptool.data.times import holds_dates, holds_weeks
from cptool.entries import MAX_MODES
from cptool.errors import CptoolError


@dataclass
class Layout:
    """The positions of a schema's columns in one table.

    `variable` is set where a wide table comes as an entry list: that column names the variable
    of the one value column. `no_value` says why `value` is empty, which is an error unless
    the table holds queries.
    """

    schema: Schema
    index: list[int]
    value: list[int]
    time: list[int]
    variable: int | None = None
    no_value: str = ""
    guessed: bool = False

    @property
    def used(self) -> list[int]:
        variable = [] if self.variable is None else [self.variable]
        return [*self.index, *variable, *self.value, *self.time]


def resolve(table: TableFile, columns: Columns) -> Layout:
    declared = table.declared
    if not columns.like:
        names = table.sample.schema.names
        index, value = (_spelled_out(it, names) for it in (columns.index, columns.value))
        columns = replace(columns, index=index, value=value)
    if declared and not (columns.index or columns.value or columns.time):
        columns = replace(declared, missing=columns.missing).columns(columns)
    elif declared and not columns.like:
        columns = _completed(columns, declared)
    layout = _Resolver(table, columns).layout()
    modes = len(layout.schema.modes) + bool(layout.time)
    if modes > MAX_MODES:
        raise CptoolError(
            f"{table.name} would have {modes} modes and the limit is {MAX_MODES}; "
            "name fewer columns with --index"
        )
    return layout


def _spelled_out(asked: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    """Columns as they were asked for, with all that each FIRST..LAST stands for."""
    columns: list[str] = []
    for name in asked:
        ends = [find_column(names, end) for end in name.split("..")]
        found = [place for place in ends if place is not None]
        if name not in names and len(ends) == len(found) == 2 and found[0] <= found[1]:
            columns += names[found[0] : found[1] + 1]
        else:
            columns.append(name)
    return tuple(columns)


def _completed(columns: Columns, declared: Schema) -> Columns:
    """The user's choice for a table that explains itself, with the rest as it says."""
    asked = set(map(plain_name, columns.index + columns.value + columns.time))
    time = ("time",) if declared.time and "time" not in asked else ()
    value = declared.value if declared.wide and VARIABLE not in asked else ("value",)
    return replace(columns, value=columns.value or value, time=columns.time or time)


class _Resolver:
    def __init__(self, table: TableFile, columns: Columns) -> None:
        self._table, self._columns = table, columns
        self._names = _earlier_names(table, columns.like) or table.sample.schema.names

    def layout(self) -> Layout:
        asked = self._columns
        layout = Layout(Schema(()), self._places(asked.index), [], self._time())
        self._find_values(layout)
        self._check_width(layout)
        if len(set(layout.used)) < len(layout.used):
            twice = next(place for place in layout.used if layout.used.count(place) > 1)
            raise self._error(f"column {self._names[twice]!r} is named twice")
        events = asked.events or bool(asked.like and asked.like.events)
        if not asked.like and not (asked.index and asked.value):
            events = self._guess_events(layout)
            if not events:
                self._guess(layout)
        if events:
            layout.value, layout.time, layout.variable = [], [], None
        layout.schema = asked.like or self._schema(layout)
        if events:
            if len(layout.index) < 2 and not asked.like:
                raise self._error(
                    "a log of events needs two columns of ids; name them with --index"
                )
            layout.schema = Schema(layout.schema.index, names=layout.schema.names, events=True)
        return layout

    def _find_values(self, layout: Layout) -> None:
        asked = self._columns.value
        absent = [name for name in asked if self._find(name) is None]
        declared = self._table.declared
        if len(asked) > 1 and (absent or (declared and declared.wide)):
            layout.variable = self._find(VARIABLE)
        if not absent and layout.variable is None:
            layout.value = self._places(asked)
        elif (len(asked) == 1 and declared) or layout.variable is not None:
            # An entry list calls its values `value`, whatever they were called before.
            layout.value = [] if self._find("value") is None else self._places(["value"])
        if asked and not layout.value:
            layout.no_value = str(self._error(f"there is no column {absent[0]!r}"))
            if not self._columns.like:
                raise CptoolError(layout.no_value)

    def _check_width(self, layout: Layout) -> None:
        """With no header to say otherwise, a further column may be one more mode."""
        earlier = self._columns.like.names if self._columns.like else ()
        if earlier and not self._table.has_header and len(self._names) > len(earlier):
            layout.value = []
            layout.no_value = (
                f"{self._table.name} has {len(self._names)} columns where the earlier data had "
                f"{len(earlier)}, and no header to tell which holds the values; give it the same "
                f"columns, or a header that includes {', '.join(self._columns.value)}"
            )

    def _time(self) -> list[int]:
        asked = self._columns.time
        if self._columns.like and any(self._find(name) is None for name in asked):
            asked = asked if self._find("time") is None else ("time",)
        places = self._places(asked)
        if len(places) > len(PARTS):
            raise self._error(f"--time takes at most {' '.join(PARTS)}")
        if len(places) < 2 or holds_dates([self._table.sample.column(places[0])]):
            return places
        try:
            return [places[at] for at in in_order([self._names[place] for place in places])]
        except CptoolError as error:
            raise self._error(str(error)) from None

    def _guess_events(self, layout: Layout) -> bool:
        """Whether the table is a log of events. If so, this finds its ids."""
        guesser = Guesser(self._table)
        ids_alone = not layout.value and guesser.is_log(layout.used, bool(layout.index))
        if not self._columns.events and (not ids_alone or len(layout.index) == 1):
            return False
        with suppress(NotObvious):
            layout.value = layout.value or ([] if ids_alone else [guesser.value(layout.used)])
        try:
            layout.index, layout.guessed = layout.index or guesser.ids_of_events(layout.used), True
        except NotObvious as advice:
            raise self._error(f"it is not clear what to read; {advice}") from None
        return True

    def _guess(self, layout: Layout) -> None:
        guesser = Guesser(self._table)
        if self._is_one_site(layout, guesser):
            return
        try:
            layout.value = layout.value or [guesser.value(layout.used)]
            other_modes = bool(layout.time) + (len(self._columns.value) > 1)
            layout.index = layout.index or guesser.index(layout.used, layout.value, other_modes)
            layout.guessed = True
        except NotObvious as advice:
            layout.no_value = str(self._error(f"it is not clear what to read; {advice}"))
            if not layout.index:
                raise CptoolError(layout.no_value) from None

    def _is_one_site(self, layout: Layout, guesser: Guesser) -> bool:
        """If a table with a time has no ids, its columns of numbers become the values."""
        if not layout.time or layout.index:
            return False
        others = guesser.series(layout.time, layout.used[: -len(layout.time)])
        if others is None or not (layout.value or others):
            return False
        layout.value, layout.guessed = layout.value or others, True
        return True

    def _schema(self, layout: Layout) -> Schema:
        def names(places: list[int]) -> tuple[str, ...]:
            return tuple(self._names[place] for place in places)

        times = [self._table.sample.column(place) for place in layout.time]
        schema = Schema(
            index=names(layout.index),
            value=names(layout.value) if layout.variable is None else self._columns.value,
            time=names(layout.time),
            dates=bool(times) and holds_dates(times),
            names=tuple(self._names),
            missing=self._columns.missing,
            weeks=bool(times) and holds_weeks(times[0], self._names[layout.time[0]]),
        )
        for name in names(layout.used):
            if self._names.count(name) > 1 or schema.modes.count(name) > 1:
                raise self._error(f"two columns are called {name!r}; rename one of them")
        return schema

    def _find(self, name: str) -> int | None:
        try:
            return find_column(self._names, name)
        except CptoolError as error:
            raise CptoolError(f"{self._table.name}: {error}") from None

    def _places(self, asked: Sequence[str]) -> list[int]:
        places = []
        for name in asked:
            if (place := self._find(name)) is None:
                raise self._error(f"there is no column {name!r}")
            places.append(place)
        return places

    def _error(self, cause: str) -> CptoolError:
        listed = ", ".join(f"{place} {name[:40]}" for place, name in enumerate(self._names[:60], 1))
        more = "" if len(self._names) <= 60 else ", ..."
        hint = "" if self._table.has_header else " (if its first row holds names, add --header)"
        return CptoolError(f"{self._table.name}: {cause}. Its columns are: {listed}{more}{hint}")


def _earlier_names(table: TableFile, like: Schema | None) -> list[str] | None:
    """Names for a table with no header: the earlier table's, or those of its columns in use."""
    if table.has_header or not like:
        return None
    keys = like.index + like.time
    for used in (like.names, keys, keys + like.value):
        if len(used) == table.sample.num_columns:
            return [name for name in like.names if name in used] if like.names else list(used)
    return None
