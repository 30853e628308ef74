"""The point estimators: the ALS family, CP-WOPT and biases."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import nnls
from tensorly.cp_tensor import CPTensor, cp_to_tensor
from tensorly.decomposition import parafac

from cptool.entries import UNSEEN, Cells, Entries
from cptool.errors import NotApplicable
from cptool.methods.point import tucker_als
from cptool.methods.point.splines import basis
from cptool.methods.registry import method_class
from cptool.methods.settings import Settings
from cptool.methods.shared.core import starting_core
from cptool.methods.shared.grouping import by_node, distinct_rows
from cptool.metrics.pointwise import rmse
from tests.planted import planted
from tests.twins import als
from tests.twins.starts import starting_means

SIZES = [((9, 7), 1), ((9, 17), 10), ((5, 9, 7), 3), ((6, 3, 5, 4), 3)]


def fitted(name, entries, **settings):
    method = method_class(name)(entries.order, Settings(**settings))
    method.fit(entries)
    return method


def factors_of(method):
    return [rows[1:, : method.rank] for rows in method.rows]


def assert_factors(method, expected, tolerance=1e-6):
    np.testing.assert_allclose(np.vstack(factors_of(method)), np.vstack(expected), atol=tolerance)


def entries_of(tensor, mask=True):
    index = np.argwhere(np.broadcast_to(mask, tensor.shape))
    return Entries(index=index, value=tensor[tuple(index.T)])


@pytest.mark.parametrize(("shape", "rank"), SIZES)
def test_cp_als_equals_its_twin(shape, rank):
    entries, factors = planted(shape, count=500), starting_means(shape, rank, 0)
    for _ in range(3):
        als.cp_sweep(factors, entries, 0.5)
    assert_factors(fitted("cp-als", entries, rank=rank, ridge=0.5, sweeps=3), factors)


@pytest.mark.parametrize(("shape", "rank"), SIZES)
def test_tucker_als_equals_its_twin(shape, rank, monkeypatch):
    monkeypatch.setattr(tucker_als, "_CORE_TOLERANCE", 1e-20)
    entries, factors = planted(shape, count=900), starting_means(shape, rank, 0)
    core = starting_core(len(shape), rank, 0)
    for _ in range(2):
        core = als.tucker_sweep(factors, core, entries, 0.5)
    method = fitted("tucker-als", entries, rank=rank, ridge=0.5, sweeps=2)
    assert_factors(method, factors, 1e-5)
    expected = als.row_krons(als.selected(factors, entries.index)) @ core.ravel()
    np.testing.assert_allclose(method.predict(entries).mean, expected, atol=1e-5)


def timed(shape, count, wave):
    entries = planted(shape, count=count, noise=0.02)
    time = np.random.default_rng(1).integers(400, size=count) * 60.0 + 1e9
    return replace(entries, time=time, value=entries.value * np.cos((time - 1e9) / wave))


@pytest.mark.parametrize("shape", [(9,), (9, 7)])
def test_ct_cp_equals_its_twin(shape):
    entries, factors = timed(shape, 45, 5000), starting_means(shape, 3, 0)
    method = fitted("ct-cp", entries, rank=3, ridge=0.5, sweeps=2)
    splines = basis((entries.time - entries.time.min()) / np.ptp(entries.time), method.intervals)
    for _ in range(2):
        coefficients = als.spline_sweep(factors, splines.toarray(), entries, 0.5)
    assert_factors(method, [*factors, coefficients])


def test_ct_cp_takes_more_intervals_for_quicker_change_and_holds_its_last_value():
    slow, quick = (fitted("ct-cp", timed((9, 7), 3000, wave), rank=2) for wave in (9000, 60))
    assert slow.intervals == 10
    assert quick.intervals >= 300
    last = slow.shared["span"][1]
    means = slow.predict(Cells(index=np.zeros((2, 2)), time=np.array([last, last + 1e6]))).mean
    assert means[0] == means[1]


@pytest.mark.parametrize(("name", "observed"), [("cp-als", 1), ("cp-als-zero", 0.6)])
def test_agrees_with_tensorly_on_a_full_tensor(name, observed):
    rng = np.random.default_rng(0)
    mask = rng.random((8, 7, 6)) < observed
    tensor = rng.normal(size=mask.shape) * mask
    start = CPTensor((np.ones(3), starting_means(tensor.shape, 3, 0)))
    expected = cp_to_tensor(parafac(tensor, 3, n_iter_max=5, init=start, tol=0))
    method = fitted(name, entries_of(tensor, mask), rank=3, ridge=0, sweeps=5)
    np.testing.assert_allclose(method.predict(entries_of(tensor)).mean, expected.ravel(), atol=1e-6)


@pytest.mark.parametrize("observed", [1, 0.5])
def test_cp_als_zero_recovers_a_planted_tensor_shrunk_by_the_share_observed(observed):
    rng = np.random.default_rng(0)
    tensor = cp_to_tensor((np.ones(2), [rng.normal(size=(size, 2)) for size in (50, 40, 30)]))
    mask = rng.random(tensor.shape) < observed
    noisy = tensor + 0.1 * rng.normal(size=tensor.shape)
    found = fitted("cp-als-zero", entries_of(noisy, mask), rank=2).predict(entries_of(tensor)).mean
    assert rmse(tensor.ravel(), found / observed) < 0.15 * tensor.std()


@pytest.mark.parametrize("ridge", [0, 1])
@pytest.mark.parametrize("name", ["cp-als", "nncp", "tucker-als", "ct-cp", "biases"])
def test_objective_is_right_and_never_rises(name, ridge):
    entries = timed((30, 7, 5), 400, 9000)
    method = fitted(name, entries, rank=3, ridge=ridge, sweeps=1)
    sweep = method._sweeper(entries, (30, 7, 5))
    objectives = [method._step(sweep, ridge) for _ in range(15)]
    assert np.diff(objectives).max() <= 1e-6
    error = np.square(entries.value - method.predict(entries).mean).sum()
    assert objectives[-1] == pytest.approx(error + ridge * method._squared_parameters(), abs=1e-4)


def test_ridge_follows_the_noise():
    clean, noisy = (
        fitted("cp-als", planted((30, 20), noise=s, count=2000), rank=5) for s in (0, 3)
    )
    assert clean.shared["ridge"] < 1 < noisy.shared["ridge"]


@pytest.mark.parametrize("name", ["cp-als", "tucker-als", "nncp", "biases"])
def test_the_average_node_stands_in_for_an_unseen_one(name):
    entries = planted()
    method = fitted(name, entries[entries.index[:, 0] != 4], rank=2)
    means = method.predict(Cells(index=np.array([(j, 3, 3) for j in range(UNSEEN, 31)]))).mean
    assert means[[0, 5, 31]] == pytest.approx(np.delete(means, [0, 5, 31]).mean())


def test_biases_solve_the_ridge_regression():
    entries = planted((9, 7, 5), count=300)
    design = np.hstack([np.eye(size)[entries.index[:, k]] for k, size in enumerate((9, 7, 5))])
    centre = entries.value.mean()
    expected = centre + design @ als.ridge_regression(design, entries.value - centre, 10)
    found = fitted("biases", entries, ridge=10).predict(entries).mean
    np.testing.assert_allclose(found, expected, atol=5e-3)


def test_nncp_rows_are_the_non_negative_optimum():
    entries = planted((9, 7, 5), count=600, noise=1)
    entries.value -= 1
    *others, last = factors = factors_of(fitted("nncp", entries, rank=3, ridge=0))
    assert np.vstack(factors).min() == 0
    design = np.prod(als.selected(others, entries.index), axis=0)
    for j, row in enumerate(last):
        own = entries.index[:, 2] == j
        np.testing.assert_allclose(row, nnls(design[own], entries.value[own])[0], atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_nncp_supports_the_worked_fold_in(seed):
    tensor = np.arange(120.0).reshape(10, 4, 3)
    _, rows, columns = factors_of(fitted("nncp", entries_of(tensor[:9]), rank=2, seed=seed))
    design, y = (rows[:, None] * columns).reshape(12, 2), tensor[9].ravel()
    known = np.delete(np.arange(12), [0, 8])
    assert np.abs(design @ np.linalg.lstsq(design[known], y[known])[0] - y).max() < 0.5
    assert np.abs(design @ nnls(design[known], y[known])[0] - y).max() < 1


@pytest.mark.parametrize(("shape", "rank"), SIZES)
def test_wopt_gradient_equals_autograd(shape, rank):
    torch = pytest.importorskip("torch")
    from cptool.methods.point.wopt_objective import Objective

    entries, start = planted(shape, count=300), np.vstack(starting_means(shape, rank, 0))
    x = torch.tensor(start, requires_grad=True)
    rows = als.selected(x.split(shape), torch.tensor(entries.index))
    errors = torch.stack(rows).prod(0).sum(1) - torch.tensor(entries.value)
    expected = (errors.square().sum() + 0.5 * x.square().sum()) / 2
    expected.backward()
    value, gradient = Objective(entries, shape, 0.5, torch.device("cpu"))(start.ravel())
    assert value == pytest.approx(expected.item(), rel=1e-5)
    np.testing.assert_allclose(gradient, x.grad.ravel(), rtol=1e-4, atol=1e-4)


def test_wopt_with_a_ridge_finds_what_als_finds():
    pytest.importorskip("torch")
    entries = planted()
    means = [
        fitted(m, entries, rank=2, ridge=1).predict(entries).mean for m in ("cp-als", "cp-wopt")
    ]
    assert rmse(*means) < 0.02  # a fifth of the noise


@pytest.mark.parametrize("device", ["abacus", "meta"])
def test_wopt_names_a_device_that_it_cannot_use(device):
    pytest.importorskip("torch")
    with pytest.raises(NotApplicable, match=device):
        fitted("cp-wopt", planted(), device=device)


def test_wopt_names_its_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(NotApplicable, match=r"\[torch\] extra"):
        fitted("cp-wopt", planted())


@pytest.mark.parametrize("size", [3, 2**31 - 1])
def test_distinct_rows_equal_numpy(size):
    rng = np.random.default_rng(0)
    index = rng.permutation(np.tile(rng.integers(size, size=(100, 5), dtype=np.int32), (2, 1)))
    expected = np.unique(index, axis=0, return_inverse=True)
    for found, wanted in zip(distinct_rows(index), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


def test_entries_are_sorted_within_each_batch():
    assert by_node(np.array([2, 0, 2, 1, 1, 0, 5, 4]), 3).tolist() == [1, 0, 2, 5, 3, 4, 7, 6]
