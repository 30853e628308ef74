"""Things that wait on disk for later."""

import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")

_IN_MEMORY = 2**18  # so that a thousand small inputs do not each keep a file open


class Spill(Sequence[Item]):
    """A list in a file with no name, so that not even a killed run leaves it behind."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        self._places: list[int] = []
        weakref.finalize(self, self._file.close)

    def append(self, item: Item) -> None:
        self._places.append(self._file.seek(0, os.SEEK_END))
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, number: Any) -> Any:
        with self._lock:
            self._file.seek(self._places[number])
            return pickle.load(self._file)
