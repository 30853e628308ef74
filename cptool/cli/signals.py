"""Ending in good order when a run is told to stop, or loses its terminal."""

import os
import signal
import stat
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

ENDINGS = (signal.SIGTERM, signal.SIGHUP)


@contextmanager
def handling(numbers: Iterable[int], react: Callable[[int], None]) -> Iterator[None]:
    """A hangup that is ignored, as under nohup, stays so."""

    def handle(number: int, _: Any) -> None:
        if number == signal.SIGHUP:
            signal.signal(number, signal.SIG_IGN)  # the shell and the terminal each send one
            _let_go_of_terminal()
        react(number)

    in_main = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in numbers if in_main}
    if usual.get(signal.SIGHUP) == signal.SIG_IGN:
        del usual[signal.SIGHUP]
    for number in usual:
        signal.signal(number, handle)
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def unwind(number: int) -> None:
    """Leave as an error does, so that drafts, locks and workers are cleared away."""
    raise SystemExit(128 + number)


def _let_go_of_terminal() -> None:
    """Writing to one that has hung up is an error, and it no longer says that it is a terminal."""
    with Path(os.devnull).open("wb") as nowhere:
        for stream in (1, 2):
            with suppress(OSError):
                if stat.S_ISCHR(os.fstat(stream).st_mode) and not os.isatty(stream):
                    os.dup2(nowhere.fileno(), stream)
