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


class ReadAhead(Generic[Raw, Ready]):
    """Draws from `source`, which may block for ever, and passes each item through `prepare`."""

    def __init__(self, source: Iterator[Raw], prepare: Callable[[Raw], Ready]) -> None:
        self.finished = False
        self._ready: queue.SimpleQueue[Ready | BaseException] = queue.SimpleQueue()
        self._room = threading.Semaphore(_AHEAD)
        self._preparing = threading.Lock()
        self._closed = False
        threading.Thread(target=self._read, args=(source, prepare), daemon=True).start()

    def _read(self, source: Iterator[Raw], prepare: Callable[[Raw], Ready]) -> None:
        try:
            for item in source:
                self._room.acquire()
                with self._preparing:
                    if self._closed:
                        return
                    self._ready.put(prepare(item))
            self._ready.put(StopIteration())
        except BaseException as error:
            self._ready.put(error)

    def next(self) -> Ready | None:
        """The next item; None at the end, or if none comes for a moment. Raises the source's errors."""
        try:
            item = self._ready.get(timeout=_PATIENCE_SECONDS)
        except queue.Empty:
            return None
        if isinstance(item, StopIteration):
            self.finished = True
            return None
        if isinstance(item, BaseException):
            raise item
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
