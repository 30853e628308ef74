import re
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.planted import planted

MANUAL = (Path(__file__).parents[2] / "docs" / "bench.md").read_text()


@pytest.fixture(autouse=True)
def ratings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    entries = planted(shape=(30, 20), count=1000)
    table = pd.DataFrame(entries.index, columns=["user", "film"]).assign(stars=entries.value)
    table.to_csv("ratings.csv", index=False)
    return table


@pytest.mark.parametrize("example", re.findall(r"```sh\n(.*?)```", MANUAL, re.S))
def test_the_manual_runs_as_typed(cli, example):
    Path("means.py").write_text(re.search(r"```python\n(.*?)```", MANUAL, re.S)[1])
    for line in example.splitlines():
        outcome = cli(*line.split()[1:])
        assert outcome.code == 0, outcome.err
    (runs,) = map(pd.read_csv, Path().glob("scratch/*/runs.csv"))
    assert set(runs["status"]) == {"ok"}


def test_outputs_have_the_promised_columns(cli):
    outcome = cli("bench", "--dataset", "ratings.csv", "--method", "bscp1", "biases")
    assert "Test RMSE" in outcome.out
    runs = "dataset,method,rank,nodes,batch_size,noise,test_ratio,split,repeat,rmse,mae,nll,"
    runs += "coverage90,auc,seconds,entries_per_second,status,"
    assert Path("results/runs.csv").read_text().startswith(runs)
    tests = "dataset,rank,nodes,test_ratio,split,method,baseline,t,p,"
    assert Path("results/ttests.csv").read_text().startswith(tests)
    assert pd.read_csv("results/summary.csv")["repeats"].tolist() == [5, 5]


def test_with_nothing_prepared_it_runs_the_built_in_data(cli):
    outcome = cli("bench", "--method", "biases", "--repeats", 1, "--data-dir", "empty")
    assert "cptool prepare" in outcome.err
    assert {"kinetic", "synthetic"} <= set(pd.read_csv("results/runs.csv")["dataset"])


def test_binary_noise(cli, ratings):
    liked = (ratings["stars"] > ratings["stars"].median()).astype(int)
    ratings.assign(stars=liked).to_csv("liked.csv", index=False)
    cli("bench", "--dataset", "liked.csv", "--noise", "binary", "--method", "bscp-plus", "cp-als")
    runs = pd.read_csv("results/runs.csv").groupby("method").first()
    assert runs["auc"]["bscp-plus"] > 0.8
    assert runs["status"]["cp-als"].startswith("not applicable")


def test_files_are_separate_unless_joined(cli, ratings):
    Path("more").mkdir()
    ratings.to_csv("more/ratings.csv", index=False)
    both = ("bench", "--dataset", "ratings.csv", "more/ratings.csv", "--method", "biases")
    cli(*both)
    cli(*both, "--join", "all")
    names = set(pd.read_csv("results/runs.csv")["dataset"])
    assert names == {"ratings.csv", "more/ratings.csv", "all"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--method nope", "there is no method 'nope'"),
        ("--method nope:Nope", "cannot import nope:Nope"),
        ("--method json:loads", "must be a subclass"),
        ("--rank 3 65", "rank must be"),
        ("--test-ratio 20", "between 0 and 1"),
        ("--test-ratio 0.0001", "ratings.csv: there are too few"),
        ("--split time", "needs a time column"),
        ("--split outage", "needs a time column"),
        ("--split published", "it has no published split"),
        ("--split rolling:0", "cannot read the split"),
        ("--split folds", "split must be one of"),
        ("--split time --test ratings.csv", "not both"),
        ("--test ratings.csv --test-ratio 0.1", "leave out --test-ratio"),
        ("--rank many", "a whole number or auto"),
        ("--metric f1", "there is no metric"),
        ("--set ridge=1", "write --set like"),
        ("--set bscp1.ridge=1", "bscp1 has no ridge to set; it has rank"),
        ("--set cp-als.ridge=-1", "ridge must be"),
        ("--set cp-als.tolerance=low", "takes a value like"),
        ("--method biases --set cp-als.ridge=1", "add it to --method"),
        ("--repeats 0", "repeats must be"),
        ("--jobs 0", "jobs must be"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(cli, options, cause):
    outcome = cli("bench", "--dataset", "ratings.csv", *options.split())
    assert outcome.code == 1
    assert cause in outcome.err
    assert not Path("results/runs.csv").exists()


def test_a_foreign_runs_file_is_refused_and_kept(cli):
    Path("runs.csv").write_text("a,b\n1,2\n")
    for command in (("plot", "."), ("bench", "--dataset", "ratings.csv", "--out", ".")):
        assert "is not a table of runs" in cli(*command).err
    assert Path("runs.csv").read_text() == "a,b\n1,2\n"


def test_plot_without_runs_says_how_to_make_them(cli):
    outcome = cli("plot", "nowhere")
    assert outcome.code == 1
    assert "cptool bench --out nowhere" in outcome.err
