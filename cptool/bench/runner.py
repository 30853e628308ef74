"""A whole benchmark: find the cells that a folder lacks, run them, and save each as it ends."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from cptool.bench.contenders import contender, is_own, own_sources, send_by_value
from cptool.bench.datasets import Dataset, Problems
from cptool.bench.grid import Cell, Grid
from cptool.bench.provenance import Machine, Provenance, digest
from cptool.bench.report.outputs import Report, write_statistics
from cptool.bench.runs import Run
from cptool.bench.store import Store, locked
from cptool.bench.trial import run_cell
from cptool.bench.workers import start_workers

log = logging.getLogger("cptool")
_split_of = attrgetter("test_ratio", "split", "repeat")


def run_bench(
    grid: Grid,
    datasets: Sequence[Dataset],
    folder: Path,
    jobs: int = 1,
    scheduler: str | None = None,
    afresh: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """Add the grid's missing cells to `folder`, and write the statistics of all that it holds."""
    cells = {dataset: grid.cells(dataset) for dataset in datasets}
    total = sum(map(len, cells.values()))
    for name in filter(is_own, grid.methods):
        send_by_value(name)
    with locked(folder), start_workers(jobs, scheduler) as workers:
        store = Store(folder, _provenance(grid, datasets, workers.machine), afresh)
        missing = {data: [c for c in cells[data] if c not in store.runs] for data in datasets}
        done = total - sum(map(len, missing.values()))
        log.info(f"Cells: {total - done:,} to run, {done:,} already done.")
        on_progress(done, total)
        with closing(workers.run(_calls(missing, grid.seed))) as runs:
            for count, run in enumerate(runs, done + 1):
                store.add(run)
                on_progress(count, total)
        return write_statistics(folder)


def _provenance(grid: Grid, datasets: Sequence[Dataset], machine: Machine) -> Provenance:
    methods = {
        name: digest(path.read_bytes() for path in own_sources(name))
        for name in filter(is_own, grid.methods)
    }
    return Provenance(machine, grid.seed, {data.name: data.digest() for data in datasets}, methods)


def _calls(cells: dict[Dataset, list[Cell]], seed: int) -> Iterator[Callable[[], Run]]:
    """Made as workers come free, so that one split at a time is in memory."""
    for dataset in cells:
        for (ratio, split, repeat), sharing in groupby(cells[dataset], _split_of):
            problems = Problems(dataset, ratio, split, seed + repeat)
            for cell in sharing:
                kind = contender(cell.method)
                yield partial(run_cell, cell, kind, problems.suited_to(kind, cell.noise), seed)
