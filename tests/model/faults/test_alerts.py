from pathlib import Path

import pandas as pd
import pytest

from cptool import BSCPPlus, BSCPTime
from cptool.data.writing.tables import LiveTable
from tests.model.tables import MODES, ratings, sensors

COLUMNS = "--index", "station", "--value", "dust", "damp", "--time", "time"
FILTER = "--method", "bscp-time", "--rank", 2


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def air():
    table = sensors(240)
    table.loc[500, "dust"] *= 2
    table.loc[900, "damp"] = 1e9  # which the learner leaves out
    table.to_csv("air.csv", index=False)
    return table


def test_a_stream_writes_what_was_far_from_its_prediction(cli, air):
    done = cli("stream", "air.csv", *COLUMNS, *FILTER, "--alerts", "a.csv", "--figure", "a.svg")
    alerts = pd.read_csv("a.csv", parse_dates=["time"])
    assert list(alerts)[:4] == ["station", "time", "variable", "reading"]
    assert f"Raised {len(alerts)} alerts" in done.err and len(alerts) < 10
    worst = alerts.nlargest(2, "score")
    assert worst.time.tolist() == air.time[[900, 500]].tolist()
    assert worst.expected.tolist() == pytest.approx([air.damp[895], air.dust[495]], rel=0.1)
    assert "too high" in Path("a.svg").read_text()
    same = BSCPTime(rank=2).alerts(air[["station", "time"]], air[["dust", "damp"]])
    assert same.nlargest(2, "score").reading.tolist() == pytest.approx(worst.reading.tolist())


def test_a_resumed_stream_adds_to_its_alerts_and_learns_the_same(cli, air):
    air[:700].to_csv("first.csv", index=False)
    for model, alerts in (("plain", ()), ("watched", ("--alerts", "a.csv"))):
        cli("stream", "first.csv", *COLUMNS, *FILTER, "--save", model, *alerts)
        cli("stream", "air.csv", "--resume", model, "--save", model, *alerts)
    assert Path("plain").read_bytes() == Path("watched").read_bytes()
    readings = pd.read_csv("a.csv").reading
    assert readings.round().isin([round(air.dust[500]), 1e9]).sum() == 2


def test_alerts_can_be_read_while_the_stream_runs(cli, air, monkeypatch):
    write, lines = LiveTable.write, []

    def write_and_read(table, batch):
        write(table, batch)
        lines.append(len(Path("a.csv").read_text().splitlines()))

    monkeypatch.setattr(LiveTable, "write", write_and_read)
    cli("stream", "air.csv", *COLUMNS, *FILTER, "--batch-size", 100, "--alerts", "a.csv")
    assert 1 < lines[0] < lines[-1]


@pytest.mark.parametrize("name", ["air.csv", "m", "a.parquet"])
def test_alerts_replace_no_input_and_are_text(cli, air, name):
    before = Path("air.csv").read_bytes()
    assert cli("stream", "air.csv", *COLUMNS, *FILTER, "--save", "m", "--alerts", name).code == 1
    assert Path("air.csv").read_bytes() == before and not Path("m").exists()


def test_a_stream_without_time_has_alerts_too():
    table = ratings(6000)
    table.loc[5000, "rating"] += 20
    alerts = BSCPPlus(rank=3).alerts(table[MODES], table.rating)
    assert alerts.nlargest(1, "score").reading.item() == table.rating[5000]
    assert len(alerts) < 30
