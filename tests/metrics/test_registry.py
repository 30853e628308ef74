import json

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as theirs

from cptool.entries import Prediction
from cptool.likelihoods.forecast import Forecast
from cptool.likelihoods.registry import LIKELIHOODS
from cptool.likelihoods.transforms import Transform
from cptool.metrics.pointwise import Average
from cptool.metrics.registry import METRICS, RANKING_METRICS, Scorer, score


@pytest.mark.parametrize("noise", ["gaussian", "binary"])
def test_scores_added_in_blocks_are_the_textbook_ones(noise):
    rng, scorer = np.random.default_rng(0), Scorer()
    value, mean, std = rng.random(100).round(), rng.random(100), rng.random(100) + 0.1
    forecast = Forecast(Prediction(mean, std**2), LIKELIHOODS[noise], Transform())
    for part in (slice(30), slice(0), slice(30, None)):
        scorer.add(value[part], forecast[part])
    law = stats.norm(mean, std)
    if noise == "binary":
        mean = law.sf(0)
        expected = {"nll": theirs.log_loss(value, mean)}
        assert scorer.scores()["coverage90"] is None
    else:
        lower, upper = law.interval(0.9)
        inside = np.mean((lower <= value) & (value <= upper))
        expected = {"nll": -law.logpdf(value).mean(), "coverage90": inside}
    expected["rmse"] = theirs.root_mean_squared_error(value, mean)
    expected["mae"] = theirs.mean_absolute_error(value, mean)
    expected["auc"] = theirs.roc_auc_score(value, mean)
    assert {name: scorer.scores()[name] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_one_line_adds_a_metric_to_the_commands(cli, monkeypatch):
    monkeypatch.setitem(METRICS, "ones", Average(lambda value, _: np.ones(len(value)), label="1"))
    outcome = cli("fit", "il2", "--method", "biases", "--holdout", 0.2, "--json")
    assert json.loads(outcome.out)["ones"] == 1


def test_mape_is_for_amounts_only():
    mean = np.array([3.0, 3.0])
    forecast = Forecast(Prediction(mean, None), LIKELIHOODS["gaussian"], Transform())
    assert score(np.array([2.0, 4.0]), forecast)["mape"] == pytest.approx(37.5)
    assert score(np.array([0.0, 4.0]), forecast)["mape"] is None


def test_ranking_metrics_are_the_textbook_ones():
    rng = np.random.default_rng(0)
    wanted = rng.random((50, 40)) < rng.uniform(0, 0.6, (50, 1))  # in the order of the lists
    wanted[:, 25] = True
    found = {name: it.of(wanted[:, :20], wanted.sum(1)) for name, it in RANKING_METRICS.items()}
    places = np.tile(-np.arange(40), (50, 1))
    assert found["ndcg10"] == pytest.approx(theirs.ndcg_score(wanted, places, k=10))
    recall = theirs.recall_score(wanted, places > -20, average="samples")
    assert found["recall20"] == pytest.approx(recall)
