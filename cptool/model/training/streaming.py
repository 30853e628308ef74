"""Learning from a stream in one pass, able to stop or save between any two batches."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cptool.data.columns import Schema
from cptool.data.reading.keyed import Keyed
from cptool.data.rows import Input, Rows
from cptool.data.spill import Spill
from cptool.entries import Array, Entries
from cptool.errors import CptoolError
from cptool.likelihoods.forecast import Forecast
from cptool.metrics.registry import Scorer
from cptool.model.features.placing import add_features, check_features, place_by_features
from cptool.model.history.history import History
from cptool.model.history.inputs import Inputs
from cptool.model.model import Model
from cptool.model.queries.matching import Matches
from cptool.model.spec import Spec
from cptool.model.training.batching import Batcher, Chunk
from cptool.model.training.outcome import Outcome
from cptool.model.training.read_ahead import ReadAhead

RANK_SAMPLE = 2**16
_FIRST_CHUNK, _LARGEST_CHUNK = 2**10, 2**18
_CHUNK_SECONDS = 0.05  # a stop waits for a few chunks


def start_stream(spec: Spec, schema: Schema, first_rows: Callable[[int], Rows]) -> Model:
    """A new model to stream into. `first_rows(count)` is asked only to choose the rank."""

    def sample() -> Entries:
        return spec.encoder(schema).encode(first_rows(RANK_SAMPLE))

    return spec.start(spec.encoder(schema), sample, more_to_come=True)


class _Work(NamedTuple):
    rows: Rows
    entries: Entries
    held: Array | None


class Stream:
    """One run over `inputs`, into a new model or on from a `resumed` one.

    Rows are read and encoded on another thread. The result is the same as on one.

    Parameters
    ----------
    holdout
        The share of entries to test on, and not learn from.
    again
        Whether to learn from rows that the model, or an earlier input, has had.
    features
        They place the ids that have no entries by the end of the input.
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        schema: Schema,
        spec: Spec,
        resumed: Model | None = None,
        holdout: float | None = None,
        again: bool = False,
        features: Sequence[Keyed] = (),
    ) -> None:
        if resumed:
            spec.check_against(resumed)
        seed = (resumed.method.settings if resumed else spec.settings()).seed
        kind = type(resumed.method) if resumed else spec.kind
        history = resumed.history if resumed else History()
        self._inputs = Inputs(inputs, history, seed, streamed_into=kind, again=again)
        # Entries held out in time could not be learned later, so they count as read.
        self._inputs.held = 0.0 if kind.timed else holdout or 0.0
        self._batcher = Batcher(self._inputs, self._inputs.rows(), holdout)
        self.model = resumed or start_stream(spec, schema, self._batcher.sample)
        self.model.history, self._features = history, features
        check_features(features, self.model.method, self.model.name)
        self.outcome = Outcome(self.model, scorer=Scorer() if holdout else None)
        self.stopping = False
        """Set it, from a signal handler for one, to end the run at a batch boundary."""
        self.inspect: Callable[[Rows, Entries, Forecast], None] | None = None
        """Set it to be shown each chunk once it is learned, with its forecast from before."""
        self._method = self.model.learner.online
        # A filter cannot predict the past, so its held-out entries cannot wait for the end.
        self._tested_in_passing = bool(holdout) and self._method.timed
        self._test = Spill[Rows]() if holdout and not self._tested_in_passing else None
        self._squared_error = 0.0
        self._matches = Matches(self.model.encoder)

    def run(
        self,
        watch: Callable[[Outcome], None] = lambda _: None,
        checkpoint: Callable[[Model], None] | None = None,
        every: float = math.inf,
    ) -> Outcome:
        """Learn to the end or until `stopping`, with a `checkpoint` after `every` seconds."""
        chunks = self._chunks()
        reader = ReadAhead(itertools.takewhile(lambda _: not self.stopping, chunks), self._encode)
        due, saved = time.monotonic() + every, self.model.entries
        try:
            while not reader.finished and not self.stopping:
                if work := reader.next():
                    self._learn(work)
                    watch(self.outcome)
                if checkpoint and self.model.entries > saved and time.monotonic() >= due:
                    self._settle(reader, checkpoint)
                    due, saved = time.monotonic() + every, self.model.entries
        finally:
            reader.close()
        if reader.failure and not self.stopping:  # Ctrl-C also cuts off what feeds a pipe
            raise reader.failure
        self._settle(reader, self._batcher.remark_on_values)
        self._matches.remark("new entries")
        if not self.model.entries and not self.stopping:
            raise CptoolError("there are no entries to learn from")
        if not self.stopping:
            add_features(self.model.encoder, self._features)
            place_by_features(self.model)
        if self._test is not None:
            self.outcome.test_on(self._test)
        return self.outcome

    def _chunks(self) -> Iterator[Chunk]:
        size = self._method.batch_size
        if self._tested_in_passing:  # where a chunk ends bears on the scores, so it is fixed
            return self._batcher.chunks(size * -(-_LARGEST_CHUNK // size))
        self._batcher.most = _FIRST_CHUNK
        return self._batcher.chunks(size)

    def _settle(self, reader: ReadAhead[Chunk, _Work], use: Callable[[Model], None]) -> None:
        """Let the method catch up with the encoder, so that the model is whole while it is used."""
        with reader.paused() as waiting:
            for work in waiting:
                self._learn(work)
            self._inputs.leave_marks(reader.finished and not self.stopping and not reader.failure)
            self.outcome.skipped = self._batcher.skipped
            use(self.model)

    def _encode(self, chunk: Chunk) -> _Work:
        rows, held = chunk
        self._batcher.taken(chunk)
        if self._test is not None and held is not None:
            self.model.scaling.transformed(rows.value[held])  # refuses now what the test would
            self._test.append(rows[held])
            rows, held = chunk.training, None
        entries = self.model.encoder.encode(rows)
        self._matches.count(rows.ids, entries.index)
        return _Work(rows, entries, held)

    def _learn(self, work: _Work) -> None:
        (rows, entries, held), outcome, before = work, self.outcome, self.model.learner.seconds
        if self._inputs.live:
            self.model.require_unsorted(entries)
        forecast = self.model.learn(entries, held)
        if self.inspect:
            self.inspect(rows, entries, forecast)
        if self.model.occurrence.ones:
            outcome.events.add(entries.index)
        outcome.seconds += (seconds := self.model.learner.seconds - before)
        pace = len(entries) / max(seconds, 1e-9)
        self._batcher.most = int(min(pace * _CHUNK_SECONDS + 1, _LARGEST_CHUNK))
        error = forecast.mean - entries.value
        error[self.model.learner.skipped] = 0
        if outcome.scorer and held is not None:
            outcome.scorer.add(entries.value[held], forecast[held])
            error = error[~held]
        # Not a dot product, for which BLAS would wake threads that compete with the reader.
        self._squared_error += float(np.einsum("i,i", error, error))
        outcome.entries += len(error)
        if outcome.entries:
            rmse = math.sqrt(self._squared_error / outcome.entries)
            outcome.running_rmse = None if self.model.events else rmse
