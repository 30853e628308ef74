"""Fitting a new model to data at rest."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from cptool.data.columns import Schema
from cptool.data.reading.keyed import Keyed
from cptool.data.rows import Input, Rows
from cptool.data.spill import Spill
from cptool.errors import CptoolError
from cptool.methods.registry import DEFAULT_FIT, DEFAULT_TIME_FIT, METHODS
from cptool.model.encoder import Encoder
from cptool.model.features.placing import add_features, check_features, place_by_features
from cptool.model.history.history import History
from cptool.model.history.inputs import Inputs
from cptool.model.learner import Learner
from cptool.model.spec import Spec
from cptool.model.training.batching import Batcher
from cptool.model.training.fit_record import fit_and_record
from cptool.model.training.outcome import Outcome
from cptool.model.training.parts import Parts
from cptool.model.training.rank import RANK_SAMPLE

logger = logging.getLogger("cptool")

PART_SIZE = 2**20


def fit_rows(
    inputs: Sequence[Input],
    schema: Schema,
    spec: Spec,
    holdout: float | None = None,
    features: Sequence[Keyed] = (),
    again: bool = False,
    first_ids: Sequence[pa.Array] = (),
) -> Outcome:
    """Read all the rows, fit the spec's method to them, and score those held out.

    Rows that an earlier input had are left out, unless they are to be learned `again`. Each mode's
    nodes begin with its `first_ids`, and go on in order of arrival.
    """
    tagged = Inputs(inputs, history := History(), spec.settings().seed, again=again)
    # Nothing is waiting for an answer, so pauses do not matter.
    batcher = Batcher(tagged, (replace(rows, paused=False) for rows in tagged.rows()), holdout)
    spec = replace(spec, method=method_at_rest(spec, schema, batcher.sample))
    tagged.held = 0.0 if spec.kind.timed else holdout or 0.0
    encoder, parts, test = spec.encoder(schema), Parts(), Spill[Rows]() if holdout else None
    for vocabulary, ids in zip(encoder.vocabularies, first_ids, strict=False):
        vocabulary.add(ids)
    blank = spec.learner(encoder)  # refuses what does not apply, before reading
    check_features(features, blank.method, spec.method)
    ones = True
    for chunk in batcher.chunks(PART_SIZE):
        ones = ones and bool((chunk.rows.value == 1).all())
        blank.scaling.transformed(chunk.rows.value)  # refuses now what the test would later
        batcher.taken(chunk)
        if len(training := chunk.training):
            parts.append(part := encoder.encode(training))
            encoder.count(part.index)
            encoder.seen.add(part)
        if test is not None and chunk.held is not None:
            test.append(chunk.rows[chunk.held])
    if not parts:
        raise CptoolError("there are no entries to learn from")

    add_features(encoder, features)
    model = spec.start(encoder, lambda: parts.sample(RANK_SAMPLE, batcher.seed), more_to_come=False)
    model.occurrence.ones &= ones
    matrices = {k: it.of_all(encoder.shape[k]) for k, it in encoder.features.items() if it.columns}
    model.method.features = matrices

    def refit(rank: int = model.method.settings.rank, **changed: Any) -> Learner:
        other = spec.learner(encoder, rank=rank, device=None, scheduler=None, **changed)
        other.method.features = matrices
        return other

    if not schema.events:
        model.fitted = fit_and_record(model.learner, parts, encoder.shape, refit)
    place_by_features(model)
    outcome = Outcome(model, parts.entries, batcher.skipped)
    with model.learner.timing():
        model.occurrence.fit(parts, model.learner)
        for part in parts if model.events else ():
            model.settle()
            outcome.events.add(part.index)
    outcome.seconds = model.learner.seconds
    tagged.leave_marks(finished=True)
    model.history = history
    batcher.remark_on_values(model)
    if test is not None:
        outcome.test_on(test)
    return outcome


def method_at_rest(spec: Spec, schema: Schema, first_rows: Callable[[int], Rows]) -> str:
    if spec.method is not None:
        listed = METHODS.get(spec.method)
        return (listed and listed.at_rest) or spec.method
    if not schema.time or spec.settings().biases is False:
        return DEFAULT_FIT
    from cptool.methods.time.trajectories import suits_trajectories

    sample = Encoder(schema, timed=True).encode(first_rows(PART_SIZE))
    if suits_trajectories(sample):
        return DEFAULT_TIME_FIT
    logger.info("Factors that move do not suit these data, so time is one more mode.")
    return DEFAULT_FIT
