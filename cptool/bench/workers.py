"""Where trials run: in this process, in several, or on a Dask cluster."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import cloudpickle
from joblib import Parallel, delayed

from cptool.bench.results.provenance import Machine, this_machine
from cptool.cluster import connected
from cptool.errors import CptoolError

_DEATH = (
    "a worker died, perhaps for want of memory; the finished trials are saved, "
    "so run again to carry on, with fewer jobs or a lower rank"
)
_HARMLESS = (
    r"\d+ tasks ",  # joblib, on trials that Ctrl-C cancelled
    "A worker stopped while",  # joblib, on replacing a worker that grew by importing torch
    "Sending large graph",  # Dask, on trials that carry their entries
)

Calls = Iterator[Callable[[], Any]]
Results = Generator[Any, None, None]


class Workers(NamedTuple):
    machine: Machine
    run: Callable[[Calls], Results]
    """Takes calls only as workers come free, and gives their results as they finish."""


@contextmanager
def start_workers(jobs: int = 1, scheduler: str | None = None) -> Iterator[Workers]:
    if jobs < 1:
        raise CptoolError(f"jobs must be 1 or more, not {jobs}")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "|".join(_HARMLESS))
        if scheduler is None:
            yield Workers(this_machine(), partial(_run_here, jobs))
        else:
            with connected(scheduler) as client:
                machine = min(client.run(this_machine).values(), key=str)
                yield Workers(machine, partial(_run_on_cluster, client))


def _run_here(jobs: int, calls: Calls) -> Results:
    # Without max_nbytes, large arrays would arrive as read-only maps of temporary files.
    parallel = Parallel(
        jobs,
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    try:
        yield from parallel(delayed(call)() for call in calls)
    except BrokenExecutor as error:
        raise CptoolError(_DEATH) from error


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so each watches for that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run_on_cluster(client: Any, calls: Calls) -> Results:
    """Not through joblib, which scatters arguments where a killed worker loses them for good."""
    from distributed import KilledWorker, as_completed

    running = as_completed(loop=client.loop)

    def top_up() -> None:
        room = 2 * max(sum(client.nthreads().values()), 1) - running.count()
        for call in islice(calls, max(room, 0)):
            running.add(client.submit(run_packed, cloudpickle.dumps(call), pure=False))

    try:
        top_up()
        for future in running:
            yield future.result()
            top_up()
    except (KilledWorker, CancelledError) as error:
        raise CptoolError(_DEATH) from error


def run_packed(call: bytes) -> Any:
    """Dask would pickle a user's method by name, and a worker without its file would shut down."""
    return cloudpickle.loads(call)()
