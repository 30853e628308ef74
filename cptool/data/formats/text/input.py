"""Text from a file or a pipe, in pieces of whole lines."""

import codecs
import io
import os
import select
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from cptool.data.formats.text.unpacking import DAMAGE, ZIP, unpacked
from cptool.errors import CptoolError

MAX_LINE = 1 << 20
"""In characters. It also bounds what a quote that never closes can swallow."""

PIECE_BYTES = 1 << 20
PAUSE_SECONDS = 0.25
_BINARY_FORMATS = (b"PAR1\x15", ZIP, b"\x93NUMPY")
_CURE = "name its encoding with --encoding, such as cp1252, or save it as UTF-8"


class Piece(NamedTuple):
    """Whole lines, each ending in "\\n". `paused`: a pipe had nothing more for now."""

    text: str
    paused: bool = False


class LineFault(Exception):
    """The text cannot be read, `lines` after the end of the last Piece."""

    def __init__(self, lines: int, cause: str) -> None:
        super().__init__(cause)
        self.lines = lines


class TextInput:
    """A file, perhaps compressed, or "-" for standard input. `start` has its first bytes."""

    def __init__(self, name: str, encoding: str | None, member: str | None = None) -> None:
        self.name = "standard input" if name == "-" else name
        self._owned = name != "-"
        self._file: Any = Path(name).open("rb") if self._owned else sys.stdin.buffer  # noqa: SIM115
        self._size, self._live = None, False
        with suppress(OSError):  # a stream in memory has no descriptor
            status = os.fstat(self._file.fileno())
            self._size = status.st_size if stat.S_ISREG(status.st_mode) else None
            self._live = self._size is None and os.name == "posix"
        if not hasattr(self._file, "peek"):
            self._file = io.BufferedReader(self._file)
        try:
            self._stream = unpacked(self._file, self.name, member)
            self.start: bytes = self._stream.peek(512)
        except (*DAMAGE, CptoolError) as error:
            self.close()
            if isinstance(error, CptoolError):
                raise
            raise CptoolError(f"{self.name}: {_damaged(error)}") from error
        self._live &= self._stream is self._file
        self._encoding = encoding

    @property
    def fraction_read(self) -> float | None:
        if not self._size:
            return None
        try:
            return self._file.tell() / self._size
        except (OSError, ValueError):  # the reading thread has closed the file, or is closing it
            return 1.0

    def close(self) -> None:
        if self._owned:
            self._file.close()

    def pieces(self) -> Iterator[Piece]:
        rest = ""
        for text, paused in self._texts():
            text = rest + text
            end = text.rfind("\n") + 1
            if (text.find("\n") if end else len(text)) > MAX_LINE:
                raise LineFault(0, f"the line is longer than {MAX_LINE:,} characters")
            rest = text[end:]
            yield Piece(text[:end], paused)
        if rest:
            yield Piece(rest + "\n")

    def whole(self) -> str:
        return "".join(text for text, _ in self._texts())

    def _texts(self) -> Iterator[tuple[str, bool]]:
        start = self.start
        if start.startswith(_BINARY_FORMATS) or start[257:262] == b"ustar":
            raise LineFault(0, "only text is read from a pipe or an archive; save this as a file")
        bom = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        encoding = self._encoding or ("utf-16" if bom else "utf-8")
        try:
            codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
            "".encode(codec)
        except LookupError:
            raise CptoolError(f"there is no encoding {encoding!r}; try cp1252 or utf-16") from None
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(codec)(), True)
        try:
            for data, paused in self._arrivals() if self._live else self._reads():
                text = decoder.decode(data)
                if "\0" in text:
                    cause = f"there is a null byte, as in no {encoding} text; remove it, or {_CURE}"
                    raise LineFault(text.count("\n", 0, text.find("\0")), cause)
                yield text, paused
            yield decoder.decode(b"", True), False
        except UnicodeError as error:
            before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
            raise LineFault(before.count(b"\n"), f"this is not {encoding} text; {_CURE}") from None
        except DAMAGE as error:
            raise LineFault(0, _damaged(error)) from error

    def _reads(self) -> Iterator[tuple[bytes, bool]]:
        while data := self._stream.read(PIECE_BYTES):
            yield data, False

    def _arrivals(self) -> Iterator[tuple[bytes, bool]]:
        """What a pipe gives, handed over once there is enough or it has waited long enough."""
        data = bytearray(self._stream.read1(PIECE_BYTES))
        while True:
            deadline = time.monotonic() + PAUSE_SECONDS
            while len(data) < PIECE_BYTES and self._is_ready(deadline - time.monotonic()):
                if not (more := self._stream.read1(PIECE_BYTES)):
                    yield bytes(data), False
                    return
                data += more
            paused = len(data) < PIECE_BYTES
            yield bytes(data), paused
            data.clear()
            if paused:
                select.select([self._stream], [], [])

    def _is_ready(self, seconds: float) -> bool:
        return seconds > 0 and bool(select.select([self._stream], [], [], seconds)[0])


def _damaged(error: Exception) -> str:
    return f"the data is cut short or damaged ({error})"
