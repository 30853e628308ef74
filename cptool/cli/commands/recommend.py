"""`cptool recommend`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from cptool.cli.lists import Labels, Top, show_lists
from cptool.cli.options.model import Level, ModelPath, Out, OwnMethod, parse_ids
from cptool.cli.options.source import DataOptions, FormatOptions


def recommend(
    model: ModelPath,
    mode: Annotated[
        str, typer.Argument(metavar="MODE", help="The column to choose from.", show_default=False)
    ],
    given: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="COL=ID",
            help="Such as user=7. Modes that are not given are averaged over.",
            show_default=False,
        ),
    ] = None,
    each: Annotated[
        str | None, typer.Option(metavar="COL", help="Recommend for every id of this column.")
    ] = None,
    top: Top = 10,
    exclude: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="Pairs to leave out, such as the training ratings."),
    ] = None,
    exclude_by: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Whose pairs to leave out, if several columns are given."),
    ] = None,
    by: Annotated[
        str, typer.Option(help="best: likely to be chosen, and liked. Or mean, lower or upper.")
    ] = "best",
    among: Annotated[
        str | None, typer.Option(metavar="FILE", help="Choose only among the ids in this table.")
    ] = None,
    labels: Labels = None,
    level: Level = 0.9,
    out: Out = None,
    method: OwnMethod = None,
    *,
    reading: FormatOptions,
    data: DataOptions,
) -> None:
    """List the best ids of one column, such as the films for a user."""
    from cptool.data.columns import Schema
    from cptool.model.queries.recommending import Ranking, Recommender
    from cptool.model.storage import load_model

    def excluded(schema: Schema) -> Iterator[Any]:
        columns = schema.columns(reading.columns())
        for block in data.open(str(exclude), columns).tables():
            yield block.ids

    data.check_outputs([model, exclude, among, labels], out)
    ranking, read = Ranking(top, by, level), excluded if exclude else None
    loaded = load_model(model, method)
    reader = data.keyed_reader(loaded.encoder.modes, reading.columns())
    ids = parse_ids(given)
    recommender = Recommender(loaded, mode, ids, each, read, exclude_by, among, labels, reader)
    show_lists(recommender.tables(ranking), out, many=bool(each))
