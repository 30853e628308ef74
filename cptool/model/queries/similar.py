"""The nodes of a mode that are most like given ones."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cptool.data.arrays import to_arrow
from cptool.data.reading.keyed import KeyedReader
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.kernels.top import Shelf, Struck
from cptool.model.factors.explaining import gap_metric
from cptool.model.factors.view import FactorView
from cptool.model.model import Model
from cptool.model.queries.answers import beside, table_of
from cptool.model.queries.labels import Labels
from cptool.model.queries.naming import ModeName, find_known
from cptool.model.queries.recommending import check_top, choices_of

_HALF_SURE = 5  # entries; the direction of a node with fewer is mostly chance
_LISTS_AT_ONCE = 1024


class _Directions(NamedTuple):
    """Of the nodes that can be chosen. `places` has each node's row, or -1."""

    rows: Array
    places: Array
    shelf: Shelf


def similar(
    model: Model, given: Mapping[ModeName, Any], top: int, labels: Any, reader: KeyedReader
) -> Iterator[pa.RecordBatch]:
    """For each given id: its neighbours, their place from 1, and their similarity of at most 1."""
    check_top(top)
    if len(named := find_known(model.encoder, given)) != 1:
        raise CptoolError("give the ids of one mode, as in item=7")
    ((mode, nodes),) = named.items()
    name, choices = model.encoder.modes[mode], choices_of(model, mode)
    directions = model.derived(("directions", mode), lambda: _directions(model, mode))
    labelled = None if labels is None else Labels(model.encoder, mode, labels, reader)
    for start in range(0, len(nodes.index), _LISTS_AT_ONCE):
        own = directions.places[nodes.index[start : start + _LISTS_AT_ONCE]]
        lists = np.arange(len(own))
        itself = Struck(own, np.zeros_like(own), lists, lists + 1)
        chosen, scores = directions.shelf.best(directions.rows[own], top, itself)
        row, place = np.nonzero(chosen >= 0)
        keys = {beside([name], ["similar_to"])[0]: nodes.labels.take(to_arrow(start + row))}
        keys[name] = choices.labels.take(to_arrow(chosen[row, place]))
        table = table_of(keys, {"rank": place + 1, "similarity": scores[row, place]})
        yield labelled.added_to(table, choices.index[chosen[row, place]]) if labelled else table


def _directions(model: Model, mode: int) -> _Directions:
    """Their products average two cosines: of who chooses the nodes, and of how they are valued."""
    index, parts = choices_of(model, mode).index, []
    if (chances := model.chances) and chances.personal and mode < chances.order:
        parts.append(chances.tables[mode][index])
    if model.events and not parts:
        raise CptoolError("the log shows no more yet than how popular each id is; learn from more")
    if not model.events:
        view = FactorView.of(model, "similar")
        means = view.nodes(mode, index, False).mean
        spectrum, basis = np.linalg.eigh(gap_metric(view, mode))
        parts.append((means - means.mean(axis=0)) @ (basis * np.sqrt(spectrum.clip(0))))
    units = [part / np.linalg.norm(part, axis=1, keepdims=True).clip(1e-30) for part in parts]
    rows = np.hstack(units, dtype=np.float32) / np.float32(math.sqrt(len(parts)))
    counts = model.encoder.counts(mode)
    entries = np.where(counts[index] > 0, counts[index], _HALF_SURE)  # features count as a few
    places = np.full(len(counts), -1)
    places[index] = np.arange(len(index))
    return _Directions(
        rows, places, Shelf(rows * np.sqrt(entries / (entries + _HALF_SURE))[:, None])
    )
