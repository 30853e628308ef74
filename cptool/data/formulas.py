"""The apostrophe that keeps a spreadsheet from running a CSV's text as a formula."""

import pyarrow as pa
import pyarrow.compute as pc

from cptool.data.arrays import holds_any

# Text that already looks guarded is guarded again, so that reading always undoes exactly one.
_FORMULA = r"'*[ \t\r\n]*[=+\-@]"
_PLAIN_NUMBER = r"^\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*$"


def guarded(texts: pa.Array) -> pa.Array:
    if not holds_any(texts, b"=+-@"):
        return texts
    matches = pc.match_substring_regex
    risky = pc.and_not(matches(texts, "^" + _FORMULA), matches(texts, _PLAIN_NUMBER))
    return pc.if_else(risky, pc.binary_replace_slice(texts, 0, 0, "'"), texts)


def unguarded(texts: pa.Array) -> pa.Array:
    if not holds_any(texts, b"'"):
        return texts
    return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1", max_replacements=1)
