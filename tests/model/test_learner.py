"""There is one way to learn, and a call that is refused on it changes nothing."""

import copy
import threading

import numpy as np
import pandas as pd
import pytest

import cptool
from cptool import CptoolError
from cptool.bench.datasets import Dataset, Problems
from cptool.bench.splits import Split
from cptool.data.columns import Columns
from cptool.data.reading.source import open_source
from cptool.library.classes import class_for
from tests.model.tables import MODES, ratings, same_state, sensors

TABLE = ratings(4000)
X, Y = TABLE[MODES], TABLE.rating.to_numpy()
NEW = X.assign(user=X.user + "'")


@pytest.mark.parametrize("method", ["bscp-plus", "bscp1", "bscp2", "post", "bass-tucker"])
@pytest.mark.parametrize("values", [["dust"], ["dust", "ozone", "damp"]])
def test_bench_stream_and_partial_fit_give_one_model(method, values, cli, tmp_path):
    sensors(300).to_csv(path := tmp_path / "all.csv", index=False)
    source = open_source(str(path), Columns(("station", "time"), values))
    options = ["--method", method, "--rank", 3]
    cli("bench", "--dataset", path, "--index", "station", "time", "--value", *values, *options,
        "--repeats", 1, "--out", tmp_path)  # fmt: skip
    problems = Problems(Dataset.read("all", source), Split("random"), 0.2, 0, 0)
    train, test = (
        pd.DataFrame(dict(zip(source.schema.modes, rows.ids, strict=True))).assign(value=rows.value)
        for rows in (problems.train, problems.test)
    )
    if len(values) > 1:  # a row of the wide table for each reading, to keep their order
        train = train.assign(**{v: train.value.where(train.variable == v) for v in values})
    train = train.rename(columns={"value": values[0]} if len(values) == 1 else {})
    train.to_csv(tmp_path / "train.csv", index=False)
    columns = ["--index", "station", "time", "--value", *values]
    cli("stream", tmp_path / "train.csv", *columns, *options, "--save", tmp_path / "m")
    library = class_for(method)(rank=3).partial_fit(train[["station", "time"]], train[values])
    assert same_state(cptool.load(tmp_path / "m").model_, library.model_)

    problem = problems.suited_to(library.model_.method)
    bench = problem.learner(type(library.model_.method), library.model_.method.settings)
    bench.fit(problem.train)
    np.testing.assert_equal(bench.method.state(), library.model_.method.state())
    known = test[test.time.isin(train.time)]
    assert len(known) > 0.9 * len(test)
    error = np.sqrt(np.mean((bench.predict(problem.test).mean - test.value) ** 2))
    assert pd.read_csv(tmp_path / "runs.csv").rmse.item() == pytest.approx(error)


def assert_refused(model, call, cause):
    before = copy.deepcopy(model)
    with pytest.raises(CptoolError, match=cause):
        call()
    assert same_state(model.model_, before.model_)
    assert model.model_.header() == before.model_.header()
    return before


@pytest.mark.parametrize("method", ["bscp-plus", "bscp-fit", "bscp2", "post"])
@pytest.mark.parametrize("value", [1e200, -1e200])
def test_a_value_too_large_changes_nothing(method, value):
    model = class_for(method)(rank=3).fit(X, Y)
    assert_refused(model, lambda: model.learn_one(("new", 7, "p0"), value), "1e150")
    assert_refused(model, lambda: model.fold_in(NEW[:2], [1, value], "user"), "1e150")
    before = assert_refused(model, lambda: model.partial_fit(NEW, [*Y[1:], value]), "1e150")
    assert same_state(model.partial_fit(NEW, Y).model_, before.partial_fit(NEW, Y).model_)


@pytest.mark.parametrize("method", ["bscp1", "bass-tucker-adf"])
@pytest.mark.parametrize("count", [20, 4000])
def test_a_method_that_diverges_is_put_back(method, count):
    model = class_for(method)(rank=3).fit(X, Y)
    rows = pd.concat([NEW[:5], X[:1].loc[[0] * (count - 5)]])
    before = assert_refused(model, lambda: model.partial_fit(rows, np.full(count, 1e140)), "diverg")
    assert same_state(model.partial_fit(NEW, Y).model_, before.partial_fit(NEW, Y).model_)


def test_late_rows_change_nothing_even_where_they_would_change_the_scale():
    table = sensors().assign(dust=lambda it: it.dust * np.arange(len(it)) ** 2)
    where, dust = table[["station", "time"]], table.dust
    model = cptool.BSCPTime(rank=3, batch_size=50).partial_fit(where[:100], dust[:100])
    late = where[:99:-1].assign(station="new")
    assert_refused(model, lambda: model.partial_fit(late, dust[100:]), "came after later")
    assert model.partial_fit(where[100:], dust[100:]).model_.entries == len(table)


def test_a_value_that_the_noise_cannot_give_changes_nothing():
    model = cptool.BSCPPlus(rank=3, noise="binary").fit(X, Y > 2)
    assert_refused(model, lambda: model.learn_one(("new", 7, "p0"), 0.5), "0 and 1")


def test_threads_may_learn_ask_and_save_at_once(tmp_path):
    model, failures = cptool.BSCPPlus(rank=3).partial_fit(X, Y), []
    calls = [
        lambda n: [model.learn_one((f"a{n}-{k}", f"i{n}-{k}", "p0"), 1.0) for k in range(20)],
        lambda n: model.partial_fit(X[:50].assign(user=f"b{n}"), Y[:50]),
        lambda n: model.fold_in(X[:10].assign(user=f"c{n}"), Y[:10], "user"),
        lambda n: model.recommend("item", {"user": "u1"}),
        lambda n: (model.predict(X[:20]), model.predict_one(("u1", 7, "p0"))),
        lambda n: (model.save(tmp_path / f"{n}.model"), copy.deepcopy(model).predict(X[:1])),
    ]

    def repeat(call):
        try:
            for number in range(30):
                call(number)
        except Exception as error:
            failures.append(error)

    threads = [threading.Thread(target=repeat, args=[call]) for call in calls]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert not failures
    assert model.model_.entries == len(X) + 30 * 80
    for number in range(30):
        saved = cptool.load(tmp_path / f"{number}.model")
        assert sum(saved.model_.encoder.tallies[0]) == saved.model_.entries
        assert np.isfinite(saved.predict(X)).all()
