"""Giving a model tables of features, and nodes to the ids that have nothing else."""

import logging
from collections.abc import Sequence

import numpy as np

from cptool.data.columns import plain_name
from cptool.data.ids.vocabulary import Vocabulary
from cptool.data.reading.keyed import Keyed
from cptool.entries import UNSEEN, Array
from cptool.errors import CptoolError, NotApplicable, listed
from cptool.methods.contract import Method
from cptool.methods.posterior import Gaussians, Posterior
from cptool.model.encoder import Encoder
from cptool.model.features.encoding import is_informative
from cptool.model.features.regression import predicted
from cptool.model.features.table import Features
from cptool.model.model import Model

logger = logging.getLogger("cptool")


def check_features(tables: Sequence[Keyed], method: Method, name: str | None) -> None:
    """Refuse now, before any learning, what `add_features` could not take."""
    if tables and (method.timed or not method.posterior):
        raise NotApplicable(
            f"--features needs CP factors that stand still, which {name} does not have; "
            "use a method such as bscp-fit"
        )
    for table in tables:
        if not table.columns or not len(table.ids):
            raise CptoolError(f"{table.source} has no features: it needs ids, and more columns")
        nodes = Vocabulary().add(table.ids)
        if len(again := np.flatnonzero(nodes != np.arange(len(nodes)))):
            raise CptoolError(
                f"{table.source} has two rows for {str(table.ids[again[0]].as_py())[:60]!r}; "
                "give each id one row, with its tags joined as in drama|crime"
            )


def add_features(encoder: Encoder, tables: Sequence[Keyed]) -> dict[int, Array]:
    """Keep these features, with their new ids, and return the nodes that they are about."""
    described: dict[int, Array] = {}
    for source, mode, ids, cells in tables:
        nodes, earlier = encoder.vocabularies[mode].add(ids), encoder.features.get(mode)
        encoder.count(np.zeros((0, encoder.order), np.int32))
        features = (earlier or Features()).updated(nodes, cells)
        if not encoder.counts(mode)[features.nodes].any():
            own = encoder.vocabularies[mode].label(0)
            logger.warning(
                f"No id in {source} has entries, so its features teach nothing. One is "
                f"{str(ids[0].as_py())[:60]!r}, and the model's are like {own[:60]!r}."
            )
        kept = earlier.columns if earlier else {}
        useless = [
            name
            for name, it in features.columns.items()
            if not (name in kept or is_informative(it))
        ]
        if names := [name for name in cells if plain_name(name) in useless]:
            logger.info(f"Not used from {source}, as they make no groups of ids: {listed(names)}.")
        columns = {name: it for name, it in features.columns.items() if name not in useless}
        encoder.features[mode] = Features(features.nodes, columns)
        described[mode] = np.union1d(described.get(mode, nodes), nodes)
    return described


def place_by_features(model: Model, nodes: dict[int, Array] | None = None) -> None:
    """Predict the nodes that have features and no entries; or only such among `nodes`."""
    model.changed()
    if model.events or not (posterior := model.method.posterior):
        return
    for mode, features in model.encoder.features.items():
        counts = model.encoder.counts(mode)
        wanted = features.nodes if nodes is None else nodes.get(mode, features.nodes[:0])
        if len(wanted := wanted[counts[wanted] == 0]) and counts[features.nodes].any():
            beliefs = _beliefs(posterior, mode, features, counts, wanted)
            posterior.set_nodes(mode, wanted, beliefs, counts[wanted])


def _beliefs(
    posterior: Posterior, mode: int, features: Features, counts: Array, wanted: Array
) -> Gaussians:
    """The covariance is the prior's, since a regression on learned nodes overrates its fit.

    Each node is weighted by its number of entries, capped at the 99th percentile.
    """
    weights = np.minimum(counts, np.quantile(counts[counts > 0], 0.99))
    mean = predicted(features, weights, posterior.nodes(mode, features.nodes, False).mean, wanted)
    return Gaussians(mean, posterior.nodes(mode, np.full(len(wanted), UNSEEN)).covariance)
