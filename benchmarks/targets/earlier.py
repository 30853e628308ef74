"""Learning and predicting, beside version 0.1.0."""

import sys
from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmarks.accuracy import PAPER
from benchmarks.harness import CPTOOL, Bench, Row
from benchmarks.inputs import Input
from benchmarks.release import RELEASE, ours_and_released
from benchmarks.targets.goal import MEGABYTES, RATE, SECONDS, goal
from benchmarks.values.data import by_day_and_slot
from cptool.entries import Entries

_START = """
import sys, time, numpy, cptool, threadpoolctl
threadpoolctl.threadpool_limits(1)
X, y = numpy.load(sys.argv[1]).values()

def best(call, tries):
    call()  # which compiles
    seconds = []
    for _ in range(tries):
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    return min(seconds)
"""
_SWEEP = """
def fit(sweeps):
    return cptool.BSCPFit(rank={rank}, sweeps=sweeps, threads=1).fit(X, y)

assert (fit(8).predict(X[:99]) != fit(9).predict(X[:99])).any(), "it stopped early"
print((best(lambda: fit(9), 2) - best(lambda: fit(1), 2)) / 8)
"""
_CALL = "print(best(lambda: cptool.BSCPPlus().partial_fit(X, y), 15))"
_CALLS = """
model = cptool.BSCPPlus().partial_fit(X, y)
cuts = [slice(start, start + {rows}) for start in range(0, min(500 * {rows}, len(y)), {rows})]
print(sum(len(y[it]) for it in cuts) / best(lambda: [model.{call} for it in cuts], 5))
"""
_LEARNING = """
import csv, subprocess
table = numpy.column_stack([X, y])
names = ",".join([*"abcd"[: X.shape[1]], "value"])
numpy.savetxt("table.csv", table, "%.10g", ",", header=names, comments="")
words = "-m cptool bench --dataset table.csv --method bscp-plus --rank 10 --repeats 5 --out ."
subprocess.run([sys.executable, *words.split()], check=True, capture_output=True)
print(max(float(run["entries_per_second"]) for run in csv.DictReader(open("runs.csv"))))
"""


def _printed(bench: Bench, entries: Entries, program: str, best: int = 1) -> list[float]:
    """The number that the program prints with each version; with `best` at -1, more is better."""
    np.savez(path := bench.scratch / "entries.npz", entries.index, entries.value)
    words = sys.executable, "-c", _START + program, path
    runs = ours_and_released(bench, *words, tries=2, seconds=lambda run: best * float(run.out))
    return [float(run.out) for run in runs]


def a_sweep(bench: Bench) -> Iterator[Row]:
    hangzhou = bench.splits("hangzhou")
    tensors = {
        "MovieLens-1M": bench.problem("movielens-1m").train,
        "Hangzhou as a tensor": next(by_day_and_slot(hangzhou.dataset, hangzhou.train)),
    }
    for (name, train), rank in product(tensors.items(), bench.scale((10, 24), (10,))):
        ours, theirs = _printed(bench, train, _SWEEP.format(rank=rank))
        yield goal(f"a sweep of fit, {name}, rank {rank}", SECONDS, ours, RELEASE, theirs, most=0.4)


def a_pass(bench: Bench) -> Iterator[Row]:
    for name in PAPER:
        train = bench.problem(name).train
        ours, theirs = _printed(bench, train, _LEARNING, best=-1)
        yield goal(f"bscp-plus, {name}, in bench", RATE, ours, RELEASE, theirs, least=0.9)
        ours, theirs = (len(train) / seconds for seconds in _printed(bench, train, _CALL))
        note = "the whole call, which now also learns which cells occur and which rows it has had"
        case = f"bscp-plus, {name}, partial_fit"
        yield goal(case, RATE, ours, RELEASE, theirs, least=0.9, note=note)


def calls_on_a_model(bench: Bench) -> Iterator[Row]:
    train, predict = bench.problem("movielens-1m").train, "predict(X[it], return_std=True)"
    for call, rows in (("partial_fit(X[it], y[it])", 100), (predict, 100), (predict, 100_000)):
        ours, theirs = _printed(bench, train, _CALLS.format(call=call, rows=rows), best=-1)
        case = f"{call.partition('(')[0]}, {rows:,} rows a call"
        yield goal(case, RATE, ours, RELEASE, theirs, least=0.9)


def a_large_default_fit(bench: Bench) -> Iterator[Row]:
    shape, count = bench.scale(((900_000, 100_000), 10_000_000), ((9_000, 1_000), 100_000))
    X, y = (data := Input("default", shape, count, skew=2)).frame()
    X.assign(value=y).to_parquet(path := bench.scratch / "plain.parquet")
    ours, theirs = ours_and_released(bench, *CPTOOL, "fit", path, "--save", "m.npz", tries=1)
    case = f"the default fit, {data.count:,} entries over {sum(data.shape):,} nodes"
    yield goal(case, SECONDS, ours.seconds, RELEASE, theirs.seconds, most=2)
    yield goal(case, MEGABYTES, ours.megabytes, RELEASE, theirs.megabytes, most=2)


CASES = (a_sweep, a_pass, calls_on_a_model, a_large_default_fit)
