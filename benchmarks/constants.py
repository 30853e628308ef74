"""The tuned constants of our methods, each halved and doubled.

Each row is the change in RMSE, in percent, on a validation cut of the training entries of `bench`'s
first split: its mean over the data sets and the methods that read the constant, and its extremes.
The last column is the mean change in NLL. No change at all means that these small data sets do not
feel the constant. For the model of which cells occur, 1 / NDCG@10 takes the place of RMSE.
"""

import json
import re
import runpy
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import Bench, Row, bench_runs

ROOT = Path(__file__).parents[1]
DATASETS = ("il2", "beijing-15k", "beijing-20k", "covid-serology", "movielens-1m")
SERIES = ("birmingham", "aqi-36")
TIMED = ("bscp-time", "bscp-time-fit")
METHODS = {"plus": ("bscp-plus", "bscp-fit", *TIMED), "time": TIMED, "series": TIMED}
MOST_ENTRIES = 100_000


def constants(root: Path = ROOT) -> Iterator[tuple[Path, str, float]]:
    for file in sorted(root.glob("cptool/**/tuning.py")):
        yield from (
            (file, *item) for item in runpy.run_path(str(file)).items() if item[0].isupper()
        )


def with_value(text: str, name: str, value: float) -> str:
    return re.sub(rf"(?m)^{name} = \S+", f"{name} = {value!r}", text)


def run(bench: Bench) -> Iterator[Row]:
    """In a copy of the code, so that kernels compiled with other values stay in its cache."""
    for package in ("cptool", "benchmarks"):
        stale = shutil.ignore_patterns("tuning.*.pyc")
        shutil.copytree(ROOT / package, bench.scratch / package, ignore=stale)
    shutil.copy(ROOT / "datasets.toml", bench.scratch)
    usual: dict[str, np.ndarray] = {}
    for file, name, value in constants(bench.scratch):
        if not bench.wants(name):
            continue
        text, family = file.read_text(), file.parent.name
        if family not in usual:
            usual[family] = _scores_in_copy(bench, family)
        for tried in (type(value)(value / 2), value * 2):
            file.write_text(with_value(text, name, tried))
            row = {"file": file.relative_to(bench.scratch).as_posix(), "constant": name}
            row |= {"value": f"{value:g}", "tried": f"{tried:g}"}
            try:
                yield row | _changes(usual[family], _scores_in_copy(bench, family)) | {"note": ""}
            except RuntimeError as error:
                yield (
                    row
                    | dict.fromkeys(_changes(usual[family], usual[family]))
                    | {"note": f"{error}"}
                )
        file.write_text(text)


def _changes(usual: np.ndarray, found: np.ndarray) -> Row:
    rmse = 100 * (found[:, 0] / usual[:, 0] - 1)
    nll = (found[:, 1] - usual[:, 1]).mean()
    return {"rmse %": rmse.mean(), "best %": rmse.min(), "worst %": rmse.max(), "nll": nll}


def _scores_in_copy(bench: Bench, family: str) -> np.ndarray:
    # Without -B, two edits of one size within a second would share their bytecode.
    command = [
        sys.executable,
        "-B",
        "-c",
        _SCORE,
        str(bench.scratch),
        family,
        str(int(bench.quick)),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip().rpartition("\n")[2])
    return np.array(json.loads(done.stdout))


_SCORE = """
import json, sys
_, copy, family, quick = sys.argv
sys.path.insert(0, copy)
from benchmarks.constants import ROOT, Bench, scores
print(json.dumps(list(scores(Bench(ROOT, quick == "1"), family))))
"""


def scores(bench: Bench, family: str) -> Iterator[tuple[float, float]]:
    if family == "presence":
        yield from _list_scores(bench)
        return
    names = {"series": SERIES, "time": DATASETS + SERIES}.get(family, DATASETS)
    for name in bench.scale(names, names[:2]):
        # The runs cut their own validation entries from these, which are shuffled.
        data = replace(bench.dataset(name), rows=bench.splits(name).train[:MOST_ENTRIES])
        methods = [method for method in METHODS[family] if data.schema.time or method not in TIMED]
        grid = {"methods": methods, "choices": {"rank": [10]}, "repeats": bench.scale(3, 1)}
        for result in bench_runs(data, **grid) if methods else ():
            yield result["rmse"], result["nll"]


def _list_scores(bench: Bench) -> Iterator[tuple[float, float]]:
    for name in ("movielens-100k", "lastfm"):
        data = replace(bench.dataset(name), rows=bench.splits(name).train)
        grid = {"methods": ["events-fit", "events-stream"], "repeats": bench.scale(3, 1)}
        for result in bench_runs(data, splits=["ranking"], **grid):
            yield 1 / result["ndcg10"], 0.0
