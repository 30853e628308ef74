"""Logs of events, from reading to lists."""

import io
import json

import pandas as pd
import pytest

from tests.model.tables import clicks

STAMPS = 1_700_000_000 + pd.RangeIndex(6000)
LOGS = {
    "ids alone": lambda log: log.to_csv(index=False),
    "no header": lambda log: log.to_csv(index=False, header=False),
    "text and no header": lambda log: ("x" + log.astype(str)).to_csv(index=False, header=False),
    "other names": lambda log: log.set_axis(["who", "what"], axis=1).to_csv(index=False),
    "a timestamp": lambda log: log.assign(timestamp=STAMPS).to_csv(index=False),
    "a bare timestamp": lambda log: log.assign(at=STAMPS).to_csv(index=False, header=False),
    "a date": lambda log: log.assign(at=pd.to_datetime(STAMPS, unit="s")).to_csv(index=False),
    "numbered": lambda log: log.assign(event_id=STAMPS % 9973).to_csv(index=False),
    "all 1": lambda log: log.assign(value=1).to_csv(index=False),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clicks().to_csv("clicks.csv", index=False)
    return tmp_path


@pytest.mark.parametrize("command", ["fit", "stream"])
@pytest.mark.parametrize("form", LOGS)
def test_a_log_is_scored_by_its_lists(cli, folder, command, form):
    (folder / "log.csv").write_text(LOGS[form](clicks()))
    _, out, err = cli(command, "log.csv", "--holdout", 0.2, "--json")
    found = json.loads(out)
    assert found["shape"] == [300, 120] and found["entries"] + found["test_entries"] == 6000
    assert found["ndcg10"] > 3 * found["popular_ndcg10"] > 0 and found["rmse"] is None
    assert "log of events" in err


def test_any_table_can_be_named_one(cli):
    clicks().assign(rating=pd.RangeIndex(6000) % 5).to_csv("rated.csv", index=False)
    assert (
        json.loads(cli("fit", "rated.csv", "--events", "--json", "--save", "a").out)["rank"] is None
    )
    cli("fit", "clicks.csv", "--save", "b")
    first, second = (cli("recommend", model, "item", "--each", "user").out for model in "ab")
    assert first == second
    cli("stream", "rated.csv", "--rank", 3, "--save", "c")
    assert "contradicts" in cli("stream", "clicks.csv", "--events", "--resume", "c").err


def test_predict_gives_a_score_and_says_what_it_is(cli):
    cli("stream", "clicks.csv", "--save", "m")
    _, out, err = cli("predict", "m", "clicks.csv")
    assert list(pd.read_csv(io.StringIO(out))) == ["user", "item", "score", "known"]
    assert "no probability" in err and cli("info", "m").code == 0


def test_a_resumed_log_is_an_unbroken_one(cli, folder):
    clicks()[:3000].to_csv("first.csv", index=False)
    cli("stream", "clicks.csv", "--batch-size", 500, "--save", "whole")
    cli("stream", "first.csv", "--batch-size", 500, "--save", "parts")
    cli("stream", "clicks.csv", "--resume", "parts", "--save", "parts")
    assert (folder / "whole").read_bytes() == (folder / "parts").read_bytes()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("recommend m item --by mean", "no values"),
        ("explain m user=1 item=1", "log of events"),
        ("export m --out f", "log of events"),
        ("fit clicks.csv --method cp-als", "leave out --method"),
        ("impute clicks.csv", "log of events"),
    ],
)
def test_what_needs_values_is_refused(cli, command, cause):
    cli("stream", "clicks.csv", "--save", "m")
    code, _, err = cli(*command.split())
    assert code == 1 and cause in err.splitlines()[-1]


def test_a_list_for_nobody_leaves_out_every_item_of_a_log(cli):
    cli("stream", "clicks.csv", "--save", "m")
    clicks().query("item > 1")[["item"]].to_csv("had.csv", index=False)
    out = cli("recommend", "m", "item", "--exclude", "had.csv").out
    assert sorted(pd.read_csv(io.StringIO(out)).item) == [0, 1]
