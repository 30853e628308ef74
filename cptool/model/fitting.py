"""Fitting a new model to data at rest."""

import logging
from collections.abc import Iterator
from dataclasses import replace

from cptool.data.columns import Schema
from cptool.data.rows import Rows
from cptool.errors import CptoolError
from cptool.model.encoder import Encoder
from cptool.model.intake import Intake
from cptool.model.outcome import Outcome
from cptool.model.recipe import Recipe
from cptool.model.spools import Parts, RowSpool

log = logging.getLogger("cptool")

PART_SIZE = 2**20
_RANK_SAMPLE = 2**21


def fit_rows(
    stream: Iterator[Rows], schema: Schema, recipe: Recipe, holdout: float | None = None
) -> Outcome:
    """Read all the rows, fit the recipe's method to them, and score those held out."""
    unpaused = (replace(rows, paused=False) for rows in stream)  # nothing is waiting for an answer
    intake = Intake(unpaused, holdout, recipe.settings().seed)
    recipe = replace(recipe, method=_method_at_rest(recipe, schema, intake))
    encoder, parts, test = recipe.encoder(schema), Parts(), RowSpool() if holdout else None
    recipe.kind(encoder.order, recipe.settings())  # refuses what does not apply, before reading
    for portion in intake.portions(PART_SIZE):
        intake.taken(portion)
        if len(training := portion.training):
            parts.append(encoder.encode(training))
        if test and portion.held is not None:
            encoder.units.link(portion.rows.value[portion.held])  # refuses before the fit
            test.append(portion.rows[portion.held])
    if not parts:
        raise CptoolError("there are no entries to learn from")

    model = recipe.start(
        encoder, lambda: parts.sample(_RANK_SAMPLE, intake.seed), more_to_come=False
    )
    model.entries = parts.entries
    shuffles = recipe.kind.one_pass and not recipe.kind.timed
    ordered = parts.shuffled(intake.seed) if shuffles else parts
    outcome = Outcome(model, parts.entries, intake.skipped)
    with outcome.timing():
        model.method.fit_parts(ordered)
    intake.leave_bookmark(model)
    intake.remark_on_values(model)
    if test:
        outcome.test_on(test)
    return outcome


def _method_at_rest(recipe: Recipe, schema: Schema, intake: Intake) -> str:
    if recipe.method is not None:
        return "bscp-time-fit" if recipe.method == "bscp-time" else recipe.method
    if not schema.time:
        return "bscp-fit"
    from cptool.methods.trajectories import suits_trajectories

    sample = Encoder(schema, timed=True).encode(intake.sample(PART_SIZE))
    moving = recipe.defaulting_to("bscp-time-fit")
    if recipe.settings().noise in moving.kind.noises and suits_trajectories(sample):
        return "bscp-time-fit"
    log.info("Factors that move do not suit these data, so time is one more mode.")
    return "bscp-fit"
