"""What the filters' kernels are given. Build these with keywords."""

from typing import Annotated, NamedTuple

from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, MATRIX, NUMBERS, TABLE


class Nodes(NamedTuple):
    """A table for each mode, as `gaussian_node` lays it out, and what starts a new node."""

    tables: tuple[Annotated[Array, TABLE], ...]
    jitter: Annotated[Array, TABLE]
    size: int
    seed: int


class Noise(NamedTuple):
    """`case` is the likelihood's. The variance is 1 unless it `learns` its `levels`."""

    levels: Annotated[Array, MATRIX]
    variable_mode: int
    case: int
    learns: bool


class Batch(NamedTuple):
    """The entries numbered in `visits` are learned, and leave their predictions in `scores`."""

    cells: Annotated[Array, INDEX]
    value: Annotated[Array, NUMBERS]
    time: Annotated[Array, NUMBERS]
    visits: Annotated[Array, types.int32[::1]]
    scores: Annotated[Array, TABLE]
