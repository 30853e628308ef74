"""Errors that a user can act on. Their text names the cause and the cure."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from cptool.text import printable


class CptoolError(ValueError):
    """A mistake in the input or the options. The commands print it without a traceback."""

    def __str__(self) -> str:
        return printable(super().__str__())


class NotApplicable(CptoolError):
    """The method cannot run on this data, at this size, or without a missing extra."""


class Breakdown(CptoolError):
    """The method's numbers stopped making sense. Raised in place of predicting NaN."""

    def __init__(
        self, cause: str = "the method diverged on these values; standardise them or use another"
    ) -> None:
        super().__init__(cause)


def _spell_out(record: logging.LogRecord) -> bool:
    record.msg, record.args = printable(record.getMessage()), ()
    return True


logging.getLogger("cptool").addFilter(_spell_out)  # like errors, remarks quote users' names


@contextmanager
def undone_on_error(undo: Callable[[], None]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        undo()
        raise


def listed(names: Sequence[str], most: int = 5) -> str:
    """Names for a message, which stays short however many there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
