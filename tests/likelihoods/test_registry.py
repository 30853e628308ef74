"""A likelihood is added in one place, and the rest follows."""

import json

import numpy as np
import pytest
from scipy import stats

import cptool
from cptool.errors import NotApplicable
from cptool.likelihoods.gaussian import Gaussian
from cptool.likelihoods.registry import LIKELIHOODS
from tests.model.tables import MODES, ratings

TABLE = ratings()
X, Y, MINE = TABLE[MODES], TABLE.rating, TABLE.user == "u1"


class Toy(Gaussian):
    """Wide logistic noise, under which readings over 40 teach a new node nothing."""

    conjugate = False

    def law(self, score):
        return stats.logistic(score.mean, 10 * np.sqrt(score.variance))

    def response(self, value, *more):
        return [part * (value < 40) for part in super().response(value, *more)]

    def std(self, score):
        return self.law(score).std()

    def interval(self, score, level):
        return self.law(score).interval(level)

    def log_density(self, value, score):
        return self.law(score).logpdf(value)

    def cdf(self, value, score):
        return self.law(score).cdf(value)


class Uncompiled(Toy):
    kernel = "poisson"


@pytest.fixture(autouse=True)
def added(monkeypatch):
    monkeypatch.setitem(LIKELIHOODS, "toy", Toy())
    monkeypatch.setitem(LIKELIHOODS, "uncompiled", Uncompiled())


@pytest.mark.parametrize("kind", ["BSCPPlus", "BSCPFit", "POST"])
def test_it_gives_the_deviations_and_the_intervals(kind, tmp_path):
    plain, toy = (getattr(cptool, kind)(rank=3, noise=n).fit(X, Y) for n in ("gaussian", "toy"))
    toy.save(tmp_path / "toy")
    toy, (mean, std) = cptool.load(tmp_path / "toy"), plain.predict(X, return_std=True)
    law = stats.logistic(mean, 10 * std)
    np.testing.assert_allclose(toy.predict(X, return_std=True), (mean, law.std()))
    np.testing.assert_allclose(toy.predict_interval(X, 0.99), law.interval(0.99))
    best = toy.recommend("item", {"user": "u1"}, by="upper")
    expected = stats.logistic(best["mean"], best["std"] * np.sqrt(3) / np.pi).ppf(0.95)
    np.testing.assert_allclose(best["upper"], expected)


def test_it_gives_the_scores(cli, tmp_path):
    TABLE.to_csv(path := tmp_path / "ratings.csv", index=False)
    options = ("--rank", 3, "--noise", "toy", "--test", path, "--json")
    found = json.loads(cli("fit", path, *options).out)
    mean, std = cptool.BSCPFit(rank=3, noise="gaussian").fit(X, Y).predict(X, return_std=True)
    law = stats.logistic(mean, 10 * std)
    assert found["nll"] == pytest.approx(-law.logpdf(Y).mean())
    assert found["coverage90"] == 1


def test_it_weighs_the_entries_that_are_folded_in():
    spoiled = Y[MINE] + 500 * (np.arange(MINE.sum()) % 10 == 0)
    model = cptool.BSCPFit(rank=3, noise="toy").fit(X[~MINE], Y[~MINE])
    assert model.fold_in(X[MINE], spoiled, "user").score(X[MINE], Y[MINE]) > 0.8


@pytest.mark.parametrize("kind", ["BSCPPlus", "BSCPFit", "POST"])
def test_a_method_whose_kernel_lacks_it_refuses_it_by_name(kind):
    with pytest.raises(NotApplicable, match="no uncompiled noise"):
        getattr(cptool, kind)(noise="uncompiled").fit(X, Y)
