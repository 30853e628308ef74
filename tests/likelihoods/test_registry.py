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
    """Logistic readings one above their score, of which those over 40 teach a new node nothing."""

    conjugate = False

    def law(self, score):
        return stats.logistic(score.mean + 1, np.sqrt(3 * score.variance) / np.pi)

    def response(self, value, *more):
        return [part * (value < 40) for part in super().response(value, *more)]

    def mean(self, score):
        return score.mean + 1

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
def test_it_gives_the_means_and_the_intervals(kind, tmp_path):
    plain, toy = (getattr(cptool, kind)(rank=3, noise=n).fit(X, Y) for n in ("gaussian", "toy"))
    toy.save(tmp_path / "toy")
    toy, (mean, std) = cptool.load(tmp_path / "toy"), plain.predict(X, return_std=True)
    np.testing.assert_allclose(toy.predict(X), mean + 1)
    assert toy.predict_one(X.iloc[0].to_dict()) == pytest.approx(mean[0] + 1, rel=1e-5)
    expected = stats.logistic(mean + 1, std * np.sqrt(3) / np.pi).interval(0.99)
    np.testing.assert_allclose(toy.predict_interval(X, 0.99), expected)
    best = [model.recommend("item", {"user": "u1"})["mean"] for model in (plain, toy)]
    np.testing.assert_allclose(best[1], best[0] + 1)


def test_it_gives_the_scores(cli, tmp_path):
    TABLE.to_csv(path := tmp_path / "ratings.csv", index=False)
    options = ("--rank", 3, "--noise", "toy", "--test", path, "--json")
    found = json.loads(cli("fit", path, *options).out)
    mean, std = cptool.BSCPFit(rank=3).fit(X, Y).predict(X, return_std=True)
    law = stats.logistic(mean + 1, std * np.sqrt(3) / np.pi)
    assert found["nll"] == pytest.approx(-law.logpdf(Y).mean())
    assert found["coverage90"] < 0.01


def test_it_weighs_the_entries_that_are_folded_in():
    spoiled = Y[MINE] + 500 * (np.arange(MINE.sum()) % 10 == 0)
    model = cptool.BSCPFit(rank=3, noise="toy").fit(X[~MINE], Y[~MINE])
    assert model.fold_in(X[MINE], spoiled, "user").score(X[MINE], Y[MINE] + 1) > 0.8


@pytest.mark.parametrize("kind", ["BSCPPlus", "BSCPFit", "POST"])
def test_a_method_whose_kernel_lacks_it_refuses_it_by_name(kind):
    with pytest.raises(NotApplicable, match="no uncompiled noise"):
        getattr(cptool, kind)(noise="uncompiled").fit(X, Y)
