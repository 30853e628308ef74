import os
import shutil
import subprocess

import matplotlib
import pytest

from cptool.bench.contenders import BUILT_IN
from cptool.bench.report import figures, style, tables
from cptool.bench.report.outputs import write_report, write_statistics
from cptool.bench.report.statistics import summarise
from tests.bench.made_up import crowd, repeats, saved

AWKWARD = "=$x^$ <b>a_b|c&</b>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    saved(crowd(AWKWARD) + repeats("post", [0.4, 0.5], split="time"), folder)
    write_report(folder)
    return folder


def test_every_figure_is_a_png_and_a_pdf(folder):
    for name in figures.FIGURES:
        assert (folder / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_names_stay_text(folder):
    assert f"\n'{AWKWARD}," in (folder / "summary.csv").read_text()
    assert r"| =\$x^\$ \<b>a\_b\|c\&\</b> |" in (folder / "tables/rmse.md").read_text()
    assert r"=\$x\textasciicircum{}\$ $<$b$>$a\_b$|$c\&" in (folder / "tables/rmse.tex").read_text()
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
    assert f"<title>{len(figures.FIGURES)}</title>" in shown.stdout


def test_one_far_worse_method_is_named_and_leaves_the_scale(tmp_path):
    with matplotlib.rc_context(style.RC):
        figure = figures.rmse_by_rank(summarise(saved(crowd(), tmp_path)))
    assert all(axes.get_ylim()[1] < 1 for axes in figure.axes)
    assert "cp-als-zero: 1e+04" in figure.axes[1].texts[0].get_text()
    assert len(figure.legends[0].get_texts()) == len(BUILT_IN) - 1


def test_each_method_has_a_marker_of_its_own(tmp_path):
    rows = summarise(saved(crowd(), tmp_path)).itertuples()
    assert len({style.style_of(row)["marker"] for row in rows}) == len(BUILT_IN)


@pytest.mark.parametrize(
    ("rows", "drawn"),
    [
        (repeats("bscp2", [None, None]), 0),
        (repeats("biases", [0.5], rank=None), 1),
        (repeats("cp-als", [0.0]), 3),
        (repeats("bscp2", [0.5]) + repeats("bscp2", [None], dataset="e"), 6),
    ],
)
def test_partial_folders(tmp_path, rows, drawn):
    saved(rows, tmp_path)
    assert len(write_report(tmp_path)) == drawn
    assert (tmp_path / "report.html").read_text().count("<img") == drawn


def test_main_table(tmp_path):
    rows = [
        *repeats("post", [0.5, 0.7, None]),
        *repeats("bscp2", [0.1, 0.1, 0.1], nodes=1),
        *repeats("bscp2", [0.3, 0.4, 0.5]),
        *repeats("cp-als", [None]),
        *repeats("ct-cp", [None], status="not applicable: no time"),
        *repeats("biases", [0.9], rank=None),
    ]
    text = tables.markdown(tables.rmse_tables(summarise(saved(rows, tmp_path))))
    assert text.splitlines()[4:9] == [
        "| bscp2 | **0.400 ± 0.100** |",
        "| post | 0.600 ± 0.141 (1 failed) |",
        "| cp-als | failed |",
        "| ct-cp | n/a |",
        "| biases | 0.900 |",
    ]


def test_claims_follow_the_numbers(tmp_path):
    film = {"dataset": "movielens-1m"}
    rows = [
        *repeats("bscp1", [0.59, 0.61], **film),
        *repeats("bscp1", [0.59, 0.61], rank=8, seconds=2, **film),
        *repeats("bscp2", [0.699, 0.701], seconds=5, **film),
        *repeats("bscp2", [0.8, 0.8], nodes=1, **film),
        *repeats("bass-tucker", [0.9, 1.1], **film),
        *repeats("cp-als", [0.6, 0.7], **film),
    ]
    saved(rows, tmp_path)
    claims = write_statistics(tmp_path).claims[0].rows
    yes, no, untested = "holds", "does not hold", "not tested"
    verdicts = [no, no, yes, untested, yes, yes, yes, no, yes, no, untested]
    assert [verdict for _, _, verdict, _ in claims] == verdicts
    assert claims[2][3] == "40.0% (0.600 against 1.000)"
