"""The rule for written files, through every command that writes."""

import shutil
from pathlib import Path

import pytest

import cptool
from cptool.data.datasets.catalogue import named_dataset
from cptool.files.record import RECORD
from cptool.model.storage import load_model
from tests.model.tables import MODES, ratings, sensors

IMPUTE = "impute air.csv --index station --value dust --time time --method biases"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("abc"):
        ratings(300, seed=seed).to_csv(f"{name}.csv", index=False)
    sensors(20).to_csv("air.csv", index=False)
    cli("stream", "a.csv", "--rank", 3, "--save", "m")
    return lambda line: cli(*line.split())


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def kept():
    return {path.name: path.read_bytes() for path in Path().glob("*.kept*")}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("predict m a.csv --out other", "is a model"),
        ("recommend m item user=u1 --out other", "is a model"),
        (f"{IMPUTE} --out other", "is a model"),
        (f"{IMPUTE} --figure model.png", "is a model"),
        ("prepare a.csv --out model.parquet", "is a model"),
        ("predict m a.csv --out shop.db", "not a table"),
        ("predict m a.csv --out m", "also an input"),
        ("predict m a.csv --out link.csv", "also an input"),
        ("recommend m item user=u1 --exclude a.csv --out ./a.csv", "also an input"),
        ("prepare parts --out parts/all.parquet", "also an input"),
        (f"{IMPUTE} --out air.csv", "also an input"),
        (f"{IMPUTE} --save x --out x", "two outputs"),
        (f"{IMPUTE} --out x.svg --figure parts/../x.svg", "two outputs"),
        (f"{IMPUTE} --save x.png --figure x.png", "two outputs"),
        (f"{IMPUTE} --save new --figure a.csv/x.png", "cannot write"),
        ("predict m a.csv --out parts", "is a folder"),
        ("fit a.csv --save b.csv", "not a model"),
        ("stream a.csv --save notes", "notes.checkpoint exists"),
        ("export m --out .", "user.csv"),
    ],
)
def test_a_name_that_would_cost_a_file_is_refused_before_the_work(run, monkeypatch, line, cause):
    for name in ("other", "model.png", "model.parquet"):
        shutil.copy("m", name)
    Path("parts").mkdir()
    for name in ("parts/0.csv", "user.csv", "notes.checkpoint"):
        shutil.copy("a.csv", name)
    Path("link.csv").symlink_to("a.csv")
    Path("shop.db").write_bytes(b"SQLite format 3\0")
    before = contents()
    monkeypatch.setattr("cptool.data.reading.source.open_source", None)
    outcome = run(line)
    assert (outcome.code, cause in outcome.err) == (1, True), outcome.err
    assert contents() == before


def test_prepared_data_is_an_input_too(run, data_dir):
    assert run("prepare synthetic:entries=200").code == 0
    path = max(data_dir.glob("synthetic*.parquet"), key=lambda path: path.stat().st_mtime)
    assert "also an input" in run(f"prepare synthetic:entries=200 --out {path}").err


@pytest.mark.parametrize(
    "line",
    [
        "predict m a.csv --out b.csv",
        "predict m a.csv --out answers.parquet",
        "prepare a.csv --out a.parquet",
        "export m --out .",
        "stream a.csv --rank 3 --save m --checkpoint-every 0",
        f"{IMPUTE} --out filled --save n",
    ],
)
def test_a_command_runs_twice_and_leaves_nothing_more(run, line):
    assert run(line).code == 0
    once = contents()
    assert run(line).code == 0
    assert contents() == once
    assert not kept()


def test_an_export_replaces_its_own_files_until_one_is_changed(run):
    run("export m --out old")
    Path("old").rename("f")
    first = Path("f/item.csv").read_bytes()
    Path("f/item.csv").write_bytes(first.replace(b"\n", b"\r\n"))  # as git may check it out
    run("stream b.csv --resume m --save m")
    cptool.load("m").export("f")
    assert first != Path("f/item.csv").read_bytes()
    assert not list(Path("f").glob("*.kept*"))

    Path("f/place.csv").write_text(Path("f/place.csv").read_text() + "a note\n")
    before = contents()
    with pytest.raises(cptool.CptoolError, match=r"place\.csv"):
        cptool.load("m").export("f")
    assert contents() == before


@pytest.mark.parametrize(("option", "suffix"), [("", "csv"), ("--parquet", "parquet")])
def test_an_export_with_no_record_is_replaced_and_what_differs_is_kept(run, option, suffix):
    run(f"export m --out f {option}")
    Path("f", RECORD).unlink()
    Path(f"f/user.{suffix}").write_text("edited")
    assert f"user.{suffix}.kept1" in run(f"export m --out f {option}").err
    assert [path.read_text() for path in Path("f").glob("*.kept*")] == ["edited"]


def test_a_model_that_was_not_resumed_from_is_kept_and_named(run):
    first = Path("m").read_bytes()
    assert "m.kept1" in run("stream b.csv --rank 3 --save m").err
    second = Path("m").read_bytes()
    table = ratings(300, seed=2)
    cptool.BSCPPlus(rank=3).fit(table[MODES], table.rating).save("m")
    assert kept() == {"m.kept1": first, "m.kept2": second}
    run("stream a.csv --resume m --save m")
    assert len(kept()) == 2


def test_trying_settings_on_the_same_data_keeps_only_the_last(run):
    months = Path("m").read_bytes()
    for seed in range(4):
        last = Path("m").read_bytes()
        run(f"stream b.csv --rank 3 --seed {seed} --save m")
    assert sorted(kept().values()) == sorted([months, last])


def test_a_kept_model_that_a_run_resumes_from_stays(run):
    run("stream b.csv --rank 3 --save m")
    for _ in range(2):
        assert run("stream c.csv --resume m.kept1 --save m").code == 0


@pytest.mark.parametrize("every", [0, 60])
def test_a_newer_checkpoint_is_kept_until_its_entries_are_learned(run, every):
    run("stream b.csv --resume m --save m.checkpoint")
    newer = Path("m.checkpoint").read_bytes()
    shutil.copy("m", "n")
    shutil.copy("m.checkpoint", "n.checkpoint")
    assert "m.checkpoint" in run(f"stream c.csv --resume m --save m --checkpoint-every {every}").err
    assert newer in [path.read_bytes() for path in Path().glob("m.checkpoint*")]

    run("stream b.csv --resume n --save n")
    assert load_model("n").entries == 600
    assert not list(Path().glob("n.*"))


def test_prepare_leaves_a_file_of_the_users_that_has_a_data_sets_name(run):
    ratings(9).to_parquet(path := named_dataset("il2").path("."))
    before = contents()
    assert path.name in run("prepare il2 --data-dir .").err
    assert contents() == before
    assert [run("prepare il2 --data-dir new").code for _ in range(2)] == [0, 0]


BENCH = "bench --dataset a.csv --method biases --repeats 2 --out out"


@pytest.mark.parametrize("name", ["summary.csv", "runs.csv", "provenance.json", "tables/rmse.tex"])
def test_bench_refuses_a_file_in_its_way_before_any_trial(run, name):
    Path("out/tables").mkdir(parents=True)
    Path("out", name).write_text("mine\n")
    before, outcome = contents(), run(BENCH)
    assert (outcome.code, name in outcome.err) == (1, True)
    assert contents() == before


def test_edited_runs_are_used_and_kept_and_an_edited_table_is_not_replaced(run):
    run(BENCH)
    edited = "".join(f"{line},note\n" for line in Path("out/runs.csv").read_text().splitlines()[:2])
    Path("out/runs.csv").write_text(edited)
    assert "1 already done" in run(BENCH).err
    assert [path.read_text() for path in Path().rglob("*.kept*")] == [edited]
    assert not list(Path().rglob("*lock"))
    Path("out/tables/rmse.md").write_text("mine")
    assert "rmse.md" in run("plot out").err
    assert Path("out/tables/rmse.md").read_text() == "mine"


def test_results_of_the_first_release_are_added_to_and_drawn(run):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1/results", "out")
    Path("out/tables/rmse.tex").write_text("mine")
    assert [run(line).code for line in ("plot out", BENCH, BENCH)] == [0, 0, 0]
    assert Path("out/tables/rmse.tex.kept1").read_text() == "mine"
    assert "stale" not in Path("out", RECORD).read_text()


def test_control_codes_in_a_data_sets_name_reach_no_report(run):
    Path("a.csv").rename("a\x1b[2J.csv")
    shown = run(BENCH.replace("a.csv", "a\x1b[2J.csv")).out + run("plot out").out
    reports = [*Path("out/tables").iterdir(), Path("out/report.html")]
    assert "\x1b" not in shown + "".join(path.read_text() for path in reports)
