"""A user's module:Class in the model commands."""

import io
import sys
from pathlib import Path

import pandas as pd
import pytest

import cptool

SOURCE = """
import pathlib
import numpy as np
from cptool.entries import Prediction
from cptool.methods.contract import StreamingMethod

pathlib.Path("imported").touch()

class Running(StreamingMethod):
    sums = np.zeros(2)
    def _learn(self, entries, shape): self.sums = self.sums + (entries.value.sum(), len(entries))
    def _predict(self, cells, variance):
        return Prediction(np.full(len(cells), self.sums[0] / self.sums[1]), None)
    def state(self): return {"sums": self.sums}
    def restore(self, state): self.sums = state["sums"]
"""
OWN = ("--method", "own_mean:Running")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("own_mean.py").write_text(SOURCE)
    Path("a.csv").write_text("user,film,stars\nann,Up,1\nbo,Up,3\nbo,Jaws,2\n")
    Path("b.csv").write_text("user,film,stars\ncy,Up,6\n")
    yield
    sys.modules.pop("own_mean", None)


@pytest.mark.parametrize("command", ["stream", "fit"])
def test_it_learns_saves_resumes_and_answers(cli, command):
    assert cli(command, "a.csv", *OWN, "--save", "m").code == 0
    assert cli("stream", "b.csv", *OWN, "--resume", "m", "--save", "m").code == 0
    assert pd.read_csv(io.StringIO(cli("predict", "m", "b.csv", *OWN).out))["mean"].item() == 3
    assert "own_mean:Running" in cli("info", "m", *OWN).out
    assert "needs CP factors" in cli("export", "m", "--out", "factors", *OWN).err
    model = cptool.load("m", method=OWN[1]).partial_fit([("di", "Up")], [8])
    assert model.predict([("ann", "Jaws")]).tolist() == [4]


@pytest.mark.parametrize(
    "command",
    [
        "info m",
        "predict m b.csv",
        "predict m b.csv --method own_mean:Other",
        "stream b.csv --resume m",
        "recommend m film user=bo",
        "explain m user=bo film=Up",
        "export m --out factors",
        "fold-in m b.csv --mode user --save n",
    ],
)
def test_a_file_alone_never_has_code_imported(cli, command):
    cli("fit", "a.csv", *OWN, "--save", "m")
    Path("imported").unlink()
    del sys.modules["own_mean"]
    outcome = cli(*command.split())
    assert outcome.code == 1
    assert "was made with 'own_mean:Running'" in outcome.err
    with pytest.raises(cptool.CptoolError, match="trust its code"):
        cptool.load("m")
    assert not Path("imported").exists()
