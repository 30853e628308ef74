"""Reaching a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cptool.errors import CptoolError, NotApplicable

CONNECT_SECONDS = 10
WAIT_FOR_WORKER_SECONDS = 300


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`, once it and its workers have this very code."""
    try:
        from distributed import Client
    except ImportError as error:
        raise NotApplicable("a scheduler needs Dask: install cptool's [dask] extra") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CptoolError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    except Exception as error:  # whatever another Dask raises on our greeting
        raise _mismatch(error) from error
    with client:
        _require_same_code(client)
        yield client


def _mismatch(error: Exception) -> CptoolError:
    return CptoolError(
        f"the cluster cannot run cptool ({error!r}); give it this version of Python and Dask"
    )


def _require_same_code(client: Any) -> None:
    def code() -> str | None:
        # As a local function it travels whole, and so runs where there is no cptool.
        from hashlib import sha256
        from importlib.util import find_spec
        from pathlib import Path

        if not (found := find_spec("cptool")) or not found.origin:
            return None
        sources = sorted(Path(found.origin).parent.rglob("*.py"))
        return sha256(repr([path.read_text("utf-8") for path in sources]).encode()).hexdigest()

    def require(theirs: str | None, who: str) -> None:
        if theirs != ours:
            raise CptoolError(
                f"{who} has {'another version of' if theirs else 'no'} cptool; "
                "install this version on the scheduler and on every worker"
            )

    ours = code()
    try:
        require(client.run_on_scheduler(code), "the Dask scheduler")
        client.wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)
        for worker, theirs in client.run(code).items():
            require(theirs, f"the Dask worker {worker}")
    except CptoolError:
        raise
    except TimeoutError as error:
        raise CptoolError(f"no worker joined the cluster in {WAIT_FOR_WORKER_SECONDS} s") from error
    except Exception as error:  # whatever another Python or Dask raises on our function
        raise _mismatch(error) from error
