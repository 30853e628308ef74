"""What a user waits for before any work is done."""

import sys
from collections.abc import Iterator
from itertools import product

from benchmarks.harness import CPTOOL, Bench, Row, best_process, process
from benchmarks.inputs import Input
from benchmarks.release import RELEASE, ours_and_released
from benchmarks.targets.goal import SECONDS, goal

BARE_TYPER = """
import typer
def main(name: str) -> None: ...
typer.run(main)
"""
BARE_NUMBA = """
import numba, numpy
@numba.njit(cache=True)
def total(numbers):
    return numbers.sum()
total(numpy.ones(3))
"""
SMALL = Input("small", (300, 200), 10_000)
SMALL_CUBE = Input("small-cube", (50, 40, 30), 10_000)


def _bare(bench: Bench, source: str, *arguments: str) -> float:
    (script := bench.scratch / "bare.py").write_text(source)
    return best_process(sys.executable, script, *arguments, tries=8).seconds


def help_text(bench: Bench) -> Iterator[Row]:
    ours, bare = best_process(*CPTOOL, "--help", tries=8), _bare(bench, BARE_TYPER, "--help")
    yield goal("cptool --help", SECONDS, ours.seconds, "a bare Typer program", bare, most=2)


def one_prediction(bench: Bench) -> Iterator[Row]:
    model, query = bench.scratch / "small.npz", bench.scratch / "query.csv"
    process(*CPTOOL, "stream", SMALL.parquet(bench.scratch), "--save", model)
    query.write_text("a,b\n1,2\n")
    ours, bare = best_process(*CPTOOL, "predict", model, query, tries=8), _bare(bench, BARE_NUMBA)
    yield goal("predict one row", SECONDS, ours.seconds, "a bare numba program", bare, most=1.5)


def first_run(bench: Bench) -> Iterator[Row]:
    for command, data in product(("stream", "fit"), (SMALL, SMALL_CUBE)):
        words = (*CPTOOL, command, data.parquet(bench.scratch), "--holdout", 0.1, "--save", "m.npz")
        ours, theirs = ours_and_released(bench, *words, tries=bench.scale(2, 1), cold=True)
        note = "announced" if "Compiling" in ours.err else "NOT announced"
        case = f"the first {command} of {len(data.shape)} modes, compiling included"
        yield goal(case, SECONDS, ours.seconds, RELEASE, theirs.seconds, most=1.25, note=note)


CASES = (help_text, one_prediction, first_run)
