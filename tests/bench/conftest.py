import sys

import pandas as pd
import pytest

from tests.planted import planted


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """A current folder with data.csv in it, whose modules are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    entries = planted(shape=(12, 8, 30), count=1500)
    table = pd.DataFrame(entries.index, columns=["site", "item", "day"]).assign(value=entries.value)
    table.to_csv("data.csv", index=False)
    yield tmp_path
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(module.stem, None)


@pytest.fixture
def bench(cli, workdir):
    """Runs bench on data.csv, and returns runs.csv with the remarks in `attrs`."""

    def run(options, out="out", dataset="data.csv"):
        options += "" if "--repeats" in options else " --repeats 2"
        outcome = cli("bench", "--dataset", dataset, "--out", out, *options.split())
        assert outcome.code == 0, outcome.err
        runs = pd.read_csv(workdir / out / "runs.csv")
        runs.attrs["remarks"] = outcome.err
        return runs

    return run
