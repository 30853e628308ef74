"""Writes that either finish or leave the target as it was."""

import glob
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from cptool.errors import CptoolError
from cptool.files.checks import (
    PathLike,
    is_stream,
    naming_failures,
    require_same_kind,
    require_writable,
)
from cptool.files.keeping import keep_beside
from cptool.files.locking import locked
from cptool.files.record import RECORD, UNSURE, Record, digest

_LONGEST_STEM = 50  # leaves room for a draft's longer name
_guarded_folder: ContextVar[Path | None] = ContextVar("guarded_folder", default=None)


@contextmanager
def replacing(target: PathLike, model: bool = False) -> Iterator[Path]:
    """Yield a path to write to, and move it over `target` only if the block succeeds."""
    path, folder = Path(target), _guarded_folder.get()
    with naming_failures(target):
        require_same_kind(path, model)
        if is_stream(path):
            yield path
            return
        with _draft_of(path.resolve()) as draft:
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            if folder and path.is_relative_to(folder):
                _replace_own(folder, path.relative_to(folder).as_posix(), draft)
            else:
                draft.replace(path.resolve())


@contextmanager
def _draft_of(final: Path) -> Iterator[Path]:
    stem = final.stem[:_LONGEST_STEM]
    draft = final.with_name(f".{stem}.{secrets.token_hex(4)}.part{final.suffix}")
    final.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.touch()
        if final.exists():
            shutil.copymode(final, draft)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Those that a killed run left. Only for one who holds the lock on `path`."""
    final = path.resolve()
    pattern = f".{glob.escape(final.stem)}.{'[0-9a-f]' * 8}.part{glob.escape(final.suffix)}"
    for draft in final.parent.glob(pattern):
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_only_own(
    folder: PathLike,
    names: Iterable[str],
    recognised: Callable[[Record], Iterable[str]] = lambda record: (),
) -> Iterator[None]:
    """Within this, what is written under `folder` replaces only cptool's own unchanged output.

    `names` are checked at once. `recognised` names files that are cptool's by their contents,
    whatever the record says. They may be replaced too, and are then kept.
    """
    folder, names = Path(folder), list(names)
    if folder.is_file():
        raise CptoolError(f"{folder} is a file; name a folder")
    record = Record(folder)
    unsure = [it for it in recognised(record) if (folder / it).is_file()]
    unsure = [name for name in unsure if not record.vouches_for(name)]
    record.require_own([name for name in names if name not in unsure])
    for name in names:
        require_writable(folder / name)
    if unsure:
        with naming_failures(folder), locked(record.path):
            record = Record(folder)
            record.digests.update({name: {UNSURE} for name in unsure})
            _write(record)
    token = _guarded_folder.set(folder)
    try:
        yield
    finally:
        _guarded_folder.reset(token)


def _replace_own(folder: Path, name: str, draft: Path) -> None:
    """The record vouches for the old file and the new one, wherever a crash comes."""
    final, new = (folder / name).resolve(), digest(draft)
    with locked(folder / RECORD):
        record = Record(folder)
        if not record.vouches_for(name):
            record.require_own([name])
            keep_beside(final, "it may have been changed by hand", draft)
        record.digests[name].add(new)
        _write(record)
        draft.replace(final)
        record.digests[name] = {new}
        _write(record)


def _write(record: Record) -> None:
    with _draft_of(record.path) as draft:
        draft.write_text(record.text(), "utf-8")
        draft.replace(record.path)
