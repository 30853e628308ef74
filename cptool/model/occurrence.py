"""Which combinations of a model's ids occur. For a log of events, that is the whole model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cptool.entries import Array, Entries
from cptool.methods.presence.chances import Chances
from cptool.methods.presence.presence import Presence, is_sparse
from cptool.methods.settings import AUTO
from cptool.model.encoder import Encoder
from cptool.model.features.regression import predicted
from cptool.model.learner import Learner
from cptool.model.values.choosing import chooses

_FEWEST_ONES = 20  # to be a log of events; fewer may well be the start of ratings, or of yes/no


@dataclass(eq=False)
class Occurrence:
    """Without `presence`, it has only the encoder's counts. Time and variables play no part.

    `ones` says whether all values so far were 1, in a table that could be a log of events.
    """

    encoder: Encoder
    presence: Presence | None = None
    ones: bool = False
    _put_off: Callable[[], None] | None = None

    @classmethod
    def blank(cls, encoder: Encoder, learner: Learner) -> Self:
        """With factors only beside the methods that choose for themselves, which bear the cost."""
        schema, settings = encoder.schema, learner.settings
        if not chooses(learner.method) or len(schema.index) < 2 or schema.wide:
            return cls(encoder)
        presence = Presence.blank(len(schema.index), settings.seed, schema.events)
        return cls(encoder, presence, schema.events or not (schema.time or settings.noise != AUTO))

    @property
    def events(self) -> bool:
        return self.ones and (self.encoder.schema.events or self.encoder.entries >= _FEWEST_ONES)

    @property
    def _shape(self) -> tuple[int, ...]:
        return self.encoder.shape[: len(self.encoder.schema.index)]

    @property
    def _is_telling(self) -> bool:
        return self.events or (
            len(self._shape) > 1 and is_sparse(self.encoder.entries, self._shape)
        )

    def _ids(self, index: Array) -> Array:
        return np.ascontiguousarray(index[:, : len(self.encoder.schema.index)], np.int32)

    def settled(self) -> Presence | None:
        """Does any fit that was put off."""
        if self._put_off:
            self._put_off()
            self._put_off = None
        return self.presence

    def fit(self, parts: Sequence[Entries], learner: Learner) -> None:
        """To all the entries that were counted. Least squares wait until something needs them."""
        if not (presence := self.presence) or not self._is_telling:
            return
        about = self.encoder.entries, self._shape, self.events

        def indices() -> Iterator[Array]:
            return (self._ids(part.index) for part in parts)

        if learner.method.one_pass:
            for index in indices():
                presence.learn(index, learner.online.batch_size)
        else:
            self._put_off = lambda: presence.fit(indices(), *about)

    def learn(self, index: Array, batch_size: int) -> None:
        if presence := self.settled():
            presence.learn(self._ids(index), batch_size)

    def fold_in(self, index: Array, mode: int) -> None:
        if (presence := self.settled()) and mode < presence.order:
            presence.fold_in(self._ids(index), mode)

    def forget(self, mode: int, index: Array) -> None:
        if presence := self.settled():
            presence.forget(mode, index)

    def chances(self) -> Chances | None:
        """None if so many combinations occur that it says nothing which do."""
        if not self._is_telling:
            return None
        counts = [self.encoder.counts(mode) for mode in range(len(self._shape))]
        return Chances(counts, self.settled(), self._place_by_features)

    def _place_by_features(self, mode: int, nodes: Array) -> None:
        if features := self.encoder.features.get(mode):
            seen = self.encoder.counts(mode) > 0
            new = features.nodes[~seen[features.nodes]]
            nodes[new] = predicted(features, seen, nodes[features.nodes], new)
