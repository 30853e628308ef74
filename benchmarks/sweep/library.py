"""Each call of the Python classes, from and to DataFrames."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import cptool
from benchmarks.harness import Bench, Row, best_seconds
from benchmarks.inputs import Input
from benchmarks.sweep.cases import Case, fixed_work, sizes
from cptool.errors import CptoolError
from cptool.library.classes import class_for
from cptool.methods.registry import METHODS, method_class

FEW = 50
NUMBERING, COPYING, WRITING = "numbering the ids with pandas", "copying the state", "numpy.savez"


def library(bench: Bench) -> Iterator[Row]:
    """Every method on the small input; the sweep of methods shows how the others then grow."""
    for data in sizes(bench):
        X, y = data.frame()
        for name in METHODS if data.name == "small" else ("bscp-plus",):
            yield from _calls(name, data, X, y, bench.scratch)
    for side in bench.scale((30, 100, 300), (30,)):
        yield _whole_array(Input(f"an array of {side} cubed", (side,) * 3, side**3))


def _whole_array(data: Input) -> Row:
    array, model = data.array()[1], cptool.BSCPFit()
    seconds = best_seconds(lambda: model.fit(array), patience=1)
    case = Case(".fit(array)", "bscp-fit", data, model.model_.rank)
    return case.row(data.count, seconds, "copying the array", best_seconds(array.copy))


def _calls(name: str, data: Input, X: pd.DataFrame, y: np.ndarray, scratch: Path) -> Iterator[Row]:
    timed, path = method_class(name).timed, scratch / "library.npz"
    if timed:  # a filter learns in time order, and answers only about the present
        X = X.assign(c=np.sort(X["c"]))
    model = class_for(name)(**fixed_work(name), **{"time": "c"} if timed else {})
    now = X.assign(c=X["c"].iloc[-1]) if timed else X
    few, singles = now[:FEW], now[:FEW].to_dict("records")
    first = {mode: singles[0][mode] for mode in X}
    when = {"c": first["c"]} if timed else {}

    def numbering(table: pd.DataFrame) -> tuple[int, str, Callable[[], Any]]:
        return len(table), NUMBERING, lambda: [pd.factorize(table[mode]) for mode in table]

    copying = None, COPYING, lambda: [array.copy() for array in model.model_.state().values()]
    writing = None, WRITING, lambda: np.savez(scratch / "bare.npz", **model.model_.state())
    reading = None, "numpy.load", lambda: dict(np.load(scratch / "bare.npz"))
    calls = {
        "fit": (lambda: model.fit(X, y), *numbering(X)),
        "predict": (lambda: model.predict(now, return_std=True), *numbering(X)),
        "predict_interval": (lambda: model.predict_interval(few), *numbering(few)),
        "predict_one": (lambda: [model.predict_one(x) for x in singles], *numbering(few)),
        "save": (lambda: model.save(path), *writing),
        "load": (lambda: cptool.load(path), *reading),
        "recommend": (lambda: model.recommend("b", {"a": first["a"], **when}), *copying),
        "similar": (lambda: model.similar({"a": first["a"]}), *copying),
        "explain": (lambda: model.explain(first), *copying),
        "factors": (lambda: model.factors("a"), *copying),
        "to_tensorly": (model.to_tensorly, *copying),
        "fold_in": (lambda: model.fold_in(few.assign(a=-1), y[:FEW], "a"), *numbering(few)),
    }
    if hasattr(model, "partial_fit"):
        calls["partial_fit"] = (lambda: model.partial_fit(now, y), *numbering(X))
        pairs = list(zip(singles, y.tolist(), strict=False))
        calls["learn_one"] = (lambda: [model.learn_one(*pair) for pair in pairs], *numbering(few))
    unwanted = iter(X["a"].unique())
    calls["forget"] = (lambda: model.forget({"a": next(unwanted)}), *copying)
    for what, (call, entries, floor, bare) in calls.items():
        case = Case(f".{what}()", name, data)
        try:
            yield case.row(entries, best_seconds(call, patience=1), floor, best_seconds(bare))
        except CptoolError as error:
            yield case.skipped(str(error))
