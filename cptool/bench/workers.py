"""Where cells run: in this process, in several, or on a Dask cluster."""

from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from joblib import Parallel, parallel_config

from cptool.bench.provenance import Machine, this_machine
from cptool.errors import CptoolError

CONNECT_SECONDS = 15
WAIT_FOR_WORKER_SECONDS = 300


@dataclass
class Workers:
    machine: Machine
    jobs: int
    deaths: tuple[type[Exception], ...] = (BrokenExecutor,)

    def run(self, calls: Iterable[Any]) -> Iterator[Any]:
        """The results of joblib's delayed calls, as each finishes."""
        # Without max_nbytes, large arrays would arrive as read-only maps of temporary files.
        parallel = Parallel(
            self.jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        try:
            yield from parallel(calls)
        except self.deaths as error:
            raise CptoolError(
                "a worker died, perhaps for want of memory; the finished cells are saved, "
                "so run again to carry on, with fewer jobs or a lower rank"
            ) from error


@contextmanager
def start_workers(jobs: int = 1, scheduler: str | None = None) -> Iterator[Workers]:
    if jobs < 1:
        raise CptoolError(f"jobs must be 1 or more, not {jobs}")
    if scheduler is None:
        yield Workers(this_machine(), jobs)
        return
    try:
        import dask
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise CptoolError("--scheduler needs Dask: install cptool's [dask] extra") from error
    # Each cell carries its entries. Data scattered ahead would be lost with a killed worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        try:
            client = Client(scheduler, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise CptoolError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
        with client, parallel_config("dask"):
            yield Workers(_cluster_machine(client), -1, (KilledWorker,))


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
