"""The best nodes of one mode, given some of the others."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cptool.data.arrays import to_arrow
from cptool.data.reading.keyed import KeyedReader
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.kernels.top import Struck
from cptool.likelihoods.forecast import check_level
from cptool.model.model import Model
from cptool.model.queries.answers import table_of
from cptool.model.queries.candidates import Candidates, Contexts
from cptool.model.queries.choosers import RANKINGS, Chooser
from cptool.model.queries.exclusions import Excluded, IdReader, find_subject
from cptool.model.queries.labels import Labels, chosen_among
from cptool.model.queries.naming import ModeName, Named, find_mode, find_nodes, learned_nodes

_SCORES_AT_ONCE, _LISTS_AT_ONCE = 2**19, 1024


@dataclass(frozen=True)
class Ranking:
    """The `top` candidates `by` one of the `RANKINGS`. Intervals are at `level`."""

    top: int = 10
    by: str = "best"
    level: float = 0.9

    def __post_init__(self) -> None:
        check_level(self.level)
        if self.by not in RANKINGS:
            raise CptoolError(f"cannot rank by {self.by!r}; choose from {', '.join(RANKINGS)}")
        check_top(self.top)


def check_top(top: int) -> None:
    if top < 1:
        raise CptoolError(f"--top must be at least 1, not {top}")


def choices_of(model: Model, mode: int) -> Named:
    return model.derived(("choices", mode), lambda: learned_nodes(model.encoder, mode, True))


class Recommender:
    """Ranks the nodes of `mode` for every combination of the `given` ids and those of `each`.

    `among` and `labels` are what the `reader` takes.
    """

    def __init__(
        self,
        model: Model,
        mode: ModeName,
        given: Mapping[ModeName, Any],
        each: ModeName | None = None,
        exclude: IdReader | None = None,
        exclude_by: ModeName | None = None,
        among: Any = None,
        labels: Any = None,
        reader: KeyedReader | None = None,
    ) -> None:
        self.model, self.mode = model, find_mode(model.encoder, mode)
        self.given, time = find_nodes(model.encoder, given)
        each_mode = None if each is None else find_mode(model.encoder, each)
        if each_mode is not None:
            self.given = {each_mode: choices_of(model, each_mode)} | self.given
        if self.mode in self.given:
            name = model.encoder.modes[self.mode]
            raise CptoolError(f"{name} is the mode to recommend, so it cannot be given too")
        reader = reader or KeyedReader(model.encoder.modes)
        self.choices, self._every = choices_of(model, self.mode), among is None
        if among is not None:
            self.choices = chosen_among(model.encoder, self.mode, self.choices, among, reader)
        self._labels = None if labels is None else Labels(model.encoder, self.mode, labels, reader)
        self.candidates = Candidates(model, self.mode, self.choices.index, list(self.given), time)
        self._excluded = None
        if exclude:
            encoder, nodes = model.encoder, self.given
            subject = find_subject(encoder, list(nodes), each_mode, exclude_by)
            self._excluded = Excluded(encoder, self.mode, self.choices, subject, nodes, exclude)

    def tables(self, ranking: Ranking) -> Iterator[pa.RecordBatch]:
        """The given ids, the choice, its place from 1, and its prediction or an event's score."""
        chooser = Chooser(self.candidates, ranking.by, ranking.level, self._every)
        sizes = [len(nodes.index) for nodes in self.given.values()]
        count, width = math.prod(sizes), len(self.choices.index)
        scored = min(ranking.top, width) if chooser.in_bulk else width
        step = min(max(1, _SCORES_AT_ONCE // scored), _LISTS_AT_ONCE if chooser.in_bulk else count)
        for start in range(0, count, step):
            contexts = np.arange(start, min(start + step, count))
            picks = dict(zip(self.given, np.unravel_index(contexts, sizes or [1]), strict=False))
            yield self._table(chooser, picks, len(contexts), ranking)

    def _table(
        self, chooser: Chooser, picks: dict[int, Array], lists: int, ranking: Ranking
    ) -> pa.RecordBatch:
        contexts: Contexts = {mode: self.given[mode].index[pick] for mode, pick in picks.items()}
        struck = self._excluded.struck(picks, lists) if self._excluded else Struck.nothing(lists)
        chosen, scores, forecast = chooser.top(contexts, ranking.top, struck)
        row, place = np.nonzero(scores > -np.inf)
        modes = self.model.encoder.modes
        keys = {modes[m]: self.given[m].labels.take(to_arrow(picks[m][row])) for m in picks}
        keys[modes[self.mode]] = self.choices.labels.take(to_arrow(chosen[row, place]))
        columns = forecast.columns(ranking.level) if forecast else {"score": scores}
        numbers = {name: column[row, place] for name, column in columns.items()}
        table, labels = table_of(keys, {"rank": place + 1} | numbers), self._labels
        return labels.added_to(table, self.choices.index[chosen[row, place]]) if labels else table
