"""Splitting lines into cells, and finding the separator that does it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from cptool.data.formats.text.input import LineFault
from cptool.data.values.numbers import any_reading
from cptool.errors import CptoolError

SPACES = " "
"""As a separator: any run of spaces and tabs."""

_SEPARATORS = ("\t", ";", "::", "|", ",")
_SPELLED_OUT = {"tab": "\t", "\\t": "\t", "space": SPACES, "comma": ",", "semicolon": ";"}
_UNIT_SEPARATOR = "\x1f"
_END = "\0"  # no text holds one


class Record(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Dialect:
    """`comment` is the pattern that a comment line starts with. "#tag" may well be an id."""

    separator: str
    comment: str = r"\s*#+( |$)"

    @property
    def delimiter(self) -> str:
        """The one character that parsers split on, in text that `simplified` has seen."""
        return self.separator if len(self.separator) == 1 else _UNIT_SEPARATOR

    def simplified(self, text: str) -> str:
        if self.separator == SPACES:
            return text.replace("\t", " ")
        return text if len(self.separator) == 1 else text.replace(self.separator, _UNIT_SEPARATOR)

    def records(self, text: str) -> tuple[list[Record], int]:
        """The rows that are neither blank nor comments, with lines counted from 0.

        Also returns how many lines they cover: fewer than all if the last quote is still open.
        """
        lines = self.simplified(text).split("\n")[:-1]
        comment, start = re.compile(self.comment), 0

        def feed() -> Iterator[str]:
            for number, line in enumerate(lines):
                if number == start and comment.match(line):
                    line = ""
                yield (line.strip() if self.separator == SPACES else line) + "\n"
            yield _END

        records = []
        reader = self._reader(feed())
        try:
            for cells in reader:
                if reader.line_num > len(lines):
                    break
                if reader.line_num > start + 1:
                    self._check_quotes(lines[start : reader.line_num])
                if "".join(cells).strip():
                    records.append(Record(start, cells))
                start = reader.line_num
        except csv.Error:
            raise LineFault(start, unclosed_quote()) from None
        return records, start

    def _check_quotes(self, lines: list[str]) -> None:
        """A stray quote takes the start of the next quoted cell for its end, which this notices."""
        list(self._reader(iter(lines), strict=True))

    def _reader(self, lines: Iterator[str], strict: bool = False) -> "csv._reader":  # type: ignore[name-defined]
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)


def unclosed_quote() -> str:
    return (
        f"a quote opens here and does not close, or a cell is over {csv.field_size_limit():,} "
        'characters; a quote inside a quoted cell is written ""'
    )


def named_separator(name: str) -> str:
    if not name or '"' in name or "\n" in name:
        raise CptoolError(f"{name!r} cannot be a separator; try ',', ';', tab or space")
    return _SPELLED_OUT.get(name.lower(), name)


def usual_width(records: list[Record]) -> int:
    """The commonest number of cells; in a tie the larger, since titles are short."""
    counts = Counter(len(record.cells) for record in records)
    return max(counts, key=lambda width: (counts[width], width), default=0)


class _Fit(NamedTuple):
    """How well a separator splits a sample. Larger is better, field by field."""

    splits: bool
    has_numbers: bool
    evenness: int
    width: int


def _fit(text: str, separator: str) -> _Fit:
    records: list[Record] = []
    if separator in text or separator == SPACES:
        with suppress(LineFault):
            records = Dialect(separator).records(text)[0]
    width = usual_width(records)
    if width < 2:
        return _Fit(False, False, 0, 0)
    fitting = [record for record in records if len(record.cells) == width]
    last_rows = zip(*(record.cells for record in fitting[1:][-5:] or fitting), strict=True)
    has_numbers = any(
        any(map(str.strip, column)) and all(any_reading(cell) is not None for cell in column)
        for column in last_rows
    )
    misfits = sum(record.line >= fitting[0].line for record in records) - len(fitting)
    return _Fit(True, has_numbers, -misfits, width)


def find_separator(text: str, otherwise: str = ",") -> str:
    """The separator of a table that starts with these lines."""
    fits = {separator: _fit(text, separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS, key=lambda separator: fits[separator][:3])
    # Ids often hold spaces, so spaces separate only where nothing else makes a proper table.
    if fits[best].width > 2 and (best != "," or " " not in text):
        return best
    spaces = _fit(text, SPACES)
    if fits[best].splits:
        rival = spaces.width > 2 and spaces.has_numbers
        return SPACES if rival and _is_incidental(best, text) else best
    if '"' in text and not spaces.has_numbers:
        # An unclosed quote hides all that follows. It is reported when the rows are read.
        return find_separator(text.replace('"', ""), otherwise)
    return SPACES if spaces.splits else otherwise


def _is_incidental(separator: str, text: str) -> bool:
    """Whether commas occur only as decimal marks, or tabs only among spaces between numbers."""
    last_rows = text.replace('"', "").strip().split("\n")[-20:]
    words = " ".join(last_rows[1:] or last_rows).split()
    if separator == ",":
        words = [word for word in words if "," in word]
    return all(any_reading(word) is not None and word == word.strip(",") for word in words)
