"""The manual's examples, run as they are typed there."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import cptool
from tests.model.tables import clicks, ratings, sensors

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return tmp_path


def examples(page, language):
    blocks = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert blocks
    return "".join(blocks)


@pytest.fixture
def run_commands(cli):
    """A plain call of cptool runs in this process, which saves starting one; all else, in bash."""

    def run(page, language="bash"):
        script = examples(page, language).replace("\\\n", "")
        for command in re.findall(r".*<<END\n(?s:.*?)\nEND|.+", script):
            if re.fullmatch(r"cptool [^|<>]*", command):
                done = cli(*shlex.split(command, comments=True)[1:])
                assert done.code == 0, f"{command}: {done.err}"
            else:
                subprocess.run(["bash", "-eo", "pipefail", "-c", command], check=True)

    return run


def test_readme(run_commands, folder):
    films = ratings().rename(columns={"item": "film"}).replace("u7", 42).drop(columns="place")
    films[:2000].to_csv("ratings.csv", index=False)
    films[2000:].to_csv("more.csv", index=False)
    films[:5].drop(columns="rating").to_csv("queries.csv", index=False)
    wide = sensors().pivot(index="time", columns="station", values="dust")
    wide.mask(wide > 7000).rename_axis("timestamp").to_csv("sensors.csv")
    run_commands("../README.md")
    exec(examples("../README.md", "python"))
    assert cptool.load("films.model").model_.entries > 2700
    assert pd.read_csv("filled.csv")[wide.columns].notna().all(axis=None)
    assert (folder / "next.png").exists() and (folder / "faults.png").exists()


def test_pages_on_ratings(run_commands, folder):
    ratings().to_csv("ratings.csv", index=False)
    ratings(500, (40, 20, 4), seed=1).to_csv("more.csv", index=False)
    clicks().to_csv("clicks.csv", index=False)
    items = pd.DataFrame({"item": range(124), "kind": list("abcd") * 31})
    items[:120].to_csv("items.csv", index=False)
    items[120:].to_csv("new-items.csv", index=False)
    for page in ("commands.md", "streaming.md", "recommending.md", "factors.md"):
        run_commands(page)
    assert "7" not in cptool.load("known.model").ids("user")
    assert (folder / "factors/factors.png").exists()


def test_series(run_commands):
    sensors().drop(range(50, 60)).to_csv("air.csv", index=False)
    run_commands("series.md")
    assert len(pd.read_csv("filled.csv")) == len(sensors())
    assert len(pd.read_csv("next.csv")) == 36 * 5 * 2


def test_input(run_commands):
    run_commands("input.md", "sh")
    assert len(pd.read_parquet("air.parquet")) == 5


def test_faults(run_commands, folder):
    sensors().to_csv("air.csv", index=False)
    run_commands("faults.md")
    assert (folder / "events.png").exists() and (folder / "alerts.png").exists()


def test_library_and_model_files():
    names = {}
    exec(examples("library.md", "python") + examples("model-files.md", "python"), names)
    assert names["std"][1] > names["std"][0]
    assert names["filled"].notna().all(axis=None)
    assert names["header"]["method"] == "bscp-fit"


def test_tutorial_on_films(run_commands, mirror, cli):
    run_commands("tutorial-films.md")
    cli("predict", "mine.model", "queries.csv", "--out", "answers.csv")
    aliens, ghost, usual_aliens, usual_ghost = pd.read_csv("answers.csv")["mean"]
    assert aliens - ghost > usual_aliens - usual_ghost + 0.5
    assert len(pd.read_csv("everyone.csv")) == 10 * 943
    model = cptool.load("mine.model")
    mine = model.recommend("movie", {"user": "me"}, exclude=pd.read_csv("me.csv"), top=5)
    assert {"172", "176"} <= set(mine.movie)  # the two that the page names
    assert model.recommend("movie", {"user": "me"}, among="new.csv").movie[0] == "space-film"


def test_tutorial_on_air(run_commands, mirror, folder):
    run_commands("tutorial-air.md")
    filled, ahead = pd.read_csv("filled.csv"), pd.read_csv("next.csv")
    assert len(filled) == 36 * filled.time.nunique() and (filled.value >= 0).all()
    widths = (ahead.upper - ahead.lower).groupby(ahead.time).mean()
    assert len(ahead) == 36 * 48 and widths.iloc[0] < widths.iloc[-1] / 2
    assert ahead["mean"].between(20, 300).all()
    assert len(pd.read_csv("events.csv")) == 100
    assert (folder / "parts/seasons.png").exists()
