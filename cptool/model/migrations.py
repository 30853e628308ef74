"""Bringing a model file of an earlier format to the present one, in memory."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from cptool.methods.contract import State
from cptool.model.history.history import History

Header = dict[str, Any]


def _from_format_1(header: Header, state: State) -> None:
    """The scales have moved to `scaling/`, and a filter now says itself whether it is flat."""
    header["marks"] = []
    state |= {f"history/{name}": array for name, array in History().state().items()}
    binary, moments = header["settings"]["noise"] == "binary", state.pop("method/scale", None)
    # Models chose nothing about their values then, and must go on as they were.
    header["settings"] |= {"root": 1, "outliers": "keep", "scales": "shared", "limits": "none"}
    state["scaling/variables"] = state.pop("encoder/units")
    state["scaling/overall"] = state.pop("encoder/divisor", np.zeros(0))
    if moments is not None:
        state["scaling/overall"] = np.zeros(0) if binary else moments[:6]
        state["method/flat"] = np.array(not binary and not moments[1])
        state.setdefault("method/pruned", np.array(False))
        if binary:  # a fit left a stretch there, which format 1 never applied
            state["method/noise"][:, 3] = 1
    for name in [name for name in state if re.fullmatch(r"method/logs\d+", name)]:
        state[name.replace("logs", "tracks")] = state.pop(name)


MIGRATIONS: list[Callable[[Header, State], None]] = [_from_format_1]
"""The one at place n turns format n + 1 into the next."""
