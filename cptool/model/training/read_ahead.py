"""Preparing work on a second thread, a little ahead of the thread that does it."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

Raw = TypeVar("Raw")
Ready = TypeVar("Ready")

_AHEAD = 3
_PATIENCE_SECONDS = 0.1
_LONGEST_READ_SECONDS = 0.5


class ReadAhead(Generic[Raw, Ready]):
    """Draws from `source`, which may block for ever, and passes each item through `prepare`.

    An error in `prepare` is raised by `next`. One in `source` spoils nothing that came before it,
    so it only ends the items, and is kept as `failure`.
    """

    def __init__(self, source: Iterator[Raw], prepare: Callable[[Raw], Ready]) -> None:
        self.finished = False
        self.failure: Exception | None = None
        self._ready: queue.SimpleQueue[Ready | BaseException | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(_AHEAD)
        self._preparing = threading.Lock()
        self._closed = False
        self._thread = threading.Thread(target=self._read, args=(source, prepare), daemon=True)
        self._thread.start()

    def _read(self, source: Iterator[Raw], prepare: Callable[[Raw], Ready]) -> None:
        try:
            for item in source:
                self._room.acquire()
                with self._preparing:
                    if self._closed:
                        return
                    self._put_prepared(item, prepare)
        except Exception as error:
            self.failure = error
        finally:
            self._ready.put(None)

    def _put_prepared(self, item: Raw, prepare: Callable[[Raw], Ready]) -> None:
        try:
            self._ready.put(prepare(item))
        except Exception as error:
            self._closed = True
            self._ready.put(error)

    def next(self) -> Ready | None:
        """The next item; None at the end, or if none comes for a moment."""
        try:
            item = self._ready.get(timeout=_PATIENCE_SECONDS)
        except queue.Empty:
            return None
        if isinstance(item, BaseException):
            raise item
        self.finished = item is None
        self._room.release()
        return item

    @contextmanager
    def paused(self) -> Iterator[list[Ready]]:
        """Yield all that is prepared and not yet taken, and prepare nothing more meanwhile."""
        with self._preparing:
            items = [self.next() for _ in range(self._ready.qsize())]
            yield [item for item in items if item is not None]

    def close(self) -> None:
        """Prepare nothing more, ever."""
        with self._preparing:
            self._closed = True
        self._room.release()
        # Python may crash on exit while a thread is inside Arrow; one idle on a pipe is harmless.
        self._thread.join(_LONGEST_READ_SECONDS)
