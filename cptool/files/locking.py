"""Locks between processes that leave no file behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cptool.errors import CptoolError
from cptool.files.checks import naming_failures


@contextmanager
def locked(path: Path, refusal: str | None = None, nests: bool = False) -> Iterator[None]:
    """Keep other runs from `path`. Wait for one that has it, or raise the `refusal` if given.

    If it `nests`, the thread that has it may take it again.
    """
    from filelock import FileLock, Timeout

    target = path.resolve()
    lock = FileLock(
        target.with_name(f".{target.name}.lock"), blocking=not refusal, is_singleton=nests
    )
    with naming_failures(path):
        try:
            lock.acquire()
        except Timeout:
            raise CptoolError(refusal) from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:  # safe, as filelock checks that what it locked is still there
            Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()
