"""What the source files of a data set hold."""

from typing import NamedTuple

from cptool.data.columns import Schema
from cptool.data.rows import Rows
from cptool.entries import Array

TRAIN, TEST, UNUSED = range(3)
"""The roles that an entry may have in a fold."""

Folds = dict[str, list[Array]]
"""The published splits by name. Each is one or more folds, and a fold has a role for each entry."""


class Contents(NamedTuple):
    rows: Rows
    folds: Folds
    values: tuple[str, ...] = Schema.value
    dates: bool = False
