import re
import shutil
import subprocess
from pathlib import Path

import pytest

from cptool.bench.report.markup import ReportTable, latex

NAMES = [
    *("[a]*=$x^$ <b>_|&%#~\\{", "Łódź, Zürich and São Paulo", "北京"),
    *("a_very_long_file_name_without_any_space_from_2024_01_01.csv", "beijing-15k", "d", "e"),
]
WIDE = ReportTable(
    f"Test RMSE: {NAMES[0]}",
    ["method", *NAMES],
    [[f"my.module:LongMethodName (shrink {n})", *["0.123 ± 0.004"] * 7] for n in range(40)],
    frozenset({(0, 1)}),
    " ".join(NAMES),
)
NARROW = ReportTable("t-tests", ["baseline", "d"], [["post", "-12.30 (1.1e-05)"]])
SHIPPED = sorted((Path(__file__).parents[3] / "results").glob("**/tables/*.tex"))


def test_every_table_has_a_label_of_its_own():
    text = latex([WIDE, NARROW, NARROW])
    assert len(set(re.findall(r"\\label\{(.*?)\}", text))) == text.count(r"\caption") > 3


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_tables_compile_and_fit_in_a_plain_article(tmp_path, columns):
    parts = [latex([WIDE, *[NARROW] * 100])]
    parts += [path.read_text() for path in SHIPPED if "stale" not in path.parts]
    body = "\\clearpage\n".join(parts)
    article = rf"\documentclass[{columns}]{{article}}\begin{{document}}Text.{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(article)
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert not re.findall("Overfull .hbox.*|Float too large.*", done.stdout)
