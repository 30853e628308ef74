"""Fitting a new model to data at rest."""

import logging
from collections.abc import Iterator
from dataclasses import replace

from cptool.data.columns import Schema
from cptool.data.rows import Rows
from cptool.errors import CptoolError
from cptool.model.encoder import Encoder
from cptool.model.spec import Spec
from cptool.model.training.batching import Batcher
from cptool.model.training.outcome import Outcome
from cptool.model.training.spill import Parts, RowSpill

logger = logging.getLogger("cptool")

PART_SIZE = 2**20
_RANK_SAMPLE = 2**21


def fit_rows(
    stream: Iterator[Rows], schema: Schema, spec: Spec, holdout: float | None = None
) -> Outcome:
    """Read all the rows, fit the spec's method to them, and score those held out."""
    unpaused = (replace(rows, paused=False) for rows in stream)  # nothing is waiting for an answer
    batcher = Batcher(unpaused, holdout, spec.settings().seed)
    spec = replace(spec, method=_method_at_rest(spec, schema, batcher))
    encoder, parts, test = spec.encoder(schema), Parts(), RowSpill() if holdout else None
    spec.kind(encoder.order, spec.settings())  # refuses what does not apply, before reading
    for chunk in batcher.chunks(PART_SIZE):
        batcher.taken(chunk)
        if len(training := chunk.training):
            parts.append(encoder.encode(training))
        if test and chunk.held is not None:
            encoder.units.link(chunk.rows.value[chunk.held])  # refuses before the fit
            test.append(chunk.rows[chunk.held])
    if not parts:
        raise CptoolError("there are no entries to learn from")

    model = spec.start(
        encoder, lambda: parts.sample(_RANK_SAMPLE, batcher.seed), more_to_come=False
    )
    model.entries = parts.entries
    shuffles = spec.kind.one_pass and not spec.kind.timed
    ordered = parts.shuffled(batcher.seed) if shuffles else parts
    outcome = Outcome(model, parts.entries, batcher.skipped)
    with outcome.timing():
        model.method.fit_parts(ordered)
    batcher.leave_bookmark(model)
    batcher.remark_on_values(model)
    if test:
        outcome.test_on(test)
    return outcome


def _method_at_rest(spec: Spec, schema: Schema, batcher: Batcher) -> str:
    if spec.method is not None:
        return "bscp-time-fit" if spec.method == "bscp-time" else spec.method
    if not schema.time:
        return "bscp-fit"
    from cptool.methods.time.trajectories import suits_trajectories

    sample = Encoder(schema, timed=True).encode(batcher.sample(PART_SIZE))
    moving = spec.defaulting_to("bscp-time-fit")
    if spec.settings().noise in moving.kind.noises and suits_trajectories(sample):
        return "bscp-time-fit"
    logger.info("Factors that move do not suit these data, so time is one more mode.")
    return "bscp-fit"
