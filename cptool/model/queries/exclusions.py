"""The pairs that `recommend` leaves out."""

import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cptool.data.arrays import to_arrow
from cptool.data.columns import Schema, plain_name
from cptool.data.ids.vocabulary import Vocabulary
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.kernels.top import Struck
from cptool.model.encoder import Encoder
from cptool.model.queries.matching import Matches
from cptool.model.queries.naming import ModeName, Named, find_mode

logger = logging.getLogger("cptool")

IdReader = Callable[[Schema], Iterable[list[pa.Array]]]
"""Reads a table's ids, block by block, for the index columns of a schema."""

_PEOPLE = re.compile(
    r"(user|u|customer|client|member|person|reviewer|viewer|listener|reader|buyer|shopper|visitor|"
    r"player|student|patient|account|who)s?(id|name|no)?"
)


def find_subject(
    encoder: Encoder, given: list[int], each: int | None, named: ModeName | None
) -> int | None:
    """Which of the given modes says whose choices are left out."""
    columns = [mode for mode in given if mode < len(encoder.schema.index)]
    if named is not None:
        if (subject := find_mode(encoder, named)) not in columns:
            raise CptoolError(f"--exclude-by names {named}, which is not a given column of ids")
        return subject
    if len(columns) < 2:
        return next(iter(columns), None)
    people = [mode for mode in columns if _PEOPLE.fullmatch(plain_name(encoder.modes[mode]))]
    if len(people) == 1:
        subject = people[0]
    elif each is not None and each in columns:
        subject = each
    elif columns[0] == min(columns) == max(columns, key=encoder.shape.__getitem__):
        subject = columns[0]
    else:
        names = " or with the given ".join(encoder.modes[mode] for mode in columns)
        raise CptoolError(
            f"leave out what goes with the given {names}? Name the column with --exclude-by"
        )
    logger.info(f"What goes with the given {encoder.modes[subject]} is left out.")
    return subject


class Excluded:
    """Pairs of a choice and a subject, so a film that a user saw in one context is left out in all.

    With no subject, every choice in the table is left out.
    """

    def __init__(
        self,
        encoder: Encoder,
        mode: int,
        choices: Named,
        subject: int | None,
        given: dict[int, Named],
        read: IdReader,
    ) -> None:
        schema, self._width = encoder.schema, len(choices.index)
        if mode >= len(schema.index):
            raise CptoolError("--exclude works when the mode to recommend is an index column")
        self._encoder, self._subject = encoder, subject
        self._modes = [mode] if subject is None else [mode, subject]
        self._choices = choices.index
        if subject is not None:
            self._number_subjects(subject, given[subject])
        names = tuple(schema.index[it] for it in self._modes)
        matches = Matches(encoder)
        blocks = read(replace(schema, index=names, time=(), dates=False))
        pairs = [self._number(ids, matches) for ids in blocks]
        self._pairs = np.sort(np.concatenate([np.empty(0, np.int64), *pairs]))
        matches.remark("rows to exclude")

    def _number_subjects(self, mode: int, given: Named) -> None:
        """By their nodes. A new user has none, but may have pairs, and so gets a later number."""
        self._numbers, self._strangers = given.index.astype(np.int64), None
        if len(new := np.flatnonzero(given.index < 0)):
            self._strangers = Vocabulary()
            numbers = self._strangers.add(given.labels.take(to_arrow(new)))
            self._numbers[new] = self._encoder.shape[mode] + numbers

    def _number(self, ids: list[pa.Array], matches: Matches) -> Array:
        """Each pair that matters as one number, by which a subject's pairs sort together."""
        nodes = self._encoder.vocabularies[self._modes[0]].find(ids[0])
        matches.count_mode(self._modes[0], ids[0], nodes)
        choice = self._choices.searchsorted(nodes.astype(np.int64))
        matters = self._choices.take(choice, mode="clip") == nodes
        if self._subject is None:
            return choice[matters]
        subject = known = self._encoder.vocabularies[self._subject].find(ids[1])
        if self._strangers is not None:
            new = self._strangers.find(ids[1])
            subject = np.where(new < 0, known, self._encoder.shape[self._subject] + new)
            known = np.where(new < 0, known, 0)
        matches.count_mode(self._subject, ids[1], known)
        pairs: Array = (subject * np.int64(self._width) + choice)[matters & (subject >= 0)]
        return pairs

    def struck(self, picks: dict[int, Array], lists: int) -> Struck:
        """`picks` says which of each mode's given ids the lists belong to."""
        firsts = np.zeros(lists, np.int64)
        if self._subject is not None:
            firsts += self._numbers[picks[self._subject]]
        return Struck.of(self._pairs, firsts * self._width, self._width)
