"""The pairs that `recommend` leaves out."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cptool.data.columns import Schema
from cptool.data.vocabulary import Vocabulary
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.model.model import Model
from cptool.model.queries.naming import Named

IdReader = Callable[[Schema], Iterable[list[pa.Array]]]
"""Reads a table's ids, block by block, for the index columns of a schema."""


class Excluded:
    """Pairs of a choice and a subject, which is the given index column with the most ids.

    So a film that a user saw in one context is left out in all. With no subject, every choice in
    the table is left out.
    """

    def __init__(
        self, model: Model, mode: int, choices: Named, given: dict[int, Named], read: IdReader
    ) -> None:
        schema, self._width = model.schema, len(choices.index)
        if mode >= len(schema.index):
            raise CptoolError("--exclude works when the mode to recommend is an index column")
        columns = [other for other in given if other < len(schema.index)]
        self._subject = max(columns, key=model.encoder.shape.__getitem__, default=None)
        self._choices, self._subjects = Vocabulary(), Vocabulary()
        self._choices.add(choices.labels)
        names = [schema.index[mode]]
        if self._subject is not None:
            self._subject_places = self._subjects.add(given[self._subject].labels)
            names.append(schema.index[self._subject])
        blocks = read(replace(schema, index=tuple(names), time=(), dates=False))
        self._pairs = np.sort(np.concatenate([np.empty(0, np.int64), *map(self._number, blocks)]))

    def _number(self, ids: list[pa.Array]) -> Array:
        """Each pair that matters as one number, by which a subject's pairs sort together."""
        choice = self._choices.find(ids[0]).astype(np.int64)
        if self._subject is None:
            return choice[choice >= 0]
        subject = self._subjects.find(ids[1]).astype(np.int64)
        pairs: Array = (subject * self._width + choice)[(subject >= 0) & (choice >= 0)]
        return pairs

    def strike_out(self, scores: Array, picks: dict[int, Array]) -> None:
        """`picks` says which of each mode's given ids the rows of `scores` belong to."""
        if self._subject is None:
            scores[:, self._pairs] = -np.inf
            return
        firsts = self._subject_places[picks[self._subject]].astype(np.int64) * self._width
        starts, stops = np.searchsorted(self._pairs, [firsts, firsts + self._width])
        for row, first, start, stop in zip(scores, firsts, starts, stops, strict=True):
            row[self._pairs[start:stop] - first] = -np.inf
