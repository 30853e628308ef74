import copy

import numpy as np
import pandas as pd
import pytest

import cptool
from cptool import CptoolError
from cptool.data.reading.source import open_source
from cptool.likelihoods.gaussian import Gaussian
from cptool.methods.posterior import Gaussians
from cptool.model.training.node_solvers import Regression, bayes, least_squares
from tests.model.tables import MODES, fitted, ratings, same_state, sensors

CELLS = np.array(list(np.ndindex(10, 4, 3)))
TENTH = np.arange(108, 120)
OBSERVED = np.delete(TENTH, [0, 8])  # all but cells [0, 0] and [2, 2]


def test_the_worked_case_from_the_published_factors():
    # Nipun Batra, "Out of tensor factorisation", 2017.
    second = [
        (0.48012616, 1.13542261),
        (0.49409014, 2.98947262),
        (0.5072998, 5.03375154),
        (0.52051081, 7.07682331),
    ]
    third = [(0.57589198, 1.55655956), (0.58183329, 1.7695134), (0.58778163, 1.98182137)]
    design = np.einsum("jr,kr->jkr", second, third).reshape(12, 2)
    rows = np.column_stack([design, np.ones(12)])[OBSERVED - 108]
    problem = Regression(np.zeros(10, int), rows, np.zeros(10), OBSERVED, np.ones(10))
    node = least_squares(problem, biased=False, non_negative=True)[0, :2]
    assert node == pytest.approx([389.738, 0], abs=1e-3)
    np.testing.assert_array_equal((design @ node).round(), TENTH)


@pytest.mark.parametrize(("solver", "within"), [("lstsq", 0.5), ("nnls", 1)])
def test_the_worked_case_from_our_own_fit(solver, within):
    model = cptool.NNCP(rank=2).fit(CELLS[:108], np.arange(108))
    model.fold_in(CELLS[OBSERVED], OBSERVED, mode=0, solver=solver)
    assert np.abs(model.predict(CELLS[TENTH]) - TENTH).max() < within


def test_bayes_equals_the_textbook_posterior():
    rng = np.random.default_rng(0)
    rows, value, noise = rng.normal(size=(7, 3)), rng.normal(size=7), rng.uniform(1, 2, 7)
    prior = Gaussians(rng.normal(size=(2, 3)), np.stack([np.eye(3) + 0.5, 2 * np.eye(3)]))
    node = np.array([0, 0, 0, 0, 0, 1, 1])
    posterior = bayes(Regression(node, rows, np.ones(7), value, noise), prior, Gaussian())
    for n in (0, 1):
        weighted, start = rows[node == n].T / noise[node == n], np.linalg.inv(prior.covariance[n])
        covariance = np.linalg.inv(start + weighted @ rows[node == n])
        mean = covariance @ (start @ prior.mean[n] + weighted @ (value[node == n] - 1))
        np.testing.assert_allclose(posterior.covariance[n], covariance)
        np.testing.assert_allclose(posterior.mean[n], mean)


@pytest.mark.parametrize("method", ["bscp-fit", "bscp-plus", "bscp2", "post", "cp-als", "biases"])
@pytest.mark.parametrize("solver", ["bayes", "lstsq", "nnls"])
@pytest.mark.parametrize("mode", ["user", "item"])
def test_copies_of_nodes_predict_alike_and_no_other_node_moves(method, solver, mode):
    model, X, y = fitted(method, **{"batch_size": 32} if method == "post" else {})
    before, copies = (
        model.predict(X, return_std=True),
        X.assign(**{mode: X[mode].astype(str) + "'"}),
    )
    unseen = model.score(copies, y)
    model.fold_in(copies, y, mode, solver)
    np.testing.assert_array_equal(model.predict(X, return_std=True), before)
    assert model.score(copies, y) > (unseen if solver == "nnls" else model.score(X, y) - 0.03)


@pytest.mark.parametrize("method", ["bscp-fit", "bscp2"])
def test_the_deviation_shrinks_with_each_entry(method):
    model, X, y = fitted(method)
    X, y = X[X.user == "u1"].assign(user="c"), y[X.user == "u1"]
    deviations = [model.predict(X, return_std=True)[1].mean()]
    for part in (slice(1), slice(1, 5), slice(5, None)):
        deviations.append(model.fold_in(X[part], y[part], "user").predict(X, True)[1].mean())
    assert deviations == sorted(set(deviations), reverse=True)
    assert model.explain(X.iloc[0].to_dict()).nodes[0].entries == len(X)


def test_robust_and_binary_models_fold_in_under_their_own_noise():
    table = ratings()
    X, y, mine = table[MODES], table.rating, table.user == "u1"
    spoiled = y[mine] + 50 * (np.arange(mine.sum()) % 10 == 0)
    robust = cptool.BSCPFit(rank=3, noise="robust").fit(X[~mine], y[~mine])
    assert robust.fold_in(X[mine], spoiled, "user").score(X[mine], y[mine]) > 0.8
    yes = (y > y.median()).astype(int)
    binary = cptool.BSCPFit(rank=3, noise="binary").fit(X[~mine], yes[~mine])
    assert (
        np.mean(binary.fold_in(X[mine], yes[mine], 0).predict(X[mine]).round() == yes[mine]) > 0.85
    )


def test_a_new_variable_gets_units_of_its_own():
    table = sensors()
    X = table[["station", "time"]]
    model = cptool.BSCPFit(rank=3, time="time").fit(X, table[["dust", "ozone"]])
    model.fold_in(X.assign(variable="damp")[::7], table.damp[::7], "variable")
    assert np.abs(model.predict(X)[:, 2] / table.damp - 1).mean() < 0.03


def test_refusals_leave_the_model_as_it_was():
    model, X, y = fitted("bscp-fit")
    before = copy.deepcopy(model)
    with pytest.raises(CptoolError, match="no entry has ids"):
        model.fold_in(X.assign(user="c"), y, "item")
    with pytest.raises(CptoolError, match="its modes are user, item, place"):
        model.fold_in(X, y, "film")
    with pytest.raises(CptoolError, match="no solver"):
        model.fold_in(X, y, "user", "guess")
    assert same_state(model.model_, before.model_)
    with pytest.raises(CptoolError, match="needs CP factors"):
        fitted("tucker-als")[0].fold_in(X, y, "user")


def test_six_hundred_new_movielens_users_from_ten_ratings_each(mirror):
    rows = open_source("movielens-1m", mirror=mirror).all_rows()
    table = pd.DataFrame({"user": rows.ids[0], "movie": rows.ids[1], "y": rows.value})
    table = table.sample(frac=1, random_state=0)
    new = table.user.isin(np.random.default_rng(0).choice(table.user.unique(), 600, replace=False))
    given = table.groupby("user").cumcount() < 10
    X, y = table[["user", "movie"]], table.y
    model = cptool.BSCPFit(rank=10).fit(X[~new], y[~new]).fold_in(X[new & given], y[new & given], 0)
    assert np.sqrt(np.mean((model.predict(X[new & ~given]) - y[new & ~given]) ** 2)) <= 0.92
