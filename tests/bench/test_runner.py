import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib.externals.loky import get_reusable_executor

from cptool.bench.results import provenance
from cptool.bench.results.store import locked
from tests.bench.made_up import METHODS

TIMES = ["seconds", "entries_per_second"]


@pytest.fixture(autouse=True)
def own_methods(workdir):
    Path("mine.py").write_text(METHODS)


def stale_runs():
    return pd.concat(map(pd.read_csv, Path("out/stale").glob("*/runs.csv")))


def test_no_cell_runs_twice_for_a_setting_that_it_ignores(bench):
    runs = bench("--method bscp1 bscp2 biases --rank 2 3 3 --nodes 1 2 --batch-size 1 8")
    assert runs["method"].value_counts().to_dict() == {"bscp2": 16, "bscp1": 8, "biases": 2}
    assert set(runs["status"]) == {"ok"}
    assert runs.query("method == 'bscp1'")["rmse"].nunique() == 8


def test_any_setting_can_be_varied(bench):
    runs = bench("--method cp-als bscp2 --ridge 0.1 50 --noise-prior 1 30 --sweeps 3")
    assert runs.groupby("method")["rmse"].nunique().to_dict() == {"bscp2": 4, "cp-als": 4}
    assert "cp-als (ridge 50, sweeps 3)" in Path("out/tables/rmse.md").read_text()


def test_methods_share_each_split_and_cannot_spoil_it(bench):
    runs = bench("--method mine:Scribbles mine:Mean mine:Twin")
    assert runs.groupby("repeat")["rmse"].nunique().tolist() == [1, 1]
    assert runs["rmse"].nunique() == 2


def test_a_failure_is_a_row_with_its_reason(bench):
    runs = bench("--method mine:Raises mine:Diverges mine:Column ct-cp mine:Threads")
    status = dict(zip(runs["method"], runs["status"], strict=True))
    assert status["mine:Raises"] == "failed: ZeroDivisionError: two lines"
    assert status["mine:Diverges"].startswith("failed: the method diverged")
    assert status["mine:Column"] == "failed: a prediction must have one finite number for each cell"
    assert status["ct-cp"].startswith("not applicable: this method needs a time column")
    assert status["mine:Threads"] == "ok"


def test_compilation_is_outside_the_timing(bench):
    assert bench("--method mine:Compiles --repeats 1")["seconds"].item() < 0.3


def test_a_second_run_adds_only_what_is_missing(bench):
    first = bench("--method bscp1 mine:Raises --test-ratio 0.1")
    second = bench("--method bscp1 mine:Raises biases --test-ratio 0.1")
    assert "2 to run, 4 already done" in second.attrs["remarks"]
    pd.testing.assert_frame_equal(second[:4], first)


def test_an_interrupted_run_keeps_its_rows(bench, cli):
    Path("interrupt").touch()
    assert cli(
        "bench", "--dataset", "data.csv", "--method", "mine:Interrupted", "--out", "out"
    ).code
    Path("interrupt").unlink()
    assert "1 to run, 1 already done" in bench("--method mine:Interrupted").attrs["remarks"]


@pytest.mark.parametrize("change", ["--seed 1", "--afresh", "code", "record"])
def test_stale_runs_move_to_a_folder_that_git_ignores(bench, change, monkeypatch):
    first = bench("--method biases bscp1")
    if change == "code":
        monkeypatch.setattr(provenance, "_measured_sources", lambda: [Path("mine.py")])
    if change == "record":
        Path("out/provenance.json").unlink()
    second = bench(f"--method biases {change if change.startswith('--') else ''}")
    assert "Moved 4 runs" in second.attrs["remarks"]
    assert set(second["method"]) == {"biases"}
    pd.testing.assert_frame_equal(stale_runs(), first)
    assert Path("out/stale/.gitignore").read_text() == "*\n"


def test_changed_data_moves_only_its_own_runs(bench):
    table = pd.read_csv("data.csv")
    table.to_csv("other.csv", index=False)
    bench("--method biases", dataset="other.csv")
    bench("--method biases")
    table.assign(value=table["value"] * 2).to_csv("data.csv", index=False)
    runs = bench("--method biases").set_index("dataset")
    assert set(stale_runs()["dataset"]) == {"data.csv"}
    np.testing.assert_allclose(runs["rmse"]["data.csv"], 2 * runs["rmse"]["other.csv"], 1e-3)


def test_an_edited_method_moves_only_its_own_runs(bench):
    bench("--method biases mine:Mean")
    Path("mine.py").write_text(METHODS.replace("value.mean()", "value.max()"))
    del sys.modules["mine"]
    runs = bench("--method biases mine:Mean")
    assert "2 to run, 2 already done" in runs.attrs["remarks"]
    assert runs["rmse"][0] > 2 * stale_runs()["rmse"].max()


def test_a_helper_in_the_current_folder_counts_as_the_method(bench):
    Path("mine.py").write_text("from knobs import SHIFT\n" + METHODS)
    for shift in (1, 20):
        Path("knobs.py").write_text(f"SHIFT = {shift}")
        assert "2 to run" in bench("--method mine:Mean").attrs["remarks"]


def test_only_our_own_outputs_go_stale(bench):
    bench("--method biases")
    Path("out/tables/notes.md").write_text("mine")
    bench("--method biases --afresh")
    assert Path("out/tables/notes.md").exists()
    assert len(list(Path("out/stale").glob("*/tables/rmse.md"))) == 1


def test_a_worker_that_dies_ends_the_run_with_advice(cli):
    Path("fuse").touch()
    get_reusable_executor().shutdown()  # so that the workers start in this folder
    outcome = cli("bench", "--dataset", "data.csv", "--method", "mine:KillsOnce", "--jobs", 2)
    assert "run again to carry on" in outcome.err


def test_a_new_library_gives_failed_cells_another_try(bench):
    bench("--method biases mine:Raises")
    record = json.loads(Path("out/provenance.json").read_text())
    del record["machine"]["versions"]["scipy"]
    Path("out/provenance.json").write_text(json.dumps(record))
    assert "2 to run, 2 already done" in bench("--method biases mine:Raises").attrs["remarks"]


def test_the_record_holds_no_path(bench, workdir):
    bench("--method biases", dataset=str(workdir / "data.csv"))
    for file in filter(Path.is_file, Path("out").rglob("*")):
        assert str(workdir) not in file.read_text()


def test_a_second_writer_is_refused(cli):
    with locked(Path("out")):
        outcome = cli("bench", "--dataset", "data.csv", "--method", "biases", "--out", "out")
    assert outcome.code == 1
    assert "another bench" in outcome.err


def test_jobs_change_no_score(bench):
    grid = "--method bscp2 cp-als mine:Mean"
    serial, parallel = bench(grid), bench(f"{grid} --jobs 2", out="two")
    pd.testing.assert_frame_equal(*(runs.drop(columns=TIMES) for runs in (serial, parallel)))


def test_a_cluster_changes_no_score_when_a_worker_is_killed(bench, workdir, monkeypatch):
    distributed = pytest.importorskip("distributed")
    grid = "--method bscp2 mine:KillsOnce --repeats 3"
    (away := workdir / "away").mkdir()
    (away / "fuse").touch()
    monkeypatch.chdir(away)  # the workers start here, and see neither data.csv nor mine.py
    with distributed.LocalCluster(
        host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0"
    ) as cluster:
        monkeypatch.chdir(workdir)
        remote = bench(f"{grid} --scheduler {cluster.scheduler_address}", out="remote")
    assert not (away / "fuse").exists()
    assert set(remote["status"]) == {"ok"}
    pd.testing.assert_frame_equal(*(runs.drop(columns=TIMES) for runs in (bench(grid), remote)))


@pytest.fixture
def walks():
    """Series that drift a little each day."""
    steps = np.random.default_rng(0).normal(0, 0.1, (80, 12))
    levels = steps.cumsum(axis=0) + np.arange(12) / 4
    day, series = np.indices(levels.shape).reshape(2, -1)
    columns = {"site": series // 3, "item": series % 3, "day": day, "value": levels.ravel()}
    pd.DataFrame(columns).to_csv("data.csv", index=False)
    return "--time day --method bscp-time bscp-time-fit last-value interpolation mine:Mean"


def test_time_methods_on_a_random_split(bench, walks):
    rmse = bench(walks).groupby("method")["rmse"].mean()
    assert rmse["interpolation"] < rmse["last-value"] < 0.15
    assert 0.08 < rmse["bscp-time"] < rmse["mine:Mean"] / 3  # any lower would be a leak
    assert rmse["bscp-time-fit"] < rmse["bscp-time"]


def test_a_split_by_time_tests_on_the_future(bench, walks):
    runs = bench(f"{walks} --split time").groupby("method").first()
    levels = pd.read_csv("data.csv")["value"].to_numpy().reshape(80, 12)
    expected = np.sqrt(np.mean((levels[64:] - levels[63]) ** 2))
    assert runs["rmse"]["last-value"] == pytest.approx(expected)
    assert runs["rmse"]["bscp-time"] < runs["rmse"]["mine:Mean"]
    assert runs["status"]["interpolation"].startswith("not applicable")


def test_set_varies_one_methods_settings_and_attributes(bench):
    sets = "mine:Shifted.shift=0,5 mine:Shifted.ridge=default mine:Shifted.ridge=2 cp-als.rank=2"
    options = f"--method mine:Shifted mine:Mean cp-als biases --jobs 2 --repeats 1 --set {sets}"
    runs = bench(options).set_index("method")
    own, spread = runs.loc["mine:Shifted"], runs["rmse"]["mine:Mean"]
    assert own["settings"].tolist() == ["shift=0", "shift=5"] * 2
    np.testing.assert_allclose(own["rmse"], np.hypot(spread, [0, 5, 2, 7]), rtol=0.05)
    assert runs["rank"]["cp-als"] == 2
    assert runs["ridge"].notna().sum() == 2
    assert "| mine:Shifted (ridge 2, shift 5) |" in Path("out/tables/rmse.md").read_text()
    assert "0 to run, 7 already done" in bench(options).attrs["remarks"]


def test_rank_auto_is_a_row_of_its_own_with_the_rank_that_was_found(bench, monkeypatch):
    monkeypatch.setattr("cptool.model.training.rank.CANDIDATES", (1, 2, 3))
    runs = bench("--method cp-als biases --rank auto 1 --repeats 1").fillna({"settings": ""})
    assert runs["settings"].tolist() == ["rank=auto", "", ""]
    assert runs["chosen_rank"][0] > 1
    assert runs["rmse"][0] < runs["rmse"][1]
    assert "| cp-als (rank auto) |" in Path("out/tables/rmse.md").read_text()


def test_a_wrapper_reports_its_tools_own_time(bench):
    assert set(bench("--method mine:Wrapper")["seconds"]) == {123}
