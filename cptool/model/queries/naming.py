"""Finding the modes, nodes and times that a user names."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from cptool.data.arrays import text_array, to_arrow
from cptool.data.columns import find_column
from cptool.data.ids.text import id_text
from cptool.data.times import format_times, parse_time
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.model.encoder import Encoder

logger = logging.getLogger("cptool")

ModeName = str | int
"""A column's name. An integer counts the modes from 0; digits as text count columns from 1."""


@dataclass
class Named:
    """Nodes of one mode: their ids as text, and their indices."""

    labels: pa.Array
    index: Array


def find_mode(encoder: Encoder, name: ModeName) -> int:
    modes, columns = encoder.modes, encoder.schema.names
    if isinstance(name, Integral) and -len(modes) <= int(name) < len(modes):
        return int(name) % len(modes)
    if isinstance(name, str):
        if encoder.time_mode is not None and _is_time(encoder, name):
            return encoder.time_mode
        place = find_column(columns, name) if name not in modes else None
        if (mode := find_column(modes, name if place is None else columns[place])) is not None:
            return mode
    raise CptoolError(f"the model has no mode {name!r}; its modes are {', '.join(modes)}")


def _is_time(encoder: Encoder, name: ModeName) -> bool:
    if not isinstance(name, str) or name.isdigit() or name in encoder.schema.modes:
        return False
    return name.casefold() in ("time", encoder.time_name.casefold()) and bool(encoder.schema.time)


def find_nodes(
    encoder: Encoder, given: Mapping[ModeName, Any], strict: bool = False
) -> tuple[dict[int, Named], float | None]:
    """The nodes for an id, or a list of ids, by mode; and the time, if the method reads one."""
    by_mode: dict[int | None, list[Any]] = {}  # two names, such as user and User, may be one mode
    for name, asked in given.items():
        ids = list(asked) if not isinstance(asked, str | int) and np.ndim(asked) else [asked]
        if not ids:
            raise CptoolError(f"no id is given for {name}")
        mode = None if encoder.timed and _is_time(encoder, name) else find_mode(encoder, name)
        by_mode.setdefault(mode, []).extend(ids)
    if len(times := by_mode.get(None, [])) > 1:
        raise CptoolError("give one time, not several")
    nodes = {
        mode: _find(encoder, mode, ids, strict) for mode, ids in by_mode.items() if mode is not None
    }
    return nodes, parse_time(times[0], encoder.schema) if times else None


def find_known(encoder: Encoder, given: Mapping[ModeName, Any]) -> dict[int, Named]:
    """Refuses an id that has no node."""
    nodes, time = find_nodes(encoder, given, strict=True)
    if time is not None:
        raise CptoolError("give ids, and no time")
    return nodes


def _find(encoder: Encoder, mode: int, ids: list[Any], strict: bool) -> Named:
    if mode == encoder.time_mode:
        times = np.array([parse_time(time, encoder.schema) for time in ids])
        keys, labels = to_arrow(times), format_times(times, encoder.schema.dates)
    else:
        keys = labels = text_array(map(id_text, ids))
    known = encoder.vocabularies[mode]
    alone = len(ids) == 1 and keys is labels  # for one id, arrays cost more than they save
    index = np.array([known.find_one(id_text(ids[0]))], np.int32) if alone else known.find(keys)
    if len(unknown := np.flatnonzero(~encoder.has_node(mode, index) if strict else index < 0)):
        name, first = encoder.modes[mode], labels[unknown[0]].as_py()
        if mode == encoder.variable_mode:
            variables = ", ".join(encoder.labels(mode).to_pylist())
            raise CptoolError(f"the model has no variable {first!r}; it has {variables}")
        more = f" and {len(unknown) - 1:,} more" if len(unknown) > 1 else ""
        if strict:
            raise CptoolError(f"the model has no {name} {first!r}{more}")
        logger.info(f"The model has never seen {name} {first!r}{more}, and answers from its prior.")
    return Named(labels, index)


def learned_nodes(encoder: Encoder, mode: int, described: bool = False) -> Named:
    """Every node of a mode that has entries; or with `described`, entries or features."""
    every = np.arange(encoder.shape[mode])
    index = np.flatnonzero(encoder.has_node(mode, every) if described else encoder.counts(mode))
    return Named(encoder.labels(mode).take(to_arrow(index)), index)
