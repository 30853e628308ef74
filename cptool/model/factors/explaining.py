"""One prediction taken apart."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cptool.data.times import format_time
from cptool.entries import Array, Cells
from cptool.errors import CptoolError
from cptool.model.factors.components import Components
from cptool.model.factors.moments import design
from cptool.model.factors.seasons import Seasons
from cptool.model.factors.view import FactorView
from cptool.model.model import Model
from cptool.model.queries.naming import ModeName, Named, find_nodes


@dataclass
class Node:
    """`neighbours` gives, nearest first, how much other ids' predictions typically differ."""

    mode: str
    id: str
    entries: int
    neighbours: dict[str, float]


@dataclass
class Explanation:
    """The `parts` add up to `total`, which is on the model's `scale`: value, log, a root or probit.

    The part `adjustment` brings the score to the average of any draws, within the limits, and
    from a root to the mean.

    `prediction` has the mean, std, lower and upper in the user's units.
    """

    prediction: dict[str, float | None]
    scale: str
    total: float
    parts: dict[str, float]
    nodes: list[Node]
    time: str | None


def explain(
    model: Model, cell: Mapping[ModeName, Any], neighbours: int = 5, level: float = 0.9
) -> Explanation:
    named, time = find_nodes(model.encoder, cell)
    view, modes = FactorView.of(model, "explain", time), model.encoder.modes
    for mode, name in enumerate(modes):
        if mode not in named or len(named[mode].index) > 1:
            raise CptoolError(f"give one id for each mode, as in {name}=ID")
    index = np.column_stack([named[mode].index for mode in range(len(modes))])
    cells = Cells(index=index, time=None if view.time is None else np.array([view.time]))
    columns = model.forecast(cells).columns(level)
    scaling = model.scaling
    centre, scale = (np.asarray(x).item() for x in view.units(scaling.variable_of(index)))
    shared_centre, shared_scale = view.units()
    parts = {name: x * scale / shared_scale for name, x in _parts(view, index[0]).items()}
    parts["centre"] += centre - shared_centre * scale / shared_scale
    if seasons := Seasons.of(view):
        parts |= seasons.parts(cells)
    if scaling.limited or scaling.transform.averages or view.posterior.sampled:
        whole = scaling.transform.forward(columns["mean"]).item()
        parts["adjustment"] = whole - sum(parts.values())
    return Explanation(
        prediction={name: None if np.isnan(x) else float(x) for name, (x,) in columns.items()},
        scale=scaling.name,
        total=sum(parts.values()),
        parts=parts,
        nodes=[_node(view, mode, named[mode], neighbours, scale) for mode in range(len(modes))],
        time=None if view.time is None else format_time(view.time, model.schema.dates),
    )


def _parts(view: FactorView, index: Array) -> dict[str, float]:
    """In the units that all variables share. A component's part is what it adds to the biases."""
    components = Components.of(view)
    index = np.append(index, 0)  # the clock's node, if there is a clock
    terms, parts = [], {"centre": float(components.centre)}
    for mode, name in enumerate(view.modes):
        terms.append(components.read(mode, view.nodes(mode, index[[mode]], False).mean[0]))
        if components.biased:
            parts[f"bias of {name}"] = float(terms[-1][-1])
    loadings = np.array(terms)[:, :-1]
    overlaps = sum(components.overlaps(mode, own) for mode, own in enumerate(loadings))
    products = components.weights * loadings.prod(axis=0) - overlaps
    return parts | dict(zip(components.names, products.tolist(), strict=True))


def _node(view: FactorView, mode: int, named: Named, neighbours: int, scale: float) -> Node:
    others = view.learned(mode)
    gaps = view.nodes(mode, others.index, False).mean - view.nodes(mode, named.index, False).mean
    squares = np.einsum("ij,ij->i", gaps @ gap_metric(view, mode), gaps)
    distances = scale * np.sqrt(squares.clip(0))
    order = np.argsort(distances, kind="stable")
    nearest = order[others.index[order] != named.index[0]][: max(neighbours, 0)]
    return Node(
        mode=view.modes[mode],
        id=named.labels[0].as_py(),
        entries=int(view.model.encoder.evidence(mode, named.index)[0]),
        neighbours={others.labels[place].as_py(): float(distances[place]) for place in nearest},
    )


def gap_metric(view: FactorView, mode: int) -> Array:
    """Turns a gap between two nodes into the mean squared gap between their predictions.

    Unlike the plain distance, that does not depend on how scale is shared among the modes.
    """
    metric = np.ones((1, 1))
    for other in set(range(len(view.modes))) - {mode}:
        rows = design(view.nodes(other, view.learned(other).index, False).mean)
        metric = metric * (rows.T @ rows) / len(rows)
    return metric
