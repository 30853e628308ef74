"""Removing ids from a model, with all that it holds about them alone."""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cptool.data.arrays import to_arrow
from cptool.entries import UNSEEN, Array
from cptool.errors import CptoolError, listed
from cptool.files import kept_copies
from cptool.model.encoder import Encoder
from cptool.model.history.tags import cell_hashes
from cptool.model.model import Model
from cptool.model.queries.naming import ModeName, find_known, find_mode
from cptool.model.storage import checkpoint_path

logger = logging.getLogger("cptool")

_MOST_CELLS, _CELLS_AT_ONCE = 2**25, 2**20


def forget(model: Model, given: Mapping[ModeName, Any]) -> int:
    """Each node keeps its number, under a placeholder. Returns how many ids there were."""
    encoder = model.encoder
    nodes = {mode: np.unique(it.index) for mode, it in find_known(encoder, given).items()}
    if not nodes:
        raise CptoolError("name what to forget, as in user=7")
    for mode, index in nodes.items():
        if mode >= len(model.schema.index):
            raise CptoolError(f"only ids can be forgotten, and {encoder.modes[mode]} has none")
        if not np.delete(encoder.counts(mode), index).any():
            raise CptoolError(f"no {encoder.modes[mode]} would be left; delete the model instead")
    model.settle()
    refits = model.record.refits if model.record else []  # lets go of the entries, too
    for mode, index in nodes.items():
        if not model.schema.events:
            model.learner.forget(mode, index)
        model.occurrence.forget(mode, index)
        for table in refits[mode : mode + 1]:
            table[:, index[index < table.shape[1]]] = 0
        model.history.forget(_cells_with(encoder, mode, index))
        encoder.forget(mode, index)
    model.fitted = model.record
    model.changed()
    return sum(map(len, nodes.values()))


def _cells_with(encoder: Encoder, mode: int, index: Array) -> Iterator[Array] | None:
    """The hashes of all the cells that these nodes could have, unless they are too many to try."""
    ids = [vocabulary.labels() for vocabulary in encoder.vocabularies]
    ids[mode] = ids[mode].take(to_arrow(index))
    count = math.prod(shape := list(map(len, ids)))
    if encoder.schema.time or count > _MOST_CELLS:
        return None

    def block(start: int) -> list[pa.Array]:
        places = np.unravel_index(np.arange(start, min(start + _CELLS_AT_ONCE, count)), shape)
        return [column.take(to_arrow(at)) for column, at in zip(ids, places, strict=True)]

    return (cell_hashes(block(start)) for start in range(0, count, _CELLS_AT_ONCE))


def name_older_copies(paths: Iterable[Path], but: Path | None = None) -> None:
    """These files, and their kept copies and checkpoints."""
    files = [it for path in paths if path.parent.is_dir() for it in (path, checkpoint_path(path))]
    files += [copy for file in files for copy in kept_copies(file).values()]
    names = {str(it): None for it in files if it.exists() and not (but and it.samefile(but))}
    if names:
        logger.warning(f"Older copies may still hold what was forgotten: {listed([*names], 20)}.")


def holds_any(model: Model, given: Mapping[str, list[str]]) -> bool:
    for name, ids in given.items():
        with suppress(CptoolError):  # it has no such mode
            vocabulary = model.encoder.vocabularies[find_mode(model.encoder, name)]
            if any(vocabulary.find_one(label) != UNSEEN for label in ids):
                return True
    return False
