"""Ids that match though spelled otherwise, and the word that is said of those that do not."""

import pytest

import cptool
from tests.model.tables import MODES, ratings

TABLE = ratings(1000)
LINES = {
    "predict": "predict m.model other.csv",
    "test": "stream ours.csv --rank 3 --test other.csv",
    "resume": "stream other.csv --resume m.model --again",
    "fold-in": "fold-in m.model other.csv --mode user --save n.model",
    "exclude": "recommend m.model item user=u1 --exclude other.csv",
}
CALLS = {
    "predict": lambda model, X: model.predict(X),
    "predict_interval": lambda model, X: model.predict_interval(X),
    "score": lambda model, X: model.score(X, TABLE.rating),
    "partial_fit": lambda model, X: model.partial_fit(X, TABLE.rating),
    "recommend": lambda model, X: model.recommend("item", {"user": "u1"}, exclude=X),
}
SAID = "Most ids of item match nothing"


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("ours.csv", index=False)
    model = cptool.BSCPPlus(rank=3).fit(TABLE[MODES], TABLE.rating)
    model.save("m.model")
    return model


@pytest.mark.parametrize("name", LINES)
def test_every_command_says_that_most_ids_match_nothing(cli, model, name):
    TABLE.assign(item=TABLE.item * 1.0).to_csv("other.csv", index=False)
    assert "match nothing" not in cli(*LINES[name].split()).err
    TABLE.assign(item="i" + TABLE.item.astype(str)).to_csv("other.csv", index=False)
    assert cli(*LINES[name].split()).err.count(SAID) == 1


@pytest.mark.parametrize("name", CALLS)
def test_every_call_says_that_most_ids_match_nothing(model, caplog, name):
    CALLS[name](model, TABLE[MODES])
    assert not caplog.text
    CALLS[name](model, TABLE[MODES].assign(item=TABLE.item + 1))
    assert caplog.text.count(SAID) == 1


def test_ids_written_as_floats_are_excluded_and_add_no_nodes(cli, model):
    TABLE.assign(item=TABLE.item * 1.0).to_csv("other.csv", index=False)
    line = LINES["exclude"]
    assert cli(*line.split()).out == cli(*line.replace("other", "ours").split()).out
    cli(*LINES["resume"].split(), "--save", "n.model")
    assert cptool.load("n.model").ids("item") == model.ids("item")


def test_a_stream_of_newcomers_is_remarked_on_once(model, caplog):
    for start in range(1, 4):
        model.partial_fit(TABLE[MODES].assign(item=TABLE.item + start), TABLE.rating)
    assert caplog.text.count(SAID) == 1
