"""The steps that `stream`, `fit` and `impute` share."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from cptool.cli.console import remark, show_facts
from cptool.cli.options.model import ScoreOptions
from cptool.cli.options.source import DataOptions, FormatOptions
from cptool.cli.progress import progress_bar
from cptool.data.columns import Columns, Schema
from cptool.data.reading.keyed import Keyed
from cptool.data.reading.source import Source
from cptool.data.rows import Rows
from cptool.errors import CptoolError
from cptool.model.spec import Spec
from cptool.model.storage import checkpoint_path, save_model
from cptool.model.training.fitting import fit_rows
from cptool.model.training.outcome import Outcome


def read_features(
    files: list[str] | None, schema: Schema, reading: FormatOptions, data: DataOptions
) -> list[Keyed]:
    """Each file shows its own separator and header, which need not be those of the entries."""
    columns = Columns(encoding=reading.encoding)
    reader = data.keyed_reader(schema.index, columns)
    return [table for file in files or () for table in reader.of_any_mode(file)]


def fit_source(
    source: Source,
    spec: Spec,
    again: bool,
    holdout: float | None = None,
    features: Sequence[Keyed] = (),
) -> Outcome:
    with progress_bar("Fitting") as update:

        def watched(stream: Iterator[Rows]) -> Iterator[Rows]:
            for rows in stream:
                update(source.fraction_read, "reading")
                yield rows
            update(None, "sweeping")

        inputs = [it._replace(rows=watched(it.rows)) for it in source.inputs()]
        return fit_rows(inputs, source.schema, spec, holdout, features, again)


def open_test(
    score: ScoreOptions, schema: Schema, reading: FormatOptions, data: DataOptions
) -> Source | None:
    """Opened before learning, so that a wrong name costs no time."""
    if score.test is None:
        return None
    return data.open(score.test, schema.columns(reading.columns()))


def score_save_and_report(
    outcome: Outcome, test: Source | None, save: Path | None, as_json: bool
) -> None:
    try:
        if test:
            outcome.test_on(test.rows())
    except CptoolError:
        if save:
            save_model(outcome.model, checkpoint_path(save))
            remark(f"The test failed, so the model is kept in {checkpoint_path(save)}.")
        raise
    if outcome.scorer and not outcome.scorer.count:
        remark("There were no entries to test on.")
    if save:
        save_model(outcome.model, save)
        remark(f"Saved {save}, which has learned from {outcome.model.entries:,} entries.")
    if as_json:
        print(json.dumps(outcome.summary()))
    else:
        show_facts({name.replace("_", " "): fact for name, fact in outcome.summary().items()})
