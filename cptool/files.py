"""Writes that either finish or leave the target as it was."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cptool.errors import CptoolError


@contextmanager
def replacing(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, and move it over `target` only if the block succeeds."""
    if Path(target).is_char_device() or Path(target).is_fifo():
        yield Path(target)  # such as /dev/stdout, which must be written to and not replaced
        return
    final = Path(target).resolve()
    draft = final.with_name(f".{final.stem}.{secrets.token_hex(4)}.part{final.suffix}")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        if final.exists():
            shutil.copymode(final, draft)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(final)
    except OSError as error:
        raise CptoolError(f"cannot write {target}: {error.strerror or error}") from error
    finally:
        if draft.exists():
            draft.unlink()
