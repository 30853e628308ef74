"""Folding in: placing nodes of one mode from their entries, with every other node held fixed."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cptool.data.arrays import repeated
from cptool.data.columns import Schema
from cptool.data.ids.text import id_text
from cptool.data.reading.keyed import Keyed
from cptool.data.rows import Rows
from cptool.entries import UNSEEN, Array, Cells, Entries
from cptool.errors import CptoolError
from cptool.methods.posterior import Gaussians
from cptool.model.factors.moments import design, drawn_from, multiply
from cptool.model.factors.view import FactorView
from cptool.model.features.placing import add_features, check_features, place_by_features
from cptool.model.model import Model
from cptool.model.queries.matching import Matches
from cptool.model.training.node_solvers import Regression, bayes, least_squares

logger = logging.getLogger("cptool")

SOLVERS = ("bayes", "lstsq", "nnls")


class Folded(NamedTuple):
    new_nodes: int
    known_nodes: int
    entries: int


def fold_in(
    model: Model,
    rows: Rows | None,
    mode: int,
    solver: str = "bayes",
    features: Sequence[Keyed] = (),
) -> Folded:
    """Create or update the nodes of `mode` that the rows name, and place those with `features`."""
    if solver not in SOLVERS:
        raise CptoolError(f"there is no solver {solver!r}; choose from {', '.join(SOLVERS)}")
    if rows is None and not features:
        raise CptoolError("give the entries of the new ids, or their --features, or both")
    check_features(features, model.method, model.name)
    if not model.events:
        FactorView.of(model, "fold-in", still=True)
        if (link := model.scaling.likelihood.link) and solver != "bayes":
            raise CptoolError(f"a model with a {link} link can fold in only with the solver bayes")
    if rows is not None:
        model.scaling.transformed((rows := _usable(model, rows, mode)).value)
    before = model.encoder.shape[mode]
    if features:
        place_by_features(model, add_features(model.encoder, features))
    known, entries = 0, 0
    if rows is not None:
        known, entries = (_fold_events if model.events else _fold_values)(model, rows, mode, solver)
    return Folded(model.encoder.shape[mode] - before, known, entries)


def _fold_values(model: Model, rows: Rows, mode: int, solver: str) -> tuple[int, int]:
    """How many of the nodes had entries before, and how many entries were folded in."""
    view, encoder = FactorView.of(model, "fold-in"), model.encoder
    with model.changing(rows, learning=False) as entries:
        entries = _scaled(model, entries, mode)
        entries = entries[np.argsort(entries.index[:, mode], kind="stable")]
        index, node, counts = np.unique(entries.index[:, mode], False, True, True)
        known = encoder.evidence(mode, index) > 0
        prior = _prior(view, mode, index, known, keep=solver == "bayes")
        problem = _regression(view, entries, mode, node)
        nodes = bayes(problem, prior, model.scaling.likelihood)
        if solver != "bayes":
            mean = least_squares(problem, view.posterior.has_biases, solver == "nnls")
            nodes = nodes._replace(mean=mean)
        view.posterior.set_nodes(mode, index, nodes, encoder.evidence(mode, index) + counts)
        model.count_folded(entries.index, mode)
    if mode == encoder.variable_mode:
        names = map(id_text, [*model.schema.value, *encoder.labels(mode).to_pylist()])
        variables = dict.fromkeys(names)
        encoder.schema = replace(model.schema, value=tuple(variables))
    return int(known.sum()), len(entries)


def _fold_events(model: Model, rows: Rows, mode: int, solver: str) -> tuple[int, int]:
    with model.changing(rows, learning=False) as entries:
        known = model.encoder.evidence(mode, np.unique(entries.index[:, mode])) > 0
        model.count_folded(entries.index, mode)
    return int(known.sum()), len(entries)


def with_variables(model: Model, rows: Rows, schema: Schema) -> Rows:
    """Rows read from the value columns of `schema`, which need not be those of the model."""
    if schema.wide and not model.schema.wide:
        raise CptoolError("the model has one value column, so --value names one")
    if schema.wide or not model.schema.wide:
        return rows
    return replace(rows, ids=[*rows.ids, repeated(schema.value[0], len(rows))])


def _usable(model: Model, rows: Rows, mode: int) -> Rows:
    """The rows whose other ids all have nodes."""
    index, matches = model.encoder.locate(rows).index, Matches(model.encoder)
    matches.count(rows.ids, index)
    matches.remark("entries", but=[mode])
    usable = (np.delete(index, mode, axis=1) != UNSEEN).all(axis=1)
    if not usable.any():
        others = ", ".join(np.delete(model.encoder.modes, mode))
        raise CptoolError(
            f"no entry has ids that the model knows for {others}; check the mode and the columns"
        )
    if left_out := int((~usable).sum()):
        logger.info(f"Left out {left_out:,} entries that have a new id in another mode too.")
    return rows[usable] if left_out else rows


def _scaled(model: Model, entries: Entries, mode: int) -> Entries:
    """In the method's units. A new variable gets its own from these entries."""
    entries = model.learner.to_fold_in(entries)
    if not len(entries):
        raise CptoolError("these values are all far outside those that the model has learned from")
    if mode == model.scaling.variable_mode:
        fresh = entries[model.encoder.evidence(mode, entries.index[:, mode]) == 0]
        model.scaling.learn_variables(fresh, len(entries))
    return replace(entries, value=model.scaling.forward(entries))


def _prior(view: FactorView, mode: int, index: Array, known: Array, keep: bool) -> Gaussians:
    """A node's present belief if it has one to `keep`, and otherwise that of its mode."""
    prior = view.nodes(
        mode, np.where(view.model.encoder.has_node(mode, index) & keep, index, UNSEEN)
    )
    if known.any():
        kept = keep and prior.covariance is not None
        fate = "add these entries to what they know" if kept else "are refitted to these alone"
        logger.info(f"{known.sum():,} of the ids have nodes already, which {fate}.")
    if prior.covariance is not None:
        return prior
    mean, covariance = drawn_from(view.nodes(mode, view.learned(mode).index))
    assert covariance is not None
    # Few nodes span few directions, so each coordinate also gets a little room of its own.
    covariance += np.diag(covariance[0].diagonal() + mean[0] ** 2) / view.model.encoder.shape[mode]
    return Gaussians(mean.repeat(len(index), axis=0), covariance.repeat(len(index), axis=0))


def _regression(view: FactorView, entries: Entries, mode: int, node: Array) -> Regression:
    others = multiply(
        view.nodes(other, entries.index[:, other], covariance=False)
        for other in range(entries.order)
        if other != mode
    ).mean
    rows, offset = design(others), others[:, -1] + view.posterior.offset
    index = entries.index.copy()
    index[:, mode] = UNSEEN
    new, prior = view.model.method.predict(Cells(index=index)), view.nodes(mode, index[:1, mode])
    if view.posterior.sampled:  # the node learns what the draws leave
        offset = new.mean - rows @ prior.mean[0]
    variable_mode = view.model.scaling.variable_mode
    noise = view.noise(None if variable_mode is None else entries.index[:, variable_mode])
    fixed = view.model.scaling.likelihood.fixed_noise
    if not (prior.covariance is None or new.variance is None or fixed):
        # The doubt about the other nodes adds to it: a new id's variance, less its own part.
        own = np.einsum("ij,ij->i", rows @ prior.covariance[0], rows)
        noise = np.maximum(new.variance - own, noise)
    return Regression(node, rows, offset, entries.value, np.broadcast_to(noise, len(entries)))
