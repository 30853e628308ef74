"""Users' text: made safe to show, and put in order."""

import re
from typing import Any

_UNSAFE = (
    *range(10),
    *range(11, 32),
    *range(127, 160),
    *range(0x2028, 0x202F),  # line breaks, and marks that reverse the text after them
    *range(0x2066, 0x206A),
    *range(0xD800, 0xE000),  # bytes of a file's name that are not UTF-8
    *(0xFFFE, 0xFFFF),  # not allowed in SVG
)
_SPELLED = {code: f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}" for code in _UNSAFE}


def printable(text: object) -> str:
    """Text with its control codes spelled out, but for line feeds."""
    return str(text).translate(_SPELLED)


def natural_order(text: object) -> list[Any]:
    """A sorting key by which rank 3 comes before rank 10."""
    words: list[Any] = re.split(r"(\d+(?:\.\d+)?)", str(text))
    words[1::2] = map(float, words[1::2])
    return [words, str(text)]
