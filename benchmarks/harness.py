"""What the suites share: the scale, the real data, and timers for calls and whole processes."""

import json
import os
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.peers import LIBMF
from cptool.bench.contenders import contender
from cptool.bench.datasets import Dataset, Problem, Problems
from cptool.bench.grid import Grid
from cptool.bench.results.runs import OK
from cptool.bench.splits import Split
from cptool.bench.trial import one_thread, run_trial, training_seconds
from cptool.data.reading.source import open_source
from cptool.kernels.compiler import compile_seconds
from cptool.methods.contract import Method
from cptool.methods.registry import method_class
from cptool.methods.settings import Settings
from cptool.metrics.pointwise import rmse
from cptool.model.learner import Learner

Row = dict[str, Any]

CPTOOL = (sys.executable, "-m", "cptool")
RANDOM = Split("random")


class NotSupplied(Exception):
    pass


def supplied(pattern: str, origin: str) -> list[Path]:
    """Files that cannot be downloaded, from the folder CPTOOL_SAMPLES or any below it."""
    folder = os.environ.get("CPTOOL_SAMPLES")
    if not (files := folder and sorted(Path(folder).rglob(pattern))):
        raise NotSupplied(f"put {pattern} ({origin}) in a folder, and name it in CPTOOL_SAMPLES")
    return files


def air_files() -> list[Path]:
    return supplied("PRSA_Data_*", "the UCI repository's Beijing Multi-Site Air Quality")


@dataclass(frozen=True)
class Bench:
    """One run of a suite. `scratch` is an empty folder that goes when the suite ends."""

    scratch: Path
    quick: bool = False
    only: str | None = None

    def scale(self, full: Any, quick: Any) -> Any:
        return quick if self.quick else full

    def wants(self, name: str) -> bool:
        return (self.only or "") in name

    def rows_of(self, cases: Iterable[Callable[["Bench"], Iterable[Row]]]) -> Iterator[Row]:
        """The rows of each case that --only allows. One that raises gives a row that says so."""
        for case in cases:
            if self.wants(case.__name__):
                try:
                    yield from case(self)
                except NotSupplied as error:
                    yield {"case": case.__name__, "note": f"skipped: {error}"}
                except Exception as error:
                    traceback.print_exc()
                    yield {"case": case.__name__, "note": f"failed: {type(error).__name__}"}

    def dataset(self, name: str) -> Dataset:
        """A named data set; at the quick scale, at most 50,000 of its entries."""
        return _dataset(name, self.scale(None, 50_000))

    def splits(self, name: str, repeat: int = 0) -> Problems:
        """The split that `cptool bench` makes, with `.train` and `.test` as the user's rows."""
        data = self.dataset(name)
        return Problems(data, RANDOM, *data.shares(RANDOM, ()), 0, repeat)

    def problem(self, name: str, repeat: int = 0) -> Problem:
        """That split as node indices, with time as one more mode."""
        return self.splits(name, repeat).suited_to(method_class("bscp1"))


@cache
def _dataset(name: str, most: int | None) -> Dataset:
    data = Dataset.read(name, open_source(name))
    data.rows = data.rows[:most]
    return data


def bench_runs(data: Dataset, **grid: Any) -> Iterator[Row]:
    """The rows that `cptool bench` would write for this `Grid`, such as methods=["bscp-fit"]."""
    for trial in Grid(**grid).trials(data):
        kind = contender(trial.method)
        problems = Problems(data, Split.named(trial.split), trial.test_ratio, 0, trial.repeat)
        run = run_trial(trial, kind, problems.suited_to(kind), seed=0)
        if run["status"] != OK:
            raise RuntimeError(f"{trial.method} on {trial.dataset}: {run['status']}")
        yield run


class Fit(NamedTuple):
    seconds: float
    learner: Learner

    def rmse(self, problem: Problem) -> float:
        return rmse(problem.test.value, self.learner.predict(problem.test, variance=False).mean)


def trained(method: str | type[Method], problem: Problem, rank: int, **settings: Any) -> Fit:
    """One of our methods, or a peer's class, timed as `cptool bench` times it."""
    kind = method_class(method) if isinstance(method, str) else method
    learner = problem.learner(kind, Settings(rank, threads=1, **settings))
    with one_thread():
        learner.fit(problem.train)
    return Fit(training_seconds(learner), learner)


def quickest(tries: int, *arguments: Any, **settings: Any) -> Fit:
    return min((trained(*arguments, **settings) for _ in range(tries)), key=lambda fit: fit.seconds)


def libmf_epoch(problem: Problem, rank: int, epochs: int = 10) -> float:
    """The seconds of a further epoch, which leaves out LIBMF's copying and sorting."""
    one, more = (quickest(3, LIBMF, problem, rank, sweeps=n).seconds for n in (1, 1 + epochs))
    return (more - one) / epochs


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds of one call, without compilation and with BLAS on one thread, and its result."""
    with one_thread():
        started = time.perf_counter() - compile_seconds()
        result = call()
        return time.perf_counter() - compile_seconds() - started, result


def best_seconds(call: Callable[[], Any], tries: int = 3, patience: float = 2.0) -> float:
    """The least of several timings, but no new one once they have taken `patience` seconds."""
    seconds: list[float] = []
    while len(seconds) < tries and sum(seconds) < patience:
        seconds.append(timed(call)[0])
    return min(seconds)


class Process(NamedTuple):
    seconds: float
    megabytes: float
    """Peak resident memory."""
    out: str
    err: str

    @property
    def facts(self) -> Row:
        """What a command printed under --json."""
        return json.loads(self.out)


# A child inherits its parent's peak memory, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print("", time.perf_counter() - started, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)
sys.exit(code)
"""


def process(*command: object, folder: str | None = None, **environment: str) -> Process:
    """Run a whole program."""
    words = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    done = subprocess.run(
        words, capture_output=True, text=True, cwd=folder, env=os.environ | environment
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(words[4:])} failed:\n{done.stderr[-2000:]}")
    out, seconds, megabytes = done.stdout.rsplit(" ", 2)
    return Process(float(seconds), float(megabytes), out, done.stderr)


def best_process(*command: object, tries: int = 3, patience: float = 5.0) -> Process:
    """The quickest of several runs. A run that had to compile does not count."""
    runs: list[Process] = []
    if "Compiling" not in (first := process(*command)).err:
        runs.append(first)
    while len(runs) < tries and sum(run.seconds for run in runs) < patience:
        runs.append(process(*command))
    return min(runs)
