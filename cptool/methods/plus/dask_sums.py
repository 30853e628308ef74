"""Adding up a sweep's statistics on a Dask cluster. Entries travel once, and nodes each sweep."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import Any

from cptool.entries import Array, Entries
from cptool.errors import CptoolError
from cptool.kernels.plus.sweep import Totals
from cptool.methods.plus.sums import LocalSums, Request, ThreadPool

_ATTEMPTS = 5
_PATIENCE_SECONDS = 60


class DaskSums:
    """Each worker keeps its parts. Those of a worker that dies are sent again to the others."""

    def __init__(self, client: Any, parts: Sequence[Entries], counts: Sequence[Array]) -> None:
        self._client, self._parts, self._counts = client, parts, counts
        self._placed: dict[int, Any] = {}

    def add_up(self, request: Request) -> Totals:
        from distributed import KilledWorker

        for _ in range(_ATTEMPTS):
            try:
                return self._attempt(request)
            except (CancelledError, KilledWorker, OSError) as error:
                failure = error
        raise CptoolError(f"the cluster lost its workers {_ATTEMPTS} times in a row: {failure}")

    def _attempt(self, request: Request) -> Totals:
        client, parts_of = self._client, self._place_parts()
        shared = client.scatter(_Job(request, self._counts), hash=False)
        tasks = [
            client.submit(_add_up_here, shared, *parts, workers=[worker], allow_other_workers=True)
            for worker, parts in parts_of.items()
        ]
        statistics, misfits = map(_writable, tasks.pop().result())
        while tasks:
            totals = tasks.pop().result()
            statistics += totals.statistics
            misfits += totals.misfits
        return Totals(statistics, misfits)

    def _place_parts(self) -> dict[str, list[Any]]:
        """The parts on each worker, after sending any that none has to the least loaded."""
        client = self._client
        client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        workers = sorted(client.nthreads())
        alive = [future for future in self._placed.values() if future.status == "finished"]
        holders = client.who_has(alive) if alive else {}
        parts_of: dict[str, list[Any]] = defaultdict(list)
        for number in range(len(self._parts)):
            held_by = holders.get(self._placed[number].key) if number in self._placed else None
            worker = min(held_by) if held_by else min(workers, key=lambda w: len(parts_of[w]))
            if not held_by:
                self._placed[number] = client.scatter(
                    self._parts[number], workers=[worker], hash=False
                )
            parts_of[worker].append(self._placed[number])
        return {worker: parts for worker, parts in parts_of.items() if parts}


class _Job:
    """Not a tuple, which Dask would take apart."""

    def __init__(self, request: Request, counts: Sequence[Array]) -> None:
        self.request, self.counts = request, counts


def _writable(array: Array) -> Array:
    """Arrays may come off the wire read-only, which kernels do not take."""
    return array if array.flags.writeable else array.copy()


def _add_up_here(job: _Job, *parts: Entries) -> Totals:
    from distributed import get_worker

    modes, noises = tuple(map(_writable, job.request.modes)), _writable(job.request.noises)
    pool = ThreadPool(get_worker().state.nthreads)
    with pool.executor:
        sums = LocalSums([part[:] for part in parts], job.counts, pool)
        return sums.add_up(job.request._replace(modes=modes, noises=noises))
