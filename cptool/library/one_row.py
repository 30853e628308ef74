"""The ids of a single row, at a speed where each call of a Python function counts."""

from collections.abc import Callable, Hashable
from operator import getitem, itemgetter
from typing import Any

import numpy as np

from cptool.entries import UNSEEN
from cptool.model.model import Model

_SEQUENCES = frozenset({tuple, list, np.ndarray})


class _Indices(dict[Hashable, int]):
    """Answers for an id that it has met without running any Python."""

    def __init__(self, look_up: Callable[[Hashable], int]) -> None:
        self._look_up = look_up

    def __missing__(self, label: Hashable) -> int:
        index = self._look_up(label)
        if index != UNSEEN and label not in {0, 1}:  # a dict takes these for False and True
            self[label] = index
        return index


class RowFinder:
    """Finds a row's nodes, `adding` new ones or not, in a model with no time or variable."""

    def __init__(self, model: Model, adding: bool) -> None:
        encoder, modes = model.encoder, model.encoder.vocabularies
        self._indices = [_Indices(ids.add_one if adding else ids.find_one) for ids in modes]
        self._by_name: Callable[[Any], Any] = itemgetter(*encoder.modes)
        plain = not (encoder.schema.time or encoder.schema.wide)
        self._length = encoder.order if plain else None

    def find(self, x: Any) -> list[int] | None:
        """The node indices of a sequence of ids or a dict of them; None if it takes more care."""
        if type(x) is dict:
            try:
                x = self._by_name(x)
            except KeyError:
                return None
        if type(x) in _SEQUENCES and len(x) == self._length:
            return [*map(getitem, self._indices, x)]
        return None
