"""Models that earlier releases wrote must open and answer the same in every later one."""

import json

import pytest

import cptool
from cptool.methods.registry import METHODS
from cptool.model.storage import FORMAT_VERSION
from tests.fixtures.make_models import FOLDER, QUERIES, answers

FILES = sorted(FOLDER.glob("format-*/*.model"))


def test_every_method_has_a_file_in_the_present_format():
    present = {path.stem for path in FILES if path.parent.name == f"format-{FORMAT_VERSION}"}
    assert present >= set(METHODS), "run python -m tests.fixtures.make_models"


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_predicts_what_it_did_and_learns_on(path):
    model = cptool.load(path)
    assert model.method == path.stem
    expected = json.loads(path.with_suffix(".json").read_text())
    assert answers(model) == pytest.approx(expected, rel=1e-4)
    if hasattr(model, "partial_fit"):
        model.partial_fit(QUERIES, [[5000, 0.05, 150]] * 3)
        assert model.ids("station")[-1] == "never seen"
