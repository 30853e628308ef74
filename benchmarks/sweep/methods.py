"""Each method's learning and predicting, on entries that are already numbered."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Bench, Row, best_seconds, libmf_epoch, timed
from benchmarks.inputs import Input, with_time
from benchmarks.sweep.cases import SWEEPS, Case, fixed_work, sizes, usual
from cptool.bench.datasets import Problem
from cptool.entries import Entries
from cptool.errors import CptoolError
from cptool.methods.registry import (
    DEFAULT_FIT,
    DEFAULT_STREAM,
    DEFAULT_TIME_FIT,
    METHODS,
    method_class,
)
from cptool.methods.settings import Settings
from cptool.methods.time.trajectories import suits_trajectories
from cptool.model.learner import Learner
from cptool.model.training.fitting import PART_SIZE

DEFAULTS = DEFAULT_STREAM, DEFAULT_FIT, "bscp-time", DEFAULT_TIME_FIT
OTHER_SHAPES = ((2, 3), (2, 64), (4, 32), (5, 10))
LARGEST_CORE = 100_000
TIME_STEPS = 200
SMALLEST_TRY = 10_000
MOST_PREDICTIONS = 200_000
GATHER = "gathering each entry's factor rows"


def methods(bench: Bench) -> Iterator[Row]:
    grid = [(data, 10) for data in sizes(bench)]
    grid += [(usual(bench, order), rank) for order, rank in bench.scale(OTHER_SHAPES, [(2, 3)])]
    for data, rank in grid:
        entries = data.entries()
        floors = Floors(data, entries, rank)
        for name in METHODS:
            case = Case("learn", name, data, rank)
            if "tucker" in name and (core := rank**entries.order) > LARGEST_CORE:
                yield case.skipped(f"every entry would visit a core of {core:,} numbers")
                continue
            if name == DEFAULT_TIME_FIT and not suits_trajectories(
                with_time(entries[:PART_SIZE], TIME_STEPS)
            ):
                yield case.skipped("for such data, fit takes time as one more mode")
                continue
            patience = math.inf if name in DEFAULTS else 6 if data.name == "large" else 2
            try:
                yield from _measure(case, entries, floors, patience)
            except CptoolError as error:
                yield case.skipped(str(error))


class Floors:
    """Seconds per entry that the fastest peer, or bare memory access, takes."""

    def __init__(self, data: Input, entries: Entries, rank: int) -> None:
        sample = entries[:1_000_000]
        tables = [np.ones((size, rank), np.float32) for size in data.shape]

        def gather() -> None:
            for block in sample.batches(4096):
                for table, index in zip(tables, block.index.T, strict=True):
                    table.take(index, axis=0)

        self.gather = best_seconds(gather) / len(sample)
        self.learner, self.learn = GATHER, self.gather
        if entries.order == 2:
            epoch = libmf_epoch(Problem(sample, sample, None, False), rank)
            self.learner, self.learn = "a further epoch of LIBMF", epoch / len(sample)


def _measure(case: Case, entries: Entries, floors: Floors, patience: float) -> Iterator[Row]:
    kind = method_class(case.method)
    method, learned, seconds = _learn_what_time_allows(case, entries, patience)
    floor = floors.learn * len(learned) * (1 if kind.one_pass else SWEEPS)
    row = case.row(len(learned), seconds, floors.learner, floor)
    if len(learned) < len(entries):
        row["note"] = f"cut short to keep near {patience} s, so the cost per node weighs more"
    yield row
    cells = learned[-MOST_PREDICTIONS:]
    if kind.timed:  # a filter answers only about the present
        cells.time = np.full(len(cells), cells.time[-1])
    seconds = best_seconds(lambda: method.predict(cells), patience=0.1)
    predicting = Case("predict", case.method, case.data, case.rank)
    yield predicting.row(len(cells), seconds, GATHER, floors.gather * len(cells))


def _learn_what_time_allows(
    case: Case, entries: Entries, patience: float
) -> tuple[Learner, Entries, float]:
    """A hundredth of the entries, a tenth, then all, while the next looks quick enough."""
    kind = method_class(case.method)
    settings = Settings(case.rank, threads=1, **fixed_work(case.method))

    def learn(some: Entries) -> tuple[Learner, Entries, float]:
        some = with_time(some, TIME_STEPS) if kind.timed else some
        method = Learner(kind(some.order, settings))
        return method, some, timed(partial(method.fit, some))[0]

    learn(Input("warm-up", (2,) * entries.order, TIME_STEPS).entries())
    before = 0.0
    parts = (1,) if patience == math.inf else (100, 10, 1)
    for count in sorted({max(len(entries) // part, SMALLEST_TRY) for part in parts}):
        method, learned, seconds = learn(entries[:count])
        # One try cannot tell the cost of the entries from that of the nodes, so it gets more rope.
        if seconds + (10 if before else 2) * (seconds - before) > patience:
            break
        before = seconds
    return method, learned, seconds
