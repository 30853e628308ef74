import numpy as np
import pandas as pd
import pytest

import cptool
from cptool import CptoolError
from cptool.data.rows import rows_from_python
from cptool.kernels.tags import KEY
from cptool.model.history.tags import Tagger
from tests.model.tables import EVERY_METHOD, clicks, fitted

NAME = "ada@example.org"


def table(count=6000):
    X = clicks(count)
    X["rating"] = (X.item % 5 + np.random.default_rng(0).normal(0, 0.3, count)).round(2)
    return X.assign(user=X.user.astype(str).where(X.user != X.user[0], NAME))


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_a_forgotten_id_is_a_stranger_and_no_other_moves(tmp_path, method):
    model, X, _ = fitted(method)
    X = X.assign(time=X.time.max()) if "time" in X else X
    theirs, before = X.user == "u3", model.predict(X)
    model.forget({"user": "u3"}).save(tmp_path / "m")
    for found in (model, cptool.load(tmp_path / "m")):
        assert "u3" not in found.ids("user")
        np.testing.assert_array_equal(found.predict(X[~theirs]), before[~theirs])
        stranger = found.predict(X[theirs].assign(user="new"))
        np.testing.assert_array_equal(found.predict(X[theirs]), stranger)


@pytest.mark.parametrize(
    ("way", "count"), [("fit", 6000), ("partial_fit", 6000), ("partial_fit", 900)]
)
def test_nothing_of_theirs_is_left_in_the_file(tmp_path, way, count):
    rows = table(count)
    rows.loc[np.flatnonzero(rows.user == NAME)[-1], "rating"] = 87654.25  # a named outlier
    rows.loc[np.flatnonzero(rows.user == NAME)[1], "rating"] = 2.3456789
    homes = pd.DataFrame({"user": rows.user.unique()})
    homes["home"] = ["Faraway", *(f"town{it % 3}" for it in range(len(homes) - 1))]
    model = cptool.BSCPFit(rank=3, refits=2)
    getattr(model, way)(rows[["user", "item"]], rows.rating, features=homes).save(tmp_path / "m")
    inner, theirs = model.model_, rows[rows.user == NAME]
    traces = [NAME.encode(), b"Faraway", np.float64(87654.25).tobytes()]
    traces.append(inner.method.posterior.nodes(0, np.array([0])).mean.astype("f").tobytes())
    traces += [
        inner.occurrence.presence.tables[0].rows[1].tobytes()
    ] * inner.occurrence.presence.personal
    traces += [it.tobytes() for it in inner.record.refits[0][:, 0]] if inner.record else []
    traces += [np.float64(2.3456789).tobytes()] * (count < 1000)  # in the opening
    keys = Tagger().tag(rows_from_python(theirs[["user", "item"]], theirs.rating)).tagged[KEY]
    traces += [str(keys[0]).encode(), *(key.tobytes() for key in keys)]
    assert all(trace in (tmp_path / "m").read_bytes() for trace in traces)
    model.forget({"user": NAME}).save(tmp_path / "m")
    assert [trace for trace in traces if trace in (tmp_path / "m").read_bytes()] == []


def test_single_calls_no_longer_find_the_node():
    model, X, _ = fitted("bscp-plus")
    row = X[X.user == "u3"].iloc[0].to_dict()
    model.learn_one(row, 1.0)
    model.predict_one(row)
    model.forget({"user": ["u3", "u4"]})
    assert model.predict_one(row) == model.predict_one(row | {"user": "new"})
    model.learn_one(row, 1.0)
    assert model.ids("user")[-1] == "u3"
    with pytest.raises(CptoolError, match="has no user 'u4'"):
        model.forget({"user": "u4"})


@pytest.mark.parametrize("timed", [[], ["--time", "day"]])
def test_the_command_keeps_no_copy_and_a_stream_still_resumes(cli, tmp_path, monkeypatch, timed):
    monkeypatch.chdir(tmp_path)
    rows = table().assign(day=np.arange(6000) // 100)[["user", "item", *timed[1:], "rating"]]
    rows[:3000].to_csv("old.csv", index=False)
    rows.to_csv("grown.csv", index=False)
    for seed in (1, 2):
        cli("stream", "old.csv", "--rank", 3, "--seed", seed, *timed, "--save", "m")
    code, _, err = cli("forget", "m", f"user={NAME}", "--save", "m")
    assert code == 0 and "may still hold what was forgotten: m.kept1." in err
    assert sorted(path.name for path in tmp_path.glob("m*")) == ["m", "m.kept1"]
    assert NAME not in cli("recommend", "m", "item", "--each", "user").out
    assert "3,000 entries of grown.csv were read" in cli("stream", "grown.csv", "--resume", "m").err
    rows[2000:4000].to_csv("window.csv", index=False)
    code, _, err = cli("stream", "window.csv", "--resume", "m", "--save", "n")
    assert "learned from 4,000 entries" in err if timed else code == 1  # never twice


def test_another_model_with_the_id_is_neither_lost_nor_kept(cli, tmp_path):
    model, _, _ = fitted("bscp-plus")
    model.save(tmp_path / "a"), model.save(tmp_path / "b")
    assert (
        "delete it first" in cli("forget", tmp_path / "a", "user=u3", "--save", tmp_path / "b").err
    )
    assert (
        str(tmp_path / "a")
        in cli("forget", tmp_path / "a", "user=u3", "--save", tmp_path / "c").err
    )
