"""Learning from a stream in one pass, able to stop or save between any two batches."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from cptool.data.columns import Schema
from cptool.data.rows import Rows
from cptool.entries import Array, Entries, Prediction
from cptool.errors import CptoolError
from cptool.model.model import Model
from cptool.model.scoring import Scorer
from cptool.model.spec import Spec, streaming
from cptool.model.training.batching import Batcher, Chunk
from cptool.model.training.outcome import Outcome
from cptool.model.training.read_ahead import ReadAhead
from cptool.model.training.spill import RowSpill
from cptool.model.units import Forecast

RANK_SAMPLE = 2**16
_FIRST_CHUNK, _LARGEST_CHUNK = 2**10, 2**18
_CHUNK_SECONDS = 0.05  # a stop waits for a few chunks


def start_stream(spec: Spec, schema: Schema, first_rows: Callable[[int], Rows]) -> Model:
    """A new model to stream into. `first_rows(count)` is asked only to choose the rank."""

    def sample() -> Entries:
        return spec.encoder(schema).encode(first_rows(RANK_SAMPLE))

    model = spec.start(spec.encoder(schema), sample, more_to_come=True)
    streaming(model)
    return model


class _Work(NamedTuple):
    """Entries for the method, with the user's values and the units between the two."""

    entries: Entries
    held: Array | None
    value: Array
    centre: Array | float
    scale: Array | float


class Stream:
    """One run over `rows`, into a new model or on from a `resumed` one.

    Rows are read and encoded on another thread. The result is the same as on one.

    Parameters
    ----------
    holdout
        The share of entries to test on, and not learn from.
    again
        Whether to learn from rows that the resumed model has read before.
    """

    def __init__(
        self,
        rows: Iterator[Rows],
        schema: Schema,
        spec: Spec,
        resumed: Model | None = None,
        holdout: float | None = None,
        again: bool = False,
    ) -> None:
        seed = (resumed.method.settings if resumed else spec.settings()).seed
        self._batcher = Batcher(rows, holdout, seed)
        if resumed:
            spec.check_against(resumed)
            if not again:
                self._batcher.skip_learned(resumed)
        self.model = resumed or start_stream(spec, schema, self._batcher.sample)
        self.outcome = Outcome(self.model, scorer=Scorer() if holdout else None)
        self.stopping = False
        """Set it, from a signal handler for one, to end the run at a batch boundary."""
        self._method = streaming(self.model)
        # A filter cannot predict the past, so its held-out entries cannot wait for the end.
        self._tested_in_passing = bool(holdout) and self._method.timed
        self._test = RowSpill() if holdout and not self._tested_in_passing else None
        self._squared_error = 0.0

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
        if not self.model.entries and not self.stopping:
            raise CptoolError("there are no entries to learn from")
        if self._test:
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
            self._batcher.leave_bookmark(self.model)
            self.outcome.skipped = self._batcher.skipped
            use(self.model)

    def _encode(self, chunk: Chunk) -> _Work:
        encoder, (rows, held) = self.model.encoder, chunk
        self._batcher.taken(chunk)
        if self._test and held is not None:
            encoder.units.link(rows.value[held])  # refuses now what the test would at the end
            self._test.append(rows[held])
            rows, held = chunk.training, None
        entries = encoder.encode(rows, self._method.batch_size, held)
        return _Work(entries, held, rows.value, *encoder.units.centre_and_scale(entries.index))

    def _learn(self, work: _Work) -> None:
        before, tested = self.outcome.seconds, None
        with self.outcome.timing():
            if work.held is None:
                means = self._method.learn(work.entries)
            else:
                filtering: Any = self._method
                means, tested = filtering.learn_holding_out(work.entries, work.held)
        self._score(work, means, tested)
        pace = len(means) / max(self.outcome.seconds - before, 1e-9)
        self._batcher.most = int(min(pace * _CHUNK_SECONDS + 1, _LARGEST_CHUNK))

    def _score(self, work: _Work, means: Array, tested: Prediction | None) -> None:
        outcome, log = self.outcome, self.model.encoder.units.log
        if self.model.encoder.units.rescales:
            means = work.centre + work.scale * means
        error = Forecast(Prediction(means, None), log).mean - work.value
        if tested and outcome.scorer and work.held is not None:
            forecast = self.model.encoder.units.back(
                work.entries.index[work.held], tested, self.model.binary
            )
            outcome.scorer.add(work.value[work.held], forecast)
            error = error[~work.held]
        # Not a dot product, for which BLAS would wake threads that compete with the reader.
        self._squared_error += float(np.einsum("i,i", error, error))
        outcome.entries += len(error)
        self.model.entries += len(error)
        if outcome.entries:
            outcome.running_rmse = math.sqrt(self._squared_error / outcome.entries)
