"""A fit that averages over draws: when it does, and that everything then agrees with it."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest

import cptool
from cptool.data.reading.source import open_source
from cptool.entries import Entries
from cptool.methods.plus import tuning
from cptool.methods.plus.fit import BSCPFit
from cptool.metrics.pointwise import rmse
from cptool.model.encoder import Encoder
from cptool.model.queries.candidates import Candidates
from tests.planted import learner, planted, scores

MODES = ["user", "item", "place"]


@cache
def patchy():
    """Ratings in context. The test has whole pairs of a user and an item."""
    rng = np.random.default_rng(0)
    pairs = rng.integers((40, 30), size=(500, 2))
    index = np.column_stack([pairs.repeat(4, axis=0), np.tile(np.arange(4), 500)])
    rows = [rng.normal(size=(size, 4))[index[:, k]] for k, size in enumerate((40, 30))]
    value = (rows[0] * rows[1]).sum(axis=1) / 2 + 0.1 * index[:, 2]
    value += 0.4 * rng.normal(size=(40, 30))[index[:, 0], index[:, 1]]
    entries = Entries(index=index, value=value + 0.3 * rng.normal(size=len(value)))
    held = (index[:, 0] + index[:, 1]) % 5 == 0
    return entries[~held], entries[held]


def table(entries):
    return pd.DataFrame(entries.index, columns=MODES)


@cache
def _fitted():
    train, _ = patchy()
    return cptool.BSCPFit(refits=0).fit(table(train), train.value)


@pytest.fixture
def model():
    return copy.deepcopy(_fitted())


def error(model, entries):
    return rmse(entries.value, model.predict(table(entries)))


def is_sampled(entries, **settings):
    (method := learner(BSCPFit, entries.order, **settings)).fit(entries)
    return method.method.posterior.sampled


def test_draws_beat_sweeps_on_missing_pairs_and_cover_them(model):
    train, test = patchy()
    (swept := learner(BSCPFit, rank=model.model_.rank, sweeps=200)).fit(train)
    assert error(model, test) < 0.97 * scores(swept, test)["rmse"]
    assert scores(swept, test)["coverage90"] < 0.82
    lower, upper = model.predict_interval(table(test))
    assert 0.82 < np.mean((lower < test.value) & (test.value < upper)) < 0.95


def test_it_samples_only_where_the_entries_leave_much_open():
    assert is_sampled(planted(count=800))
    assert not is_sampled(planted(count=20_000))
    assert not is_sampled(planted((30, 20), count=800))
    assert not is_sampled(planted(count=800), sweeps=5)


def test_a_device_only_sweeps_and_says_so(caplog):
    caplog.set_level("INFO", "cptool")
    assert not is_sampled(planted(count=600, noise=1), device="cpu")
    assert "does not sample" in caplog.text


def test_threads_do_not_change_the_draws(monkeypatch):
    monkeypatch.setattr("cptool.methods.plus.sweeping._ENTRIES_PER_THREAD", 100)
    monkeypatch.setattr(tuning, "MOST_ROUNDS", 2 * tuning.DRAWS)
    (train, test), means = patchy(), []
    for threads in (1, 3):
        (method := learner(BSCPFit, threads=threads)).fit(train)
        means.append(method.predict(test).mean)
    np.testing.assert_array_equal(*means)


def test_one_streamed_row_leaves_the_error_alone(model):
    _, test = patchy()
    before = error(model, test[1:])
    model.partial_fit(table(test[:1]), test.value[:1])
    assert error(model, test[1:]) == pytest.approx(before, rel=0.01)


def test_resuming_is_exact_until_the_draws_have_faded(model, tmp_path):
    train, test = patchy()
    rng, resumed = np.random.default_rng(0), copy.deepcopy(model)
    for _ in range(tuning.DRAWS_LAST):
        value = train.value + 0.1 * rng.normal(size=len(train))
        resumed.save(tmp_path / "m")
        resumed = cptool.load(tmp_path / "m").partial_fit(table(train), value)
        model.partial_fit(table(train), value)
        np.testing.assert_array_equal(resumed.predict(table(test)), model.predict(table(test)))
    assert not model.model_.method.posterior.sampled


def test_single_calls_and_explanations_agree_with_predict(model):
    mean = model.predict([(3, 2, 1)])[0]
    assert model.predict_one((3, 2, 1)) == pytest.approx(mean)
    explained = model.explain(dict(zip(MODES, (3, 2, 1), strict=True)))
    assert sum(explained.parts.values()) == pytest.approx(mean)


@pytest.mark.parametrize("given", [{"user": 3, "place": 1}, {"user": 3}])
def test_lists_are_of_the_predicted_means(model, given):
    places = [given["place"]] if "place" in given else range(4)
    grid = [(3, item, place) for item in range(30) for place in places]
    means = model.predict(grid).reshape(30, -1).mean(axis=1)
    best = model.recommend("item", given, top=5, by="mean")
    assert best["item"].astype(int).tolist() == np.argsort(-means)[:5].tolist()
    np.testing.assert_allclose(best["mean"], np.sort(means)[::-1][:5], atol=0.01)


def test_lists_in_bulk_score_as_those_made_one_by_one(model):
    candidates = Candidates(model.model_, 1, np.arange(30), [0], None)
    contexts, (centre, scale) = {0: np.arange(5)}, candidates.view.units()
    bulk = centre + scale * candidates.context_vectors(contexts) @ candidates.vectors().T
    np.testing.assert_allclose(bulk, candidates.forecast(contexts).score.mean, atol=1e-4)


def test_a_user_who_is_folded_in_is_fitted_like_the_original(model):
    train, _ = patchy()
    own = train[train.index[:, 0] == 3]
    model.fold_in(table(own).assign(user="new"), own.value, "user")
    copied = rmse(own.value, model.predict(table(own).assign(user="new")))
    assert copied < 0.6 * own.value.std()


def test_a_fit_given_no_rank_takes_a_generous_one():
    method = learner(BSCPFit).method
    assert method.own_rank((100, 80, 4), 5000) == tuning.HIGH_RANK
    assert method.own_rank((100, 80, 4), 200) == method.own_rank((5000, 6), 20_000)
    assert method.own_rank((10**6, 10**5), 10**7) == tuning.LOW_RANK


def test_intervals_cover_where_the_draws_all_but_interpolate(mirror):
    source = open_source("server-room")
    entries = Encoder(source.schema, timed=False).encode(source.all_rows())
    held = np.random.default_rng(0).random(len(entries)) < 0.2
    (method := learner(BSCPFit, entries.order, rank=23)).fit(entries[~held])
    assert 0.87 < scores(method, entries[held])["coverage90"] < 0.93
