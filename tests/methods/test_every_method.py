"""The checks that every registered method passes."""

import copy
from dataclasses import replace

import numpy as np
import pytest

from cptool.entries import UNSEEN, Cells, Entries
from cptool.errors import CptoolError
from cptool.methods.registry import METHODS, method_class
from cptool.methods.settings import Settings
from cptool.metrics.pointwise import rmse
from tests.planted import learner, planted

STREAMING = [name for name in METHODS if method_class(name)(3, Settings(rank=3)).online]
FACTORED = [name for name in METHODS if method_class(name)(3, Settings(rank=3)).posterior]
# The noise is 0.1 and the signal 1. A model of main effects alone cannot come as close.
WORST_ERROR = {"biases": 0.5}

every_method = pytest.mark.parametrize("name", METHODS)
every_stream = pytest.mark.parametrize("name", STREAMING)


def data(shape=(30, 20, 10), count=6000):
    entries = planted(shape, count=count)
    return replace(entries, time=np.arange(count) // 100 * 1.0)


def new(name, order=3, **settings):
    return learner(method_class(name), order, **{"rank": 3} | settings)


def fitted(name, entries=None, **settings):
    entries = data() if entries is None else entries
    method = new(name, entries.order, **settings)
    method.fit(entries)
    return method


def now(index):
    return Cells(index=np.array(index), time=np.full(len(index), 1e3))


def state(learned):
    return learned.method.state(), learned.state()


def restored(name, learned):
    other = new(name, learned.method.order, **vars(learned.settings))
    other.restore(copy.deepcopy(learned.state()))
    other.method.restore(copy.deepcopy(learned.method.state()))
    return other


def assert_same_state(first, second):
    np.testing.assert_equal(state(first), state(second))


# cp-als-zero fits another tensor, with zeros in the unobserved cells, and has its own test.
@pytest.mark.parametrize("name", [name for name in METHODS if name != "cp-als-zero"])
def test_recovers_a_planted_tensor(name):
    entries = data(count=20_000)
    held = np.arange(len(entries)) % 10 == 0
    held[:10_000] = False  # a filter is judged once it has had time to learn
    found = new(name).fit_holding_out(entries, held)
    assert rmse(entries.value[held], found.mean) < WORST_ERROR.get(name, 0.35)


@every_method
def test_equal_seeds_agree(name):
    assert_same_state(fitted(name), fitted(name))


@every_method
def test_restored_it_predicts_the_same(name):
    method, cells = fitted(name), now(data().index[:50])
    assert all(array.dtype != object for array in method.method.state().values())
    np.testing.assert_equal(
        restored(name, method).predict(cells).score, method.predict(cells).score
    )


@every_method
def test_unseen_nodes_are_predicted_and_change_nothing(name):
    method = fitted(name)
    before = restored(name, method)
    mean, variance = method.predict(now([[0, 0, 0], [UNSEEN, 0, 0], [10**6, 0, 0]])).score
    assert np.isfinite(mean).all() and mean[1] == mean[2]
    assert variance is None or 0 < variance[0] < variance[1]
    assert_same_state(method, before)


@every_method
def test_no_cells_and_no_entries(name):
    assert fitted(name).predict(data()[:0]).mean.shape == (0,)
    with pytest.raises(CptoolError, match="no entries"):
        new(name).fit(data()[:0])


@every_method
@pytest.mark.parametrize("order", [2, 4, 5, 6])
def test_any_order(name, order):
    entries = data((8, 7, 6, 5, 4, 3)[:order], 3000)
    mean, variance = fitted(name, entries, rank=2).predict(now(entries.index)).score
    assert np.isfinite(mean).all()
    assert variance is None or (variance > 0).all()


@every_method
@pytest.mark.parametrize("value", [0.0, 1.0])
def test_equal_values_give_finite_results(name, value):
    entries = Entries(
        index=np.array([[0, 0], [0, 1], [1, 0]]), value=np.full(3, value), time=np.zeros(3)
    )
    mean, variance = fitted(name, entries, rank=2).predict(now([[1, 1], [0, 0]])).score
    assert np.isfinite(mean).all()
    assert variance is None or (variance > 0).all()


@every_method
def test_what_a_kernel_must_not_see_is_refused(name):
    entries = data(count=10)
    with pytest.raises(CptoolError, match="finite"):
        new(name).fit(replace(entries, value=np.full(10, np.nan)))
    with pytest.raises(ValueError, match="negative"):
        new(name).fit(replace(entries, index=entries.index - 5))
    with pytest.raises(CptoolError, match="index columns"):
        new(name).fit(replace(entries, index=entries.index[:, :2]))


@every_stream
@pytest.mark.parametrize("batch_size", [1, 250])
def test_resuming_is_exact(name, batch_size):
    entries = data((300, 20, 10), 1500)
    entries = replace(entries, index=np.sort(entries.index, axis=0))  # nodes keep arriving
    whole, first = new(name, batch_size=batch_size), new(name, batch_size=batch_size)
    expected = whole.learn(entries).mean
    means = [first.learn(entries[:750]), first.learn(entries[:0])]
    second = restored(name, first)
    means.append(second.learn(entries[750:]))
    assert_same_state(second, whole)
    np.testing.assert_array_equal(np.concatenate([part.mean for part in means]), expected)


@pytest.mark.parametrize("name", [name for name in STREAMING if not method_class(name).timed])
def test_one_entry_at_a_time(name):
    entries = data(count=900)
    single, batched = new(name, batch_size=1), new(name, batch_size=1)
    batched.learn(entries)
    for cell, value in zip(entries.index.tolist(), entries.value.tolist(), strict=True):
        single.learn_one(cell, value)
    assert_same_state(single, batched)
    cells = [[3, 2, 1], [UNSEEN, 2, 99]]
    expected = batched.predict(now(cells)).mean
    assert [single.predict_one(cell) for cell in cells] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", FACTORED)
def test_nodes_add_up_to_the_prediction(name):
    method, index = fitted(name), data().index[:50]
    posterior, cells = method.method.posterior, now(index)
    columns = [*index.T, *[np.zeros(len(index), int)] * bool(posterior.span)]
    nodes = np.array([posterior.nodes(k, at, time=cells.time).mean for k, at in enumerate(columns)])
    rebuilt = posterior.offset + nodes[:, :, :-1].prod(0).sum(1) + nodes[:, :, -1].sum(0)
    np.testing.assert_allclose(rebuilt, method.method.predict(cells).mean, atol=1e-4)


@every_stream
def test_learning_hands_back_what_would_have_been_predicted(name):
    entries, method = data(count=5000), new(name)
    method.learn(entries[:-1])
    expected, found = method.predict(entries[-1:]), method.learn(entries[-1:])
    np.testing.assert_allclose(found.score, expected.score, rtol=1e-4)
