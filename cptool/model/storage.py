"""Model files, whose format docs/model-files.md describes."""

import logging
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cptool.errors import CptoolError
from cptool.files import replacing
from cptool.model.archive import is_archive, read_archive, stamp, write_archive
from cptool.model.migrations import MIGRATIONS
from cptool.model.model import Model

logger = logging.getLogger("cptool")

FORMAT_VERSION = len(MIGRATIONS) + 1

PathLike = str | os.PathLike[str]


def is_model_file(path: PathLike) -> bool:
    """Whether the file is a model, judged by its first bytes."""
    return is_archive(Path(path))


def save_model(model: Model, path: PathLike) -> None:
    """Write the model in one atomic step."""
    target = Path(path).resolve()
    with claimed(path):
        if target in model.stamps and is_archive(target) and stamp(target) != model.stamps[target]:
            raise CptoolError(
                f"another run has saved {path} since this one read or wrote it; "
                "save to another path, or delete that file first"
            )
        with replacing(path) as draft:
            write_archive(draft, {"format": FORMAT_VERSION, **model.header()}, model.state())
        model.stamps[target] = stamp(target)


def load_model(path: PathLike) -> Model:
    path = Path(path)
    if not path.exists():
        raise CptoolError(f"there is no model {path}; --save writes one")
    if not is_archive(path):
        raise CptoolError(f"{path} is not a cptool model, or is damaged; --save writes one")
    try:
        stamps = {path.resolve(): stamp(path)}
        header, state = read_archive(path)
        if header["format"] > FORMAT_VERSION:
            raise CptoolError(
                f"{path} has format {header['format']}, and this cptool reads up to format "
                f"{FORMAT_VERSION}; upgrade cptool"
            )
        for migrate in MIGRATIONS[header["format"] - 1 :]:
            migrate(header, state)
        return replace(Model.restored(header, state), stamps=stamps)
    except CptoolError:
        raise
    except (LookupError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise CptoolError(f"{path} is not a whole cptool model ({error!r})") from error


def checkpoint_path(path: PathLike) -> Path:
    return Path(f"{os.fspath(path)}.checkpoint")


def remove_own_checkpoint(model: Model, path: PathLike) -> None:
    """Remove the checkpoint beside `path`, if this model wrote it or came from it."""
    if checkpoint_path(path).resolve() in model.stamps:
        checkpoint_path(path).unlink(missing_ok=True)


def load_to_resume(path: PathLike) -> Model:
    """The model, or the checkpoint of a run that was cut off before it first saved one."""
    checkpoint = checkpoint_path(path)
    if checkpoint.exists() and not Path(path).exists():
        logger.info(f"There is no {path} yet, so this carries on from {checkpoint}.")
        return load_model(checkpoint)
    return load_model(path)


@contextmanager
def claimed(path: PathLike | None) -> Iterator[None]:
    """Keep other runs from saving to `path`, and refuse at once if it cannot be saved to."""
    if path is None:
        yield
        return
    from filelock import FileLock, Timeout

    target = Path(path).resolve()
    _require_replaceable(target)
    lock = FileLock(target.with_name(f".{target.name}.lock"), blocking=False, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise CptoolError(
            f"another run is going to save {path}; wait for it, or save to another path"
        ) from None
    except OSError as error:
        raise CptoolError(f"cannot write {path}: {error.strerror or error}") from error
    try:
        yield
    finally:
        if lock.lock_counter == 1:  # filelock will not take a file that was removed while held
            Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()


def _require_replaceable(target: Path) -> None:
    # A slip such as `--save ratings.csv` must not cost the user their data.
    empty = target.is_file() and not target.stat().st_size
    if target.exists() and not empty and not is_archive(target):
        raise CptoolError(f"{target} exists and is not a model; save to another path")
