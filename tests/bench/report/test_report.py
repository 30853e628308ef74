import os
import shutil
import subprocess

import pytest

from cptool.bench.contenders import BUILT_IN
from cptool.bench.report import figures, markup, style, tables, views
from cptool.bench.report.outputs import write_report, write_statistics
from cptool.bench.report.statistics import summarise
from cptool.plotting import styled
from tests.bench.made_up import crowd, repeats, saved

FIGURES = (
    *("comparison", "rmse-by-rank", "streaming-rmse", "time-by-rank", "time-by-nodes"),
    *("rmse-by-nodes", "rmse-by-time", "rmse-by-entries", "calibration"),
    "time-split-rmse",
)
AWKWARD = "=$x^$ <b>a_b|c&</b>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    saved(crowd(AWKWARD) + repeats("post", [0.4, 0.5], split="time"), folder)
    write_report(folder)
    return folder


def test_every_figure_is_a_png_and_a_pdf(folder):
    for name in FIGURES:
        assert (folder / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_names_stay_text(folder):
    assert f"\n'{AWKWARD}," in (folder / "summary.csv").read_text()
    assert r"| =\$x^\$ \<b>a\_b\|c\&\</b> |" in (folder / "tables/rmse.md").read_text()
    unbroken = (folder / "tables/rmse.tex").read_text().replace(r"\-", "")
    assert r"=\$x\textasciicircum{}\$ $<$b$>$a\_b$|$c\&" in unbroken
    assert "<b>a_b" not in (folder / "report.html").read_text()


def test_page_shows_every_figure_in_a_browser_with_no_other_file(folder, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs chromium")
    # The page forbids scripts, so a frame around it does the looking.
    shutil.copy(folder / "report.html", tmp_path)
    (tmp_path / "frame.html").write_text(
        '<iframe src="report.html" onload="document.title = [...this.contentDocument.images]'
        '.filter(image => image.naturalWidth > 500).length"></iframe>'
    )
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--dump-dom"),
        *("--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"),
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    command = [browser, *flags, (tmp_path / "frame.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert f"<title>{len(FIGURES)}</title>" in shown.stdout


def drawn(name, rows, folder):
    plan = figures.FIGURES[name]
    with styled(style.RC):
        return plan.draw(views.scored_by(plan.rows(summarise(saved(rows, folder))), "rmse"), "rmse")


def legends(figure):
    return [[text.get_text() for text in band.legends[0].get_texts()] for band in figure.subfigs]


def test_one_far_worse_method_is_named_and_leaves_the_scale(tmp_path):
    figure = drawn("{}-by-rank", crowd(), tmp_path)
    assert all(axes.get_ylim()[1] < 1 for axes in figure.axes)
    (note,) = (text.get_text() for axes in figure.axes for text in axes.texts)
    assert "cp-als-zero: 1e+04" in note
    assert {name for band in legends(figure) for name in band} == {*BUILT_IN} - {"cp-als-zero"}


@pytest.mark.parametrize("name", ["{}-by-rank", "time-by-rank", "rmse-by-entries", "calibration"])
def test_every_curve_of_a_panel_can_be_told_apart(tmp_path, name):
    variants = [it for n in range(8) for it in repeats("my:Own", [0.5], settings=f"shrink={n}")]
    for axes in drawn(name, crowd() + variants, tmp_path).axes:
        lines = axes.get_legend_handles_labels()[0]
        assert 0 < len(lines) <= style.MOST_CURVES
        assert len({line.get_color() for line in lines}) == len(lines)
        assert len({line.get_marker() for line in lines}) == len(lines)


def test_the_first_figure_compares_the_papers_methods_under_each_protocol(tmp_path, folder):
    figure = drawn("comparison", crowd() + repeats("post", [0.7], batch_size=1), tmp_path)
    names = ["BS-CP1", "BS-CP2", "POST", "CP-ALS", "Tucker-ALS"]
    assert legends(figure) == [[name for name in names if name != "CP-ALS"], names]
    page = (folder / "report.html").read_text()
    assert page.index("the best RMSE is") < page.index('<img alt="Test RMSE of BS-CP1')
    assert page.index('<img alt="Test RMSE of BS-CP1') == page.index("<img")


def test_plot_shows_only_what_is_chosen_and_keeps_the_summary_whole(tmp_path, cli):
    rows = [
        row | {"mae": 0.25}
        for row in crowd("d") + crowd("e")
        if row["method"] in ("cp-als", "nncp", "ct-cp")
    ]
    saved(rows + repeats("biases", [0.9], rank=None, dataset="e", mae=0.5), tmp_path)
    choice = "--dataset e --method cp-als biases --rank 5 --metric mae --out"
    out = tmp_path / "mine"
    assert cli("plot", tmp_path, *choice.split(), out).code == 0
    lines = (out / "tables/mae.md").read_text().splitlines()
    assert lines[0] == "## Test MAE: random split, rank 5"
    assert lines[2:7:2] == ["| method | e |", "| cp-als | **0.250 ± 0.000** |", ""]
    assert (out / "figures/mae-by-rank.png").exists()
    assert len((out / "summary.csv").read_text().splitlines()) == 14
    assert "the folder has 3, 5" in cli("plot", tmp_path, "--rank", 4).err
    assert "there is no metric 'f1'" in cli("plot", tmp_path, "--metric", "f1").err


def test_published_figures_stand_beside_runs_of_the_same_split_and_rank(tmp_path):
    folds = {"dataset": "beijing-20k", "split": "published:folds"}
    rows = repeats("bscp-time-fit", [0.2], rank=5, **folds) + repeats("cp-als", [0.1], **folds)
    saved(rows + repeats("cp-als", [0.4], rank=5, dataset="beijing-20k"), tmp_path)
    report = write_statistics(tmp_path)
    (beside,) = (table for table in report.scores if "SFTL" in table.note)
    assert beside.rows == [["bscp-time-fit", "0.200"], ["published: SFTL", "0.248"]]
    assert report.published.rows[0][2:] == ["0.248 (SFTL)", "0.200 (bscp-time-fit, rank 5)", ""]
    assert "NeurIPS 2023" in (tmp_path / "tables/published.md").read_text()


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        (repeats("bscp2", [None, None]), 0),
        (repeats("biases", [0.5], rank=None), 2),
        (repeats("cp-als", [0.0]), 3),
        (repeats("bscp2", [0.5]) + repeats("bscp2", [None], dataset="e"), 6),
    ],
)
def test_partial_folders(tmp_path, rows, count):
    saved(rows, tmp_path)
    assert len(write_report(tmp_path)) == count
    assert (tmp_path / "report.html").read_text().count("<img") == count


def test_main_table(tmp_path):
    rows = [
        *repeats("post", [0.5, 0.7, None]),
        *repeats("bscp2", [0.1, 0.1, 0.1], nodes=1),
        *repeats("bscp2", [0.3, 0.4, 0.5]),
        *repeats("cp-als", [None]),
        *repeats("ct-cp", [None], status="not applicable: no time"),
        *repeats("biases", [0.9], rank=None),
    ]
    text = markup.markdown(tables.score_tables(summarise(saved(rows, tmp_path)))["rmse"])
    assert text.splitlines()[4:9] == [
        "| bscp2 | **0.400 ± 0.100** |",
        "| post | 0.600 ± 0.141 (1 failed) |",
        "| cp-als | failed |",
        "| ct-cp | n/a |",
        "| biases | 0.900 |",
    ]


def test_data_sets_with_their_own_test_shares_stand_side_by_side(tmp_path):
    rows = repeats("bscp1", [0.5]) + repeats("post", [0.5], dataset="e", test_ratio=0.1)
    assert legends(drawn("time-by-rank", rows, tmp_path)) == [["bscp1", "post"]]
