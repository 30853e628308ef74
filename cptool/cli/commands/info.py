"""`cptool info`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cptool.cli.console import remark, show, show_facts, show_table
from cptool.cli.options.model import OwnMethod
from cptool.cli.options.source import DataOptions, TableOptions
from cptool.cli.progress import rows_with_progress
from cptool.files import is_model_file

if TYPE_CHECKING:
    from cptool.data.reading.summary import Summary


def info(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE | MODEL",
            help="With none, list the data sets and methods.",
            show_default=False,
        ),
    ] = None,
    method: OwnMethod = None,
    *,
    columns: TableOptions,
    data: DataOptions,
) -> None:
    """Describe data or a saved model."""
    if not sources:
        _show_datasets_and_methods(data)
    elif len(sources) == 1 and is_model_file(sources[0]):
        from cptool.cli.model_summary import show_model

        show_model(Path(sources[0]), method)
    else:
        _show_source(sources, columns, data)


def _show_datasets_and_methods(data: DataOptions) -> None:
    from cptool.data.datasets.catalogue import catalogue, data_folder
    from cptool.methods.registry import METHODS

    rows = []
    for name, dataset in catalogue().items():
        state = "built in" if dataset.built_in else "to download"
        state = "prepared" if dataset.path(data.data_dir).exists() else state
        shape = "x".join(map(str, dataset.shape))
        rows.append((name, shape, dataset.entries, state, dataset.summary))
    title = f"Data sets, kept in {data_folder(data.data_dir)}"
    show_table(("name", "shape", "entries", "state", "what"), rows, title)
    show_table(("name", "what"), ((name, it.summary) for name, it in METHODS.items()), "Methods")


def _show_source(sources: list[str], columns: TableOptions, data: DataOptions) -> None:
    from cptool.data.reading.summary import Summary

    source = data.open(sources, columns.columns())
    summary = Summary(source.schema)
    for rows in rows_with_progress(source):
        summary.add(rows)
    facts = _facts(summary)
    for dataset in source.datasets:
        facts |= {"licence": dataset.licence, "cite": dataset.citation or None}
    show_facts(facts)
    if summary.entries:
        _show_modes(summary)
        _show_values(summary)


def _facts(summary: "Summary") -> dict[str, object]:
    from cptool.data.times import format_time

    facts: dict[str, object] = {"entries": summary.entries, "missing": summary.skipped}
    if not summary.entries:
        return facts
    repeats, exact = summary.repeats()
    facts["shape"] = summary.shape
    facts["density"] = f"{100 * (summary.entries - repeats) / summary.cells:.3g}% of the cells"
    facts["repeats"] = f"{'' if exact else 'about '}{repeats:,} (further readings of a cell)"
    if summary.schema.time:
        first, last = (format_time(time, summary.schema.dates) for time in summary.time_range)
        facts["time"] = f"{first} to {last}"
    return facts


def _show_modes(summary: "Summary") -> None:
    from cptool.data.reading.summary import FEW

    header = ("mode", "nodes", "fewest", "median", "most", f"under {FEW}", "first ids")
    rows = [(*figures, ", ".join(id[:20] for id in ids)) for *figures, ids in summary.modes()]
    show()
    show_table(header, rows, "Nodes, and the entries that each has")


def _show_values(summary: "Summary") -> None:
    spreads = summary.spreads()
    show_table(("column", "entries", "least", "mean", "greatest"), spreads, "Values")
    if min(spread.least for spread in spreads) == max(spread.greatest for spread in spreads):
        log = spreads[0].least == 1
        rule = (
            "Such a table is a log of events" if log else "Absent cells count as unknown, not as 0"
        )
        remark(f"All values are equal. {rule}.")
