"""Things that wait on disk for later."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")


class Spill(Sequence[Item]):
    """A list in a file with no name, so that not even a killed run leaves it behind."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._places: list[tuple[int, int]] = []
        weakref.finalize(self, self._file.close)

    def append(self, item: Item) -> None:
        start = self._file.tell()
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
        self._file.flush()
        self._places.append((self._file.tell() - start, start))

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, number: Any) -> Any:
        return pickle.loads(os.pread(self._file.fileno(), *self._places[number]))
