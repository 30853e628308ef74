import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from cptool.model.storage import claimed, load_model
from tests.model.tables import ratings, same_state, sensors

WIDE = ["--index", "station", "--value", "dust", "ozone", "damp", "--time", "time"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ratings().to_csv("all.csv", index=False)
    ratings()[:2000].to_csv("first.csv", index=False)
    ratings()[2000:].to_csv("rest.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "method", "rank"), [("stream", "bscp-plus", 10), ("fit", "bscp-fit", 23)]
)
def test_json_and_the_test_set_agree_with_predict(cli, command, method, rank):
    code, out, _ = cli(command, "first.csv", "--test", "rest.csv", "--json", "--save", "m")
    report = json.loads(out)
    assert code == 0
    assert [report[name] for name in ("method", "rank", "entries", "skipped", "shape", "auc")] == [
        *(method, rank, 2000, 0, [30, 20, 4], None)
    ]
    assert report["entries_per_second"] == pytest.approx(2000 / report["seconds"])
    answers, truth = (
        pd.read_csv(io.StringIO(cli("predict", "m", "rest.csv").out)),
        pd.read_csv("rest.csv"),
    )
    assert report["rmse"] == pytest.approx(np.sqrt(np.mean((answers["mean"] - truth.rating) ** 2)))
    assert report["coverage90"] == truth.rating.between(answers.lower, answers.upper).mean()
    assert report["rmse"] < 0.25


@pytest.mark.parametrize("command", ["stream", "fit"])
def test_a_holdout_is_not_learned_and_missing_values_are_counted(cli, command):
    table = sensors()
    table.assign(dust=table.dust.mask(table.index < 9)).to_csv("wide.csv", index=False)
    report = json.loads(cli(command, "wide.csv", *WIDE, "--log", "--holdout", 0.2, "--json").out)
    assert report["skipped"] == 9
    assert report["entries"] + report["test_entries"] == 1800 - 9
    assert report["test_entries"] == pytest.approx(360, abs=60)
    assert 1 < report["rmse"] < 400  # in the units of dust


def test_rank_auto_is_reported(cli):
    _, out, err = cli("stream", "all.csv", "--rank", "auto", "--method", "bscp2", "--json")
    assert f"Chose rank {json.loads(out)['rank']}" in err


@pytest.mark.parametrize("method", ["bscp-plus", "bscp1", "bscp2"])
@pytest.mark.parametrize("later", ["rest.csv", "all.csv"])
def test_resuming_equals_an_unbroken_run(cli, method, later):
    options = ["--method", method, "--rank", 3, "--batch-size", 1 if method != "bscp-plus" else 500]
    cli("stream", "all.csv", *options, "--save", "whole")
    cli("stream", "first.csv", *options, "--save", "m")
    report = json.loads(cli("stream", later, "--resume", "m", "--save", "m", "--json").out)
    assert (report["entries"], report["total_entries"]) == (1000, 3000)
    assert same_state(load_model("m"), load_model("whole"))


def test_a_stream_carries_on_from_a_fit(cli):
    cli("fit", "first.csv", "--save", "m")
    code, out, _ = cli("stream", "all.csv", "--resume", "m", "--method", "bscp-plus", "--json")
    assert (code, json.loads(out)["entries"]) == (0, 1000)


@pytest.mark.parametrize(
    "option",
    [
        "--rank 4",
        "--method bscp2",
        "--seed 1",
        "--noise robust",
        "--log",
        "--batch-size 7",
        "--index user item",
        "--value item",
        "--time place",
    ],
)
def test_options_that_contradict_the_model_are_refused(cli, option):
    agreeing = "--rank 3 --seed 0 --batch-size 65536 --index USER 2 place --value rating"
    cli("stream", "first.csv", "--rank", 3, "--save", "m")
    assert cli("stream", "rest.csv", "--resume", "m", *agreeing.split()).code == 0
    code, _, err = cli("stream", "rest.csv", "--resume", "m", *option.split())
    assert code == 1
    assert f"{option} contradicts the model" in err


def test_a_bad_line_leaves_the_saved_model_untouched(cli, folder):
    cli("stream", "first.csv", "--save", "m")
    before = (folder / "m").read_bytes()
    (folder / "bad.csv").write_text((folder / "rest.csv").read_text() + "u1,7,p1,abc\n")
    code, _, err = cli("stream", "bad.csv", "--resume", "m", "--save", "m")
    assert (code, (folder / "m").read_bytes()) == (1, before)
    assert "line 1002" in err.replace(",", "")


def test_a_second_run_on_one_path_is_refused_at_once(cli):
    with ThreadPoolExecutor(1) as other_run:
        claim = claimed("m")
        other_run.submit(claim.__enter__).result()
        code, _, err = cli("stream", "all.csv", "--save", "m")
        other_run.submit(claim.__exit__, None, None, None).result()
    assert code == 1
    assert "another run" in err


@pytest.mark.parametrize("command", ["stream", "fit"])
def test_equal_values_give_finite_results_and_a_remark(cli, folder, command):
    (folder / "ones.csv").write_text("a,x,1\na,y,1\nb,x,1\n")
    _, _, err = cli(command, "ones.csv", "--save", "m")
    answers = pd.read_csv(io.StringIO(cli("predict", "m", "ones.csv").out))
    assert "All values are equal" in err
    assert "count as unknown" in err
    assert np.isfinite(answers[["mean", "std"]]).all(axis=None)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("stream all.csv --method cp-als", "use fit"),
        ("stream all.csv --method best", "choose from"),
        ("stream all.csv --rank many", "whole number or auto"),
        ("stream all.csv --holdout 1", "between 0 and 1"),
        ("stream all.csv --holdout 0.1 --test rest.csv", "not both"),
        ("stream all.csv --noise binary", "0 and 1"),
        ("stream all.csv --resume none", "there is no model"),
        ("stream all.csv --save first.csv", "is not a model"),
        ("stream all.csv --save all.csv/m", "cannot write"),
        ("fit all.csv --method ct-cp", "--time"),
        ("fit all.csv --method cp-als --noise robust", "no robust noise"),
        ("fit all.csv --test none.csv", "there is no file"),
    ],
)
def test_mistakes_are_named(cli, line, cause):
    code, out, err = cli(*line.split())
    assert (code, out) == (1, "")
    assert cause in err


def test_the_air_quality_files_as_typed(cli, samples):
    files = sorted((samples / "beijing-air").glob("*.gz"))
    line = "--index station --value PM2.5 PM10 SO2 NO2 CO O3 --time year month day hour --log"
    report = json.loads(cli("stream", *files, *line.split(), "--holdout", 0.1, "--json").out)
    assert report["entries"] + report["test_entries"] == 2_454_305
    assert report["mae"] < 100


def test_rows_that_come_late_are_counted(cli):
    table = sensors()[["station", "time", "dust"]]
    for late, rows in ((False, table), (True, pd.concat([table[3:], table[:3]]))):
        rows.to_csv("timed.csv", index=False)
        code, _, err = cli("stream", "timed.csv", "--time", "time", "--method", "bscp-time")
        assert code == 0
        assert ("3 of the model's 600 entries came late" in err) == late == ("came late" in err)
