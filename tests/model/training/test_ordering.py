"""A file sorted by value gives nearly what it gives shuffled. A pipe or a call is refused."""

import copy
from functools import cache

import numpy as np
import pytest

import cptool
from cptool import CptoolError
from cptool.data.arrays import to_arrow
from cptool.data.columns import Schema
from cptool.data.rows import Input, Rows, in_blocks
from cptool.metrics.pointwise import rmse
from cptool.model.spec import Spec
from cptool.model.training import ordering
from cptool.model.training.streaming import Stream
from tests.model.tables import same_state
from tests.planted import planted

SCHEMA = Schema(("user", "item", "place"))
ENTRIES = planted((200, 100, 4), count=64_000, noise=0.3)
TEST, ROWS = (
    Rows([to_arrow(column.copy()) for column in part.index.T], part.value.round())
    for part in (ENTRIES[:4000], ENTRIES[4000:])
)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(ordering, "JUDGED_ROWS", 4096)
    monkeypatch.setattr(ordering, "SPILLED_ROWS", 25_000)


def by_value(rows, sign=1):
    return rows[np.argsort(sign * rows.value, kind="stable")]


def stream(*files, method="bscp-plus", live=False, seed=0, **more):
    inputs = [Input("f", in_blocks(iter([rows]), 5000), live) for rows in files]
    options = {"rank": 3, "seed": seed} | ({"batch_size": 1024} if method == "bscp-plus" else {})
    return Stream(inputs, SCHEMA, Spec(method, options), **more)


def error(model):
    return rmse(TEST.value, model.forecast(model.encoder.locate(TEST)).mean)


def usual_error(files, method):
    return np.median([error(stream(*files, method=method, seed=n).run().model) for n in range(5)])


@cache
def error_if_shuffled(method):
    orders = (np.random.default_rng(seed).permutation(len(ROWS)) for seed in range(5))
    runs = (stream(ROWS[order], method=method, seed=seed) for seed, order in enumerate(orders))
    return np.median([error(it.run().model) for it in runs])


ORDERS = {
    "rising": [by_value(ROWS)],
    "falling": [by_value(ROWS, -1)],
    "under ten others": [Rows.join([ROWS[:10], by_value(ROWS[10:])])],
    "from half way": [Rows.join([ROWS[:30_000], by_value(ROWS[30_000:])])],
    "for each user": [ROWS[np.lexsort([ROWS.value, np.asarray(ROWS.ids[0])])]],
    "a file for each value": [ROWS[ROWS.value == value] for value in np.unique(ROWS.value)],
}


@pytest.mark.parametrize("method", ["bscp-plus", "bscp2", "post"])
@pytest.mark.parametrize("order", ORDERS)
def test_a_sorted_file_scores_like_a_shuffled_one(method, order):
    assert stream(*ORDERS[order], method=method).run().model.entries == len(ROWS)
    assert usual_error(ORDERS[order], method) < 1.02 * error_if_shuffled(method)


@pytest.mark.parametrize("method", ["bscp2", "post"])
def test_the_published_methods_bear_a_file_sorted_by_its_ids(method):
    by_ids = ROWS[np.lexsort([np.asarray(ids) for ids in ROWS.ids])]
    assert usual_error([by_ids], method) < 1.02 * error_if_shuffled(method)


def test_a_sorted_file_does_not_spoil_a_resumed_model():
    first = stream(ROWS[:30_000]).run().model
    resumed = stream(by_value(ROWS[30_000:]), resumed=first).run().model
    assert error(resumed) < 1.02 * error(stream(ROWS).run().model)


@pytest.mark.parametrize("order", ["rising", "from half way", "a file for each value"])
@pytest.mark.parametrize("holdout", [None, 0.2])
def test_every_checkpoint_of_a_shuffle_carries_on_to_the_unbroken_result(order, holdout):
    checkpoints, files = [], ORDERS[order]
    run = stream(*files, holdout=holdout)
    whole = run.run(checkpoint=lambda it: checkpoints.append(copy.deepcopy(it)), every=0).model
    assert any(mark.drawn for it in checkpoints for mark in it.history.marks)
    for checkpoint in checkpoints[:: len(checkpoints) // 4 + 1]:
        resumed = stream(*files, holdout=holdout, resumed=checkpoint).run().model
        assert same_state(resumed, whole)
        assert resumed.header() == whole.header()


@pytest.mark.parametrize("order", ["rising", "falling", "under ten others"])
@pytest.mark.parametrize("method", ["bscp-plus", "bscp2"])
def test_a_sorted_pipe_is_refused(order, method):
    with pytest.raises(CptoolError, match="sorted by value"):
        stream(*ORDERS[order], method=method, live=True).run()


@pytest.mark.parametrize("size", [1000, 60_000])
def test_sorted_calls_are_refused_and_change_nothing(size):
    model = cptool.BSCPPlus(rank=3, batch_size=4096).partial_fit(ENTRIES.index, ENTRIES.value)
    with pytest.raises(CptoolError, match="sorted by value"):
        for part in ENTRIES[np.argsort(ENTRIES.value)].batches(size):
            before = copy.deepcopy(model)
            model.partial_fit(part.index + 1, part.value)
    assert same_state(model.model_, before.model_)
    assert model.partial_fit(ENTRIES.index[:9000], ENTRIES.value[:9000])


def test_a_steep_trend_is_not_taken_for_sorting():
    days = np.arange(50_000) // 50
    assert ordering.disorder(days + np.random.default_rng(0).normal(size=len(days))) > 0.9
