"""`cptool explain`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from cptool.cli.console import show_table
from cptool.cli.options.model import Level, ModelPath, OwnMethod, parse_ids

if TYPE_CHECKING:
    from cptool.model.factors.explaining import Explanation

_TOTALS = {"value": "the mean", "log": "the mean's logarithm", "probit": "the probit score"}


def explain(
    model: ModelPath,
    cell: Annotated[
        list[str],
        typer.Argument(
            metavar="COL=ID", help="An id for each mode, such as user=7.", show_default=False
        ),
    ],
    neighbours: Annotated[int, typer.Option(min=0, help="How many to list for each node.")] = 5,
    level: Level = 0.9,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    method: OwnMethod = None,
) -> None:
    """Split a prediction into biases and components, and show the evidence behind it."""
    from cptool.model.factors import explaining
    from cptool.model.storage import load_model

    explanation = explaining.explain(load_model(model, method), parse_ids(cell), neighbours, level)
    if as_json:
        print(json.dumps(asdict(explanation)))
    else:
        _show(explanation)


def _show(explanation: "Explanation") -> None:
    prediction, parts = explanation.prediction, explanation.parts
    when = f" at {explanation.time}" if explanation.time else ""
    show_table(list(prediction), [list(prediction.values())], f"Prediction{when}")
    name = _TOTALS.get(explanation.scale, f"the mean's {explanation.scale}")
    total = (f"total: {name}", explanation.total)
    show_table(("part", "adds"), [*parts.items(), total], "Parts")
    rows = []
    for node in explanation.nodes:
        nearest = ", ".join(f"{label} ({gap:.2g})" for label, gap in node.neighbours.items())
        rows.append((node.mode, node.id, node.entries, nearest))
    show_table(("mode", "id", "entries", "nearest (typical gap in prediction)"), rows, "Evidence")
