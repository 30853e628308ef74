"""The obvious choice of columns when the user names none, and a refusal where there is none."""

import re
import shlex
from typing import NamedTuple

from cptool.data.calendar.dates import is_date
from cptool.data.columns import plain_name, unnamed
from cptool.data.formats.table import TableFile
from cptool.data.ids.text import id_texts
from cptool.data.times import unix_second
from cptool.data.values.numbers import any_reading
from cptool.entries import MAX_MODES

_VALUE_NAMES = re.compile(
    r"values?|val|ratings?|stars|score|reading|measurement|count|target|label"
)
_ID_NAMES = re.compile(
    r"(.*[\W_])?[iI][dD]|.*[a-z](Id|ID)|(?i:(user|item|movie|product)s?(id)?)|.*:token"
)
_CODE_NAMES = re.compile(r"sku|isbn\d*|asin|ean|upc|gtin|zip|.*(code|key)|customer|article")
_RATING_NAMES = re.compile(r".*(ratings?|stars)|overall")
_PROSE_NAMES = re.compile(r"review(id)?|(review)?(text|body|summary)|comments?|notes?|remarks?")
_RATER_NAMES = re.compile(r"(user|reviewer|customer|member)(id|name)?")
_MODE_NAMES = re.compile(
    r"[ijkl]|(mode|dim|index|idx)\d*|row|col|column|year|month|week|day|hour|minute|time|date"
)
_SITE_NAMES = re.compile(
    r"(site|station|sensor|meter|device|machine|store|shop|location|region|zone|node|series|unit)"
    r"(no|nr|nbr|num|number)?"
)
_STAMP_NAMES = re.compile(r"(unix|epoch)?(timestamp|tstamp|ts)|unix(review)?time|createdat")
_ROW_NUMBER_NAMES = re.compile(r"|no|nr|index|row|id|unnamed:0|indexlevel0")
_EVENT_NAMES = re.compile(r"(event|click|view|log|row|transaction|order|session)(id|no)")
_FEWEST_DISTINCT_TIMES = 0.75  # as a share of the rows of one site; two sites give 0.5


class NotObvious(Exception):
    """Its text says what to name."""


class _Column(NamedTuple):
    """What a column's name and first rows suggest."""

    name: str
    plain: str
    """Its `plain_name`."""
    numeric: bool
    fractional: bool
    filler: bool
    """It is empty or numbers the rows."""
    stamp: bool
    """Its numbers could be Unix times, in seconds or finer."""
    dates: bool
    cells: list[str]
    numbers: list[float]


def _inspect(table: TableFile, place: int) -> _Column:
    name = table.sample.schema.names[place]
    texts = id_texts(table.sample.column(place))
    readings = [any_reading(text) for text in texts]
    numbers = [number for number in readings if number is not None and number == number]
    plain = "" if name == unnamed(place) else plain_name(name)
    counts_rows = (
        table.has_header
        and bool(_ROW_NUMBER_NAMES.fullmatch(plain))
        and table.sample.num_columns > 3
        and (not plain or "indexlevel" in plain or _is_count(numbers, len(texts)))
    )
    return _Column(
        name,
        plain_name(name),
        numeric=len(numbers) >= readings.count(None),
        fractional=any(number % 1 for number in numbers) and None not in readings,
        filler=counts_rows or (not plain and bool(texts) and not any(texts)),
        stamp=bool(numbers) and all(n % 1 == 0 and unix_second(n) for n in numbers),
        dates=2 * sum(map(is_date, texts)) > sum(map(bool, texts)),
        cells=texts,
        numbers=numbers,
    )


def _is_count(numbers: list[float], rows: int) -> bool:
    return rows > 1 and numbers in (list(range(rows)), list(range(1, rows + 1)))


class Guesser:
    def __init__(self, table: TableFile) -> None:
        self._table = table
        self._columns = [_inspect(table, place) for place in range(table.sample.num_columns)]

    def series(self, time: list[int], values: list[int]) -> list[int] | None:
        """The other columns of readings in a table of one site, or None if any column has ids."""
        if self._table.value_last:
            return None
        free = [
            at
            for at in self._free(time + values)
            if not (self._columns[at].dates or _PROSE_NAMES.fullmatch(self._columns[at].plain))
        ]
        times = list(zip(*(self._columns[at].cells for at in time), strict=True))
        long = len(set(times)) < _FEWEST_DISTINCT_TIMES * len(times)
        long |= any(_VALUE_NAMES.fullmatch(self._columns[at].plain) for at in free + values)
        for at in free:
            column = self._columns[at]
            if not column.numeric or self._is_label(at) or _SITE_NAMES.fullmatch(column.plain):
                return None
            # Whole numbers may be ids, unless they can be the table's one column of values.
            if column.numbers and not column.fractional and len(free + values) > 1:
                unchanging = at == min(free + values) and len(set(column.cells)) == 1 < len(times)
                if long or unchanging or at < time[0] < len(self._columns) - 1:
                    return None
                if not self._table.has_header:
                    return None
        return free

    def is_log(self, taken: list[int], has_index: bool) -> bool:
        """Whether there are only ids and times, so that each row is an event."""
        free = self._free(taken)
        columns = [self._columns[at] for at in free if not self._is_time_of_event(at)]
        names = [column.plain for column in columns]
        if self._table.value_last or (len(columns) < 2 and not has_index):
            return False
        if any(_VALUE_NAMES.fullmatch(it) or _RATING_NAMES.fullmatch(it) for it in names):
            return False
        if all(self._is_label(at) or not self._columns[at].numeric for at in free):
            return True
        # Two columns of whole numbers can only be ids, unless a date beside them is a mode.
        stamps = sum(map(self._is_stamp, free[2:]))
        pair = not taken and len(columns) == len(free) - stamps == 2
        return pair and not any(column.fractional for column in columns)

    def ids_of_events(self, taken: list[int]) -> list[int]:
        """Not the times of events, their own numbers, or remarks on them."""
        free = [at for at in self._free(taken) if not self._is_time_of_event(at)]
        plain = [at for at in free if not _EVENT_NAMES.fullmatch(self._columns[at].plain)]
        index = [at for at in (plain if len(plain) > 1 else free) if not self._is_prose(at)]
        if len(index) < 2 or any(
            self._columns[at].fractional for at in index if not self._is_label(at)
        ):
            raise NotObvious("name the columns of ids with --index")
        return index

    def _is_time_of_event(self, place: int) -> bool:
        """Without a header, the first two columns are ids whatever they look like."""
        return (place > 1 or self._table.has_header) and (
            self._is_stamp(place) or self._is_date(place, [len(self._columns)])
        )

    def value(self, taken: list[int]) -> int:
        """The column of values, among those that are not `taken` for another role."""
        free = self._free(taken)
        if self._table.value_last and free:
            return free[-1]
        named = [at for at in free if _VALUE_NAMES.fullmatch(self._columns[at].plain)]
        if len(named) == 1:
            return named[0]
        numeric = [at for at in free if self._columns[at].numeric and not self._is_label(at)]
        if len(numeric) > 1 and len(free + taken) > 3 and self._is_stamp(numeric[-1]):
            free.remove(numeric.pop())
        ends_in_date = bool(free) and self._columns[free[-1]].dates and free[-1] not in numeric
        if ends_in_date and len(free + taken) > 3:
            free.pop()
        if len(numeric) == 1:
            return numeric[0]
        # By custom the value comes last, which settles it if nothing else has to be weighed.
        triples = len(free + taken) == 3 and all(self._columns[at].numeric for at in free)
        settled = triples or not self._table.has_header
        others_fractional = any(self._columns[at].fractional for at in numeric[:-1])
        last = bool(numeric) and numeric[-1] == free[-1]
        if last and settled and not others_fractional and not self._may_be_ids(numeric):
            return numeric[-1]
        raise NotObvious(self._as_a_matrix(taken) or "name the column of values with --value")

    def _may_be_ids(self, numeric: list[int]) -> bool:
        """Whether, under a header, the last of these looks less like a value than another does."""
        last = self._columns[numeric[-1]]
        if not self._table.has_header or not last.numbers:
            return False
        if any_reading(last.name) is not None:  # the columns of a matrix are named by their ids
            return not all(column.name.isdecimal() for column in self._columns)
        if last.fractional or max(last.numbers) <= 10:
            return False
        serial = 1000 <= max(last.numbers) < 2 * min(last.numbers)
        first, rival = (self._columns[at].numbers for at in (0, 1))
        cells = set(zip(first, rival, strict=False))
        grid = len(cells) == len(first) > 0.7 * len(set(first)) * len(set(rival))
        return 1 in numeric and max(rival, default=0) <= (100 if serial else 5) and not grid

    def _as_a_matrix(self, taken: list[int]) -> str | None:
        """Advice for a table with one column of ids, and numbers in all the others."""
        first, *rest = self._columns
        if not self._table.has_header or len(rest) < 2 or any(taken):
            return None
        if not all(column.numeric and not self._is_label(at) for at, column in enumerate(rest, 1)):
            return None
        index, span = shlex.quote(first.name), shlex.quote(f"{rest[0].name}..{rest[-1].name}")
        if first.dates:
            return f"if each column is a series, give --time {index}; or else name one with --value"
        zeros = ", and --missing 0 if 0 means no value" * any(0 in it.numbers for it in rest)
        return (
            "name the column of values with --value. If it is a matrix, with values in every "
            f"column but the first, give --index {index} --value {span}{zeros}"
        )

    def index(self, taken: list[int], values: list[int], other_modes: int) -> list[int]:
        """The columns of ids. `other_modes` counts the time and a wide table's variable."""
        free = self._free(taken)
        if self._table.value_last:
            return free
        # A timestamp beside a rating says when it was given. Before a reading, it is a mode.
        rated = sum(bool(_ID_NAMES.fullmatch(self._columns[at].name)) for at in free) > 1
        index = [at for at in free if not (self._is_stamp(at) and (rated or at > max(values)))]
        if len(terse := [at for at in index if not self._is_prose(at)]) > 1:
            index = terse
        dated = [at for at in index if self._is_date(at, values)]
        ids = [at for at in index if at not in dated]
        index = [at for at in index if at in ids or not self._is_time_of_rating(at, ids, values)]
        if len(index) + other_modes < 2:
            index = free
        if len(index) + other_modes > MAX_MODES:
            index = [at for at in index if _ID_NAMES.fullmatch(self._columns[at].name)]
            index = index if len(index) > 1 else []
        if not index or any(
            self._columns[at].fractional and not self._is_label(at) for at in index
        ):
            raise NotObvious("name the columns of ids with --index")
        return index

    def _is_date(self, place: int, values: list[int]) -> bool:
        """As text, as Unix times, or as the day numbers of spreadsheets."""
        column = self._columns[place]
        named = re.search(r"(?i)time|date|when|_at$|_on$", column.name)
        serial = bool(named and column.numbers) and all(2e4 < it < 6e4 for it in column.numbers)
        stamp = column.stamp and (named or place > max(values))
        return not _ID_NAMES.fullmatch(column.name) and bool(column.dates or stamp or serial)

    def _is_prose(self, place: int) -> bool:
        """Such as the text of a review, which would have a node for each row."""
        column = self._columns[place]
        filled = list(filter(None, column.cells))
        return bool(_PROSE_NAMES.fullmatch(column.plain)) and len(set(filled)) > len(filled) / 2 > 1

    def _is_time_of_rating(self, date: int, ids: list[int], values: list[int]) -> bool:
        """Whether a date only says when a value was given, as the `ids` name its cell alone."""
        if len(ids) < 2:
            return False
        if all(_RATING_NAMES.fullmatch(self._columns[at].plain) for at in values):
            return True
        dates = self._columns[date].cells
        cells = set(zip(*(self._columns[at].cells for at in ids), strict=True))
        if len(dates) < 20 or len(cells) < 0.8 * len(dates):
            return False
        if any(_RATER_NAMES.fullmatch(self._columns[at].plain) for at in ids):
            return True
        # Among the first rows of a table by day, series differ and dates hardly do.
        return len(set(dates)) >= (10 if date > max(values) else 0.98 * len(dates))

    def _free(self, taken: list[int]) -> list[int]:
        return [
            at for at, column in enumerate(self._columns) if at not in taken and not column.filler
        ]

    def _is_label(self, place: int) -> bool:
        """Whether its name says that it holds ids or times, even if they are numbers."""
        column, others = self._columns[place], (_MODE_NAMES, _STAMP_NAMES, _CODE_NAMES)
        return bool(_ID_NAMES.fullmatch(column.name)) or any(
            names.fullmatch(column.plain) for names in others
        )

    def _is_stamp(self, place: int) -> bool:
        column = self._columns[place]
        return bool(_STAMP_NAMES.fullmatch(column.plain)) or (
            column.stamp and (not self._table.has_header or self._is_label(place))
        )
