"""Model files, whose format docs/model-files.md describes."""

import logging
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cptool.errors import CptoolError
from cptool.files import replacing
from cptool.model.archive import is_archive, read_archive, write_archive
from cptool.model.model import Model

log = logging.getLogger("cptool")

FORMAT_VERSION = 1

PathLike = str | os.PathLike[str]


def is_model_file(path: PathLike) -> bool:
    """Whether the file is a model, judged by its first bytes."""
    return is_archive(Path(path))


def save_model(model: Model, path: PathLike) -> None:
    """Write the model in one atomic step."""
    with claimed(path), replacing(path) as draft:
        write_archive(draft, {"format": FORMAT_VERSION, **model.header()}, model.state())


def load_model(path: PathLike) -> Model:
    path = Path(path)
    if not path.exists():
        raise CptoolError(f"there is no model {path}; --save writes one")
    if not is_archive(path):
        raise CptoolError(f"{path} is not a cptool model, or is damaged; --save writes one")
    try:
        header, state = read_archive(path)
        if header["format"] > FORMAT_VERSION:
            raise CptoolError(
                f"{path} has format {header['format']}, and this cptool reads up to format "
                f"{FORMAT_VERSION}; upgrade cptool"
            )
        return Model.restored(header, state)
    except CptoolError:
        raise
    except (LookupError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise CptoolError(f"{path} is not a whole cptool model ({error!r})") from error


def checkpoint_path(path: PathLike) -> Path:
    return Path(f"{os.fspath(path)}.checkpoint")


def load_to_resume(path: PathLike) -> Model:
    """The model, or the checkpoint of a run that was cut off before it first saved one."""
    checkpoint = checkpoint_path(path)
    if checkpoint.exists() and not Path(path).exists():
        log.info(f"There is no {path} yet, so this carries on from {checkpoint}.")
        return load_model(checkpoint)
    if checkpoint.exists():
        log.info(f"An unfinished run left {checkpoint}; to keep its work, resume from that.")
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
        lock.release()


def _require_replaceable(target: Path) -> None:
    # A slip such as `--save ratings.csv` must not cost the user their data.
    if target.exists() and not is_archive(target):
        if not target.is_file() or target.stat().st_size:
            raise CptoolError(f"{target} exists and is not a model; save to another path")
