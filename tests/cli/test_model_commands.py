import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import cptool
from tests.model.tables import MODES, ratings, sensors

ANSWERS = ["mean", "std", "lower", "upper", "known"]
AWKWARD = ["=1+1", "[bold]x", "$x^$", "<b>"]


def table(text):
    return pd.read_csv(io.StringIO(text))


@pytest.fixture(scope="module")
def saved():
    """The bytes of the model, once a test has fitted it."""
    return bytearray()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, cli, saved):
    monkeypatch.chdir(tmp_path)
    ratings().to_csv("all.csv", index=False)
    if not saved:
        cli("fit", "all.csv", "--rank", 3, "--save", "m")
        saved += (tmp_path / "m").read_bytes()
    (tmp_path / "m").write_bytes(saved)
    return tmp_path


def test_predict_answers_in_order_and_counts_new_ids(cli, folder):
    (folder / "q.csv").write_text("PLACE;rating;item;user\np1;junk;7;u2\np1;;7;nobody\n")
    before = (folder / "m").read_bytes()
    _, out, err = cli("predict", "m", "q.csv", "--level", 0.5)
    answers = table(out)
    assert list(answers) == MODES + ANSWERS
    assert list(answers.known) == [True, False]
    assert answers["std"][1] > answers["std"][0]
    bounds = cptool.load("m").predict_interval(answers[MODES], 0.5)
    np.testing.assert_allclose([answers.lower, answers.upper], bounds)
    np.testing.assert_allclose(answers.upper - answers.lower, 1.349 * answers["std"], rtol=0.1)
    np.testing.assert_allclose(answers["mean"], cptool.load("m").predict(answers[MODES]))
    assert "1 of 2 queries" in err
    assert (folder / "m").read_bytes() == before


def test_predict_writes_parquet_and_blanks_for_point_estimates(cli):
    cli("fit", "all.csv", "--method", "cp-als", "--rank", 2, "--save", "als")
    cli("predict", "als", "all.csv", "--out", "p.parquet")
    answers = pd.read_parquet("p.parquet")
    assert np.abs(answers["mean"] - ratings().rating).mean() < 0.1
    assert answers[["std", "lower", "upper"]].isna().all(axis=None)


def test_predict_with_no_queries_writes_the_header(cli, folder):
    (folder / "q.csv").write_text("user,item,place\n")
    assert cli("predict", "m", "q.csv").out == ",".join(MODES + ANSWERS) + "\n"


def test_predict_imports_no_heavy_library(folder):
    code = (
        "import atexit, sys; from cptool.cli.app import main;"
        "atexit.register(lambda: print({'pandas', 'matplotlib', 'tensorly'} & set(sys.modules)));"
        "main(['predict', 'm', 'all.csv', '--out', 'p.csv'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_predict_answers_a_wide_model_for_each_variable_or_the_one_named(cli, folder):
    readings = sensors(30)
    model = cptool.BSCPFit(rank=3, time="time").fit(readings.iloc[:, :2], readings.iloc[:, 2:])
    model.save("wide")
    (folder / "every.csv").write_text("station,time\ns1,30 Jan 2024 05:00\n")
    (folder / "one.csv").write_text("variable,station,time\nozone,s1,2024-01-30T05:00\n")
    every, one = (table(cli("predict", "wide", name).out) for name in ("every.csv", "one.csv"))
    assert list(every.variable) == ["dust", "ozone", "damp"]
    np.testing.assert_allclose(every["mean"], readings.iloc[26, 2:].astype(float), rtol=0.05)
    assert list(one["mean"]) == [every["mean"][1]]


def test_a_file_and_python_name_the_same_nodes(cli, folder):
    (folder / "two.csv").write_text("7,a,5\n8,a,1\n")
    cli("stream", "two.csv", "--save", "two")
    answers = table(cli("predict", "two", "two.csv").out)
    assert cptool.load("two").predict([(7, "a"), ("7", "a")]) == pytest.approx(
        [answers["mean"][0]] * 2
    )
    cptool.BSCPPlus().fit([(7, "a"), (8, "a")], [5, 1]).save("from-python")
    assert table(cli("predict", "from-python", "two.csv").out).known.all()


def test_recommend_for_one_user_and_for_all(cli, folder):
    ratings()[:100][["item", "user"]].to_csv("seen.csv", index=False)
    one = table(cli("recommend", "m", "ITEM", "user=u3", "--top", 4, "--exclude", "seen.csv").out)
    every = table(
        cli("recommend", "m", "2", "--each", "user", "--top", 4, "--exclude", "seen.csv").out
    )
    assert list(one) == ["user", "item", "rank", *ANSWERS[:4]]
    assert len(every) == 4 * 30
    assert every.merge(pd.read_csv("seen.csv")).empty
    pd.testing.assert_frame_equal(every[every.user == "u3"].reset_index(drop=True), one)


@pytest.mark.parametrize(("solver", "within"), [("lstsq", 0.5), ("nnls", 1)])
def test_the_worked_fold_in_case(cli, solver, within):
    entries = np.column_stack([list(np.ndindex(10, 4, 3)), np.arange(120)])
    files = {
        "nine": entries[:108],
        "tenth": np.delete(entries[108:], [0, 8], 0),
        "q": entries[108:],
    }
    for name, rows in files.items():
        np.savetxt(f"{name}.csv", rows, "%d", ",")
    cli("fit", "nine.csv", "--method", "nncp", "--rank", 2, "--save", "nn")
    assert (
        cli("fold-in", "nn", "tenth.csv", "--mode", 1, "--solver", solver, "--save", "nn").code == 0
    )
    assert (
        np.abs(table(cli("predict", "nn", "q.csv").out)["mean"] - np.arange(108, 120)).max()
        < within
    )


def test_fold_in_changes_only_the_new_node(cli, folder):
    (folder / "new.csv").write_text("user,item,place,rating\nc,7,p1,4\nc,1000,p1,4\n")
    _, _, err = cli("fold-in", "m", "new.csv", "--mode", "user", "--save", "more")
    assert "Left out 1 entries" in err
    assert cli("predict", "more", "all.csv").out == cli("predict", "m", "all.csv").out
    assert list(table(cli("predict", "more", "new.csv").out).known) == [True, False]


def test_fold_in_adds_a_column_to_a_wide_model(cli):
    sensors(40).to_csv("wide.csv", index=False)
    columns = ["--index", "station", "--value", "dust", "ozone", "--time", "time"]
    cli("fit", "wide.csv", *columns, "--method", "bscp-fit", "--rank", 3, "--save", "w")
    cli("fold-in", "w", "wide.csv", "--mode", "variable", "--value", "damp", "--save", "w")
    answers = table(cli("predict", "w", "wide.csv").out).query("variable == 'damp'")
    np.testing.assert_allclose(answers["mean"], sensors(40).damp, rtol=0.1)


def test_explain_and_info(cli):
    cell = ["user=u2", "item=7", "place=p1"]
    explanation = json.loads(cli("explain", "m", *cell, "--json").out)
    assert sum(explanation["parts"].values()) == pytest.approx(
        explanation["prediction"]["mean"], 1e-4
    )
    assert "bias of user" in cli("explain", "m", *cell).out
    assert {"bscp-fit", "3,000", "rating", "place"} <= set(cli("info", "m").out.split())


def test_export_carries_the_users_ids(cli, folder):
    (folder / "ids.csv").write_text("900,z,2\n15,y,4\n007,y,1\n7,y,5\n")
    cli("stream", "ids.csv", "--save", "ids")
    assert cli("export", "ids", "--out", "out").code == 0
    assert list(pd.read_csv("out/col1.csv", dtype=str).col1) == ["900", "15", "007", "7"]
    assert "name a folder" in cli("export", "ids", "--out", "ids.csv").err


def test_awkward_ids_and_names_stay_text(cli, folder):
    X = pd.DataFrame({"../up": AWKWARD * 2, "components": ["x"] * 4 + ["y"] * 4})
    cptool.BSCPPlus(rank=3).fit(X, range(8)).save("odd")
    cli("export", "odd", "--out", "out")
    cli("export", "odd", "--out", "exact", "--parquet")
    names = {path.name for path in (folder / "out").iterdir()}
    assert names == {
        ".cptool-files",
        "_up.csv",
        "components.csv",
        "components_.csv",
        "variance.csv",
        "factors.png",
    }
    assert "'=1+1" in (folder / "out/_up.csv").read_text()
    assert set(pd.read_parquet("exact/_up.parquet")["../up"]) == set(AWKWARD)
    assert "[bold]x" in cli("explain", "odd", "../up==1+1", "components=x").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("predict all.csv m", "not a cptool model"),
        ("predict m all.csv --level 90", "between 0 and 1"),
        ("predict m all.csv --out all.csv", "also an input"),
        ("recommend m film", "its modes are user, item, place"),
        ("recommend m item u3", "COL=ID"),
        ("recommend m item --by median", "choose from best"),
        ("explain m user=u3", "as in item=ID"),
    ],
)
def test_mistakes_are_named(cli, line, cause):
    code, out, err = cli(*line.split())
    assert (code, out) == (1, "")
    assert cause in err
