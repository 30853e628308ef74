"""numba's cache of compiled kernels, made safe against damaged files and unwritable folders."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core import caching


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


class _CheckedFiles(caching.IndexDataCacheFile):
    """Damaged machine code would abort the process, so it is checked before LLVM sees it."""

    def _dump(self, value: Any) -> bytes:
        data: bytes = super()._dump(value)
        return data + _checksum(data)  # pickle ignores what follows its end

    def _load_data(self, name: str) -> Any:
        data = Path(self._data_path(name)).read_bytes()
        return super()._load_data(name) if _checksum(data[:-4]) == data[-4:] else None

    def _load_index(self) -> Any:
        with suppress(Exception):  # a damaged pickle may raise anything
            return dict(super()._load_index())
        return {}


class KernelCache(caching.FunctionCache):
    """What cannot be loaded is compiled and saved afresh; what cannot be saved is only used."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, *arguments: Any) -> Any:
        # numba's own first imports all that it could compile, and SciPy: a third of a second.
        with suppress(Exception):
            return self._load_overload(*arguments)
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)
