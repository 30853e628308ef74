"""`cptool stream`."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cptool.cli.alerting import AlertOptions, alerting
from cptool.cli.console import remark
from cptool.cli.options.model import Again, FeatureFiles, ModelOptions, Save, ScoreOptions, Sources
from cptool.cli.options.source import ColumnOptions, DataOptions
from cptool.cli.progress import progress_bar
from cptool.cli.signals import ENDINGS, handling
from cptool.errors import CptoolError
from cptool.methods.registry import DEFAULT_STREAM

if TYPE_CHECKING:
    from cptool.data.reading.source import Source
    from cptool.model.model import Model
    from cptool.model.training.outcome import Outcome
    from cptool.model.training.streaming import Stream


def stream(
    sources: Sources,
    resume: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="A model or checkpoint to carry on from.")
    ] = None,
    save: Save = None,
    checkpoint_every: Annotated[
        float,
        typer.Option(metavar="SECONDS", min=0, help="How often to write MODEL.checkpoint."),
    ] = 60,
    again: Again = False,
    features: FeatureFiles = None,
    *,
    watch: AlertOptions,
    columns: ColumnOptions,
    model: ModelOptions,
    score: ScoreOptions,
    data: DataOptions,
) -> None:
    """Learn in one pass, and carry on later. The default method is bscp-plus."""
    from cptool.cli.learning import open_test, read_features, score_save_and_report
    from cptool.model.spec import columns_for
    from cptool.model.storage import (
        checkpoint_path,
        claimed,
        load_to_resume,
        remove_spent_checkpoint,
    )
    from cptool.model.training.streaming import Stream

    spec, wanted = model.spec(columns.log), columns.columns()
    watch.check([*sources, resume, score.test], data, save)
    with claimed(save), claimed(save and checkpoint_path(save)):
        resumed = load_to_resume(resume, spec.method) if resume else None
        for path in dict.fromkeys(filter(None, (resume, save))):
            _remark_on_unused(checkpoint_path(path), resumed)
        if resumed:
            wanted = columns_for(resumed, wanted)
        else:
            spec = spec.defaulting_to(DEFAULT_STREAM)
        source = data.open(sources, wanted)
        test = open_test(score, source.schema, columns, data)
        tables = read_features(features, source.schema, columns, data)
        run = Stream(source.inputs(), source.schema, spec, resumed, score.holdout, again, tables)
        with alerting(run, watch, carry_on=bool(resumed)), _stopping_on_signals(run) as received:
            outcome = _run(run, source, save, checkpoint_every)
            if received:
                _announce_stop(outcome, save)
            for text in outcome.model.learner.online.remarks():
                remark(text)
            score_save_and_report(outcome, None if received else test, save, score.json)
        if save:
            remove_spent_checkpoint(run.model, save)
        elif resume:
            remark(f"{resume} is unchanged; add --save to keep what was learned.")
    if received:
        raise typer.Exit(128 + received[0])


def _remark_on_unused(checkpoint: Path, resumed: "Model | None") -> None:
    if checkpoint.exists() and not (resumed and checkpoint.resolve() in resumed.stamps):
        remark(
            f"An unfinished run left {checkpoint}, which this run does not use; "
            "to carry on from that work, --resume from it."
        )


def _run(run: "Stream", source: "Source", save: Path | None, every: float) -> "Outcome":
    from cptool.model.storage import checkpoint_path, save_model

    with progress_bar("Learning") as update:

        def watch(so_far: "Outcome") -> None:
            error = so_far.running_rmse or 0
            update(source.fraction_read, f"{so_far.entries:,} entries, running RMSE {error:.4g}")

        if save is None:
            return run.run(watch)
        return run.run(watch, lambda model: save_model(model, checkpoint_path(save)), every)


def _announce_stop(outcome: "Outcome", save: Path | None) -> None:
    if not outcome.model.entries:
        raise CptoolError("stopped before any entry was learned, so nothing is saved")
    advice = f"carry on with --resume {save}" if save else "without --save they are not kept"
    remark(f"Stopped with {outcome.model.entries:,} entries in the model; {advice}.")


@contextmanager
def _stopping_on_signals(run: "Stream") -> Iterator[list[int]]:
    """The first Ctrl-C, SIGTERM or SIGHUP ends the run in good order; a second Ctrl-C, at once."""
    received: list[int] = []

    def stop(number: int) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)
        run.stopping = True

    with handling((signal.SIGINT, *ENDINGS), stop):
        yield received
