"""Reaching a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cptool.errors import CptoolError, NotApplicable

CONNECT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise NotApplicable("a scheduler needs Dask: install cptool's [dask] extra") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CptoolError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield client
