"""Where trials run: in this process, in several, or on a Dask cluster."""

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

WAIT_FOR_WORKER_SECONDS = 300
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
                yield Workers(_cluster_machine(client), partial(_run_on_cluster, client))


def _run_here(jobs: int, calls: Calls) -> Results:
    # Without max_nbytes, large arrays would arrive as read-only maps of temporary files.
    parallel = Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    try:
        yield from parallel(delayed(call)() for call in calls)
    except BrokenExecutor as error:
        raise CptoolError(_DEATH) from error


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


def _cluster_machine(client: Any) -> Machine:
    """One worker's description, once all are known to run this very code."""
    try:
        client.wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)
        machines: list[Machine] = list(client.run(this_machine).values())
    except (TimeoutError, ImportError) as error:
        raise CptoolError(f"the cluster needs a worker with cptool installed: {error}") from error
    if {machine.code for machine in machines} != {this_machine().code}:
        raise CptoolError("a worker has another version of cptool; install this one on them all")
    return min(machines, key=str)
