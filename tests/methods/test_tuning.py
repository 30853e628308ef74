"""The tuned constants of our own methods."""

import re

import pytest

from benchmarks.constants import ROOT, constants, with_value

FILES = sorted({file for file, *_ in constants()})
every_file = pytest.mark.parametrize("file", FILES, ids=lambda file: "/".join(file.parts[-3:-1]))


def test_both_layers_of_each_family_are_found():
    assert len(FILES) == 7


@every_file
def test_each_line_is_one_number_with_its_reason(file):
    _, *lines = filter(None, file.read_text().splitlines())
    assert [
        line for line in lines if not re.fullmatch(r"[A-Z_]+ = [-\d._e]+  # \S+( \S+){3,}", line)
    ] == []


def test_each_constant_is_read():
    code = "".join(p.read_text() for p in ROOT.glob("cptool/**/*.py") if p not in FILES)
    assert [name for _, name, _ in constants() if not re.search(rf"\b{name}\b", code)] == []


def test_the_check_changes_only_the_constant_that_it_names():
    text = "PACE = 1_000  # a\nRATE_PACE = 0.5  # b\nPACE_LIMIT = 2  # c\n"
    assert with_value(text, "PACE", 500) == text.replace("1_000", "500")
