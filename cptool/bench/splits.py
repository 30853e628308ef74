"""The splits that `bench` knows. Each is named `kind` or `kind:detail`, as runs.csv records it."""

import math
from typing import NamedTuple

from cptool.errors import CptoolError

KINDS = ("random", "time", "published", "outage", "rolling", "ranking", "test")
_STEPS = ("outage", "rolling")
_EXAMPLES = "published:cells-30, outage:24, rolling:6 or ranking:4"


class Split(NamedTuple):
    """`detail` names a mask or a test file, counts steps, or is the least value that is liked."""

    kind: str
    detail: str = ""

    @classmethod
    def named(cls, name: str) -> "Split":
        kind, _, detail = name.partition(":")
        return cls(kind, detail)

    @classmethod
    def asked(cls, name: str) -> "Split":
        """From the user's words, which are checked."""
        kind, detail = cls.named(name.strip())
        if kind not in KINDS[:-1]:
            raise CptoolError(f"split must be one of {', '.join(KINDS[:-1])}, not {name!r}")
        if not detail or kind == "published":
            return cls(kind, detail)
        if kind in _STEPS and detail.isdecimal() and int(detail):
            return cls(kind, str(int(detail)))
        if kind == "ranking" and math.isfinite(number := _number(detail)):
            return cls(kind, f"{number:g}")
        raise CptoolError(f"cannot read the split {name!r}; write it like {_EXAMPLES}")

    def __str__(self) -> str:
        return f"{self.kind}:{self.detail}" if self.detail else self.kind


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
