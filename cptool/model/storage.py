"""Model files, whose format docs/model-files.md describes."""

import json
import logging
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cptool.errors import CptoolError
from cptool.files import check_outputs, is_model_file, keep_beside, kept_copies, locked, replacing
from cptool.files.writing import remove_drafts
from cptool.methods.contract import State
from cptool.methods.registry import METHODS
from cptool.model.archive import read_archive, stamp, write_archive
from cptool.model.encoder import Encoder, under
from cptool.model.migrations import MIGRATIONS
from cptool.model.model import Model

logger = logging.getLogger("cptool")

FORMAT_VERSION = len(MIGRATIONS) + 1

PathLike = str | os.PathLike[str]
_MOST_TO_REBUILD = 2**23  # bytes; a copy of more would raise a run's peak of memory
_MALFORMED = (LookupError, TypeError, ValueError, zipfile.BadZipFile)


def save_model(model: Model, path: PathLike) -> None:
    """Write the model in one atomic step. One that it did not come from is kept beside it."""
    target = Path(path).resolve()
    with claimed(path):
        there = stamp(target) if is_model_file(target) else None
        if there and model.stamps.get(target, there) != there:
            raise CptoolError(
                f"another run has saved {path} since this one read or wrote it; "
                "save to another path, or delete that file first"
            )
        header, state = {"format": FORMAT_VERSION, **model.header()}, model.state()
        _require_loadable(model, header, state, path)
        with replacing(path, model=True) as draft:
            write_archive(draft, header, state)
            earlier, kept = kept_copies(target), None
            if there not in model.stamps.values():
                kept = keep_beside(target, "this model was not resumed from it", draft)
        model.stamps[target] = stamp(target)
        if kept and earlier and (last := earlier[max(earlier)]) not in (kept, *model.stamps):
            _remove_if_superseded(last, model)


def _require_loadable(model: Model, header: dict[str, Any], state: State, path: PathLike) -> None:
    try:
        header = json.loads(json.dumps(header))
        if sum(array.nbytes for array in state.values()) <= _MOST_TO_REBUILD:
            Model.restored(header, state)
        else:
            encoder = Encoder(model.schema, model.method.timed)
            encoder.restore(under("encoder/", state), model.entries)
    except _MALFORMED as error:
        raise CptoolError(f"this model would not load ({error}), so {path} is unchanged") from error


def _remove_if_superseded(path: Path, model: Model) -> None:
    """Remove a model whose entries `model` has all learned, so that copies do not pile up."""
    with suppress(CptoolError, MemoryError):
        if model.has_learned_all_of(load_model(path, model.name)):
            path.unlink()
            logger.info(f"Removed {path}, as this model has learned all of its entries.")


def load_model(path: PathLike, method: str | None = None) -> Model:
    """A file never chooses code to run: a user's own `method` must be named by the user again."""
    path = Path(path)
    if not path.exists():
        raise CptoolError(f"there is no model {path}; --save writes one")
    if not is_model_file(path):
        raise CptoolError(f"{path} is not a cptool model, or is damaged; --save writes one")
    try:
        stamps = {path.resolve(): stamp(path)}
        header, state = read_archive(path)
        if header["format"] > FORMAT_VERSION:
            raise CptoolError(
                f"{path} has format {header['format']}, and this cptool reads up to format "
                f"{FORMAT_VERSION}; upgrade cptool"
            )
        if header["method"] not in METHODS and header["method"] != method:
            raise CptoolError(
                f"{path} was made with {header['method']!r}, which is not one of cptool's methods; "
                "if that is yours, and you trust its code to run, name it with --method"
            )
        for migrate in MIGRATIONS[header["format"] - 1 :]:
            migrate(header, state)
        return replace(Model.restored(header, state), stamps=stamps)
    except CptoolError:
        raise
    except _MALFORMED as error:
        raise CptoolError(f"{path} is not a whole cptool model ({error!r})") from error


def checkpoint_path(path: PathLike) -> Path:
    return Path(f"{os.fspath(path)}.checkpoint")


def remove_spent_checkpoint(model: Model, path: PathLike) -> None:
    """Remove the checkpoint beside `path`, if `model` holds all that it does."""
    if is_model_file(checkpoint := checkpoint_path(path)):
        if stamp(checkpoint) in model.stamps.values():
            checkpoint.unlink()
        else:
            _remove_if_superseded(checkpoint, model)


def load_to_resume(path: PathLike, method: str | None = None) -> Model:
    """The model, or the checkpoint of a run that was cut off before it first saved one."""
    checkpoint = checkpoint_path(path)
    if checkpoint.exists() and not Path(path).exists():
        logger.info(f"There is no {path} yet, so this carries on from {checkpoint}.")
        return load_model(checkpoint, method)
    return load_model(path, method)


@contextmanager
def claimed(path: PathLike | None) -> Iterator[None]:
    """Keep other runs from saving to `path`, and refuse at once if it cannot be saved to."""
    if path is None:
        yield
        return
    check_outputs([], model=path)
    refusal = f"another run is going to save {path}; wait for it, or save to another path"
    with locked(Path(path), refusal, nests=True):
        remove_drafts(Path(path))
        yield
