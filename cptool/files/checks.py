"""What may be written where. Commands ask before they start their work."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cptool.errors import CptoolError

PathLike = str | os.PathLike[str]

MODEL_HEADER = "cptool.json"
_FIRST_NAME_AT = 30  # where a zip file names its first member
_OUR_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".parquet", ".pq", ".png", ".pdf", ".svg")


@contextmanager
def naming_failures(target: PathLike) -> Iterator[None]:
    """Turn an OSError into a message that names the file which the user asked for."""
    try:
        yield
    except OSError as error:
        raise CptoolError(f"cannot write {target}: {error.strerror or error}") from error


def is_model_file(path: PathLike) -> bool:
    """Whether the file starts as a model does. It may still be damaged."""
    start = _start_of(Path(path))
    return start.startswith(b"PK") and start.startswith(MODEL_HEADER.encode(), _FIRST_NAME_AT)


def _start_of(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(1024)


def is_stream(path: Path) -> bool:
    """Such as /dev/null, which must be written to and not replaced."""
    return path.is_char_device() or path.is_fifo()


def require_same_kind(path: Path, model: bool) -> None:
    """A slip such as `--save ratings.csv` or `--out live.model` must cost nothing."""
    start = _start_of(path)
    if path.is_dir():
        raise CptoolError(f"{path} is a folder; name a file")
    if model and (is_stream(path) or (start and not is_model_file(path))):
        raise CptoolError(f"{path} exists and is not a model; save to another path")
    if not model and is_model_file(path):
        raise CptoolError(f"{path} is a model, which only a model may replace; name another file")
    if not model and b"\0" in start and path.suffix.lower() not in _OUR_SUFFIXES:
        raise CptoolError(f"{path} exists and is not a table; name another file")


def require_writable(path: Path, model: bool = False) -> None:
    with naming_failures(path):
        require_same_kind(path, model)
        if is_stream(path):
            return
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError("it is read-only")
        nearest = next(folder for folder in path.resolve().parents if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()


def check_outputs(
    inputs: Iterable[PathLike | None], *outputs: PathLike | None, model: PathLike | None = None
) -> None:
    """Refuse typed names that would replace an input, each other or another kind of file.

    `outputs` are tables and figures. An input may be a folder of parts, or - for standard input.
    """
    read = [os.fspath(name) for name in inputs if name]
    written = [(Path(name), False) for name in outputs if name and os.fspath(name) != "-"]
    taken: set[str] = set()
    for path, is_model in written + ([(Path(model), True)] if model else []):
        if not is_stream(path):
            if any(_is_part_of(path, name) for name in read):
                raise CptoolError(f"{path} is also an input, or in one; write to another file")
            if (place := str(path.resolve()).casefold()) in taken:  # some disks ignore case
                raise CptoolError(f"{path} is named for two outputs; give each its own name")
            taken.add(place)
        require_writable(path, is_model)


def _is_part_of(path: Path, name: str) -> bool:
    if name != "-" and Path(name).is_dir():
        return path.resolve().is_relative_to(Path(name).resolve())
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(0) if name == "-" else Path(name).stat())
    return False
