"""A whole benchmark: find the trials that a folder lacks, run them, and save each as it ends."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from cptool.bench.contenders import contender, own_sources, send_by_value
from cptool.bench.datasets import Dataset, Problems
from cptool.bench.grid import Grid, Trial
from cptool.bench.report.outputs import (
    EVERYTHING,
    STATISTICS,
    Report,
    results_folder,
    write_statistics,
)
from cptool.bench.report.views import Selection
from cptool.bench.results.provenance import PROVENANCE_FILE, Machine, Provenance, digest
from cptool.bench.results.runs import RUNS_FILE, Run
from cptool.bench.results.store import Store, locked
from cptool.bench.splits import Split
from cptool.bench.trial import run_trial
from cptool.bench.workers import start_workers
from cptool.methods.registry import is_own

logger = logging.getLogger("cptool")
_split_of = attrgetter("test_ratio", "split", "repeat")


def run_bench(
    grid: Grid,
    datasets: Sequence[Dataset],
    folder: Path,
    jobs: int = 1,
    scheduler: str | None = None,
    afresh: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    selection: Selection = EVERYTHING,
) -> Report:
    """Add the grid's missing trials to `folder`, and write the statistics of all that it holds."""
    trials = {dataset: grid.trials(dataset) for dataset in datasets}
    total = sum(map(len, trials.values()))
    for name in filter(is_own, grid.methods):
        send_by_value(name)
    names = [RUNS_FILE, PROVENANCE_FILE, *STATISTICS]
    with results_folder(folder, names), locked(folder), start_workers(jobs, scheduler) as workers:
        store = Store(folder, _provenance(grid, datasets, workers.machine), afresh)
        missing = {data: [c for c in trials[data] if c not in store.runs] for data in datasets}
        done = total - sum(map(len, missing.values()))
        logger.info(f"Trials: {total - done:,} to run, {done:,} already done.")
        on_progress(done, total)
        with closing(workers.run(_calls(missing, grid.seed))) as runs:
            for count, run in enumerate(runs, done + 1):
                store.add(run)
                on_progress(count, total)
        return write_statistics(folder, selection)


def _provenance(grid: Grid, datasets: Sequence[Dataset], machine: Machine) -> Provenance:
    methods = {
        name: digest(path.read_bytes() for path in own_sources(name))
        for name in filter(is_own, grid.methods)
    }
    entries = {name: it for data in datasets for name, it in data.digests().items()}
    return Provenance(machine, grid.seed, entries, methods)


def _calls(trials: dict[Dataset, list[Trial]], seed: int) -> Iterator[Callable[[], Run]]:
    """Made as workers come free, so that one split at a time is in memory."""
    for dataset in trials:
        for (ratio, split, repeat), sharing in groupby(trials[dataset], _split_of):
            problems = Problems(dataset, Split.named(split), ratio, seed, repeat)
            for trial in sharing:
                kind = contender(trial.method)
                yield partial(run_trial, trial, kind, problems.suited_to(kind), seed)
