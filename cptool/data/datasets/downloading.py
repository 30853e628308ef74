"""Fetching a data set's source file, and never keeping one that fails its checksum."""

import hashlib
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from cptool.data.datasets.catalogue import NamedDataset, Origin, data_folder
from cptool.errors import CptoolError
from cptool.files import replacing

logger = logging.getLogger("cptool")

ATTEMPTS = 3
RETRY_SECONDS = 1.0
TIMEOUT_SECONDS = 20

Folder = str | os.PathLike[str] | None
Progress = Callable[[float | None], None]


class _Failed(Exception):
    def __init__(self, cause: str, passing: bool = False) -> None:
        super().__init__(cause)
        self.passing = passing


def download(
    dataset: NamedDataset,
    data_dir: Folder = None,
    mirror: Folder = None,
    progress: Progress = lambda fraction: None,
) -> tuple[Origin, Path]:
    """A verified source file: one that is here already, the mirror's, or its publisher's."""
    folder = data_folder(data_dir) / "downloads"
    for origin in dataset.sources:
        if (folder / origin.file).is_file() and matches(folder / origin.file, origin.checksum):
            return origin, folder / origin.file
    failures = [
        f"{folder / origin.file}: wrong checksum"
        for origin in dataset.sources
        if (folder / origin.file).exists()
    ]
    for origin, place in _places(dataset, mirror or os.environ.get("CPTOOL_MIRROR")):
        try:
            _fetch_with_retries(place, folder / origin.file, origin.checksum, progress)
            return origin, folder / origin.file
        except _Failed as failure:
            failures.append(f"{place}: {failure}")
    files = " or ".join(origin.file for origin in dataset.sources)
    tried = "".join(f"\n  {failure}" for failure in failures)
    raise CptoolError(f"cannot get {dataset.name}; put {files} in {folder} by hand. Tried:{tried}")


def matches(path: Path, checksum: str) -> bool:
    """`checksum` is "algorithm:hex". "git" is the id that git gives a file's contents."""
    algorithm, _, expected = checksum.partition(":")
    digest = hashlib.new("sha1" if algorithm == "git" else algorithm, usedforsecurity=False)
    if algorithm == "git":
        digest.update(b"blob %d\0" % path.stat().st_size)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == expected.lower()


def _places(dataset: NamedDataset, mirror: Folder) -> Iterator[tuple[Origin, str]]:
    if mirror:
        for origin in dataset.sources:
            yield origin, f"{os.fspath(mirror).rstrip('/')}/{origin.file}"
    for origin in dataset.sources:
        yield origin, origin.url


def _fetch_with_retries(place: str, target: Path, checksum: str, progress: Progress) -> None:
    for attempt in range(1, ATTEMPTS + 1):
        try:
            with replacing(target) as draft:
                _fetch(place, draft, progress)
                if not matches(draft, checksum):
                    raise _Failed("wrong checksum", passing=_is_url(place))
            return
        except _Failed as failure:
            if not failure.passing or attempt == ATTEMPTS:
                raise
            logger.info(f"{place}: {failure}; trying again")
            time.sleep(RETRY_SECONDS * attempt)


def _is_url(place: str) -> bool:
    return place.startswith(("http://", "https://"))


def _fetch(place: str, draft: Path, progress: Progress) -> None:
    if not _is_url(place):
        source = Path(place.removeprefix("file://")).expanduser()
        if not source.is_file():
            raise _Failed("no such file")
        shutil.copyfile(source, draft)
        return
    import requests

    try:
        with requests.get(place, stream=True, timeout=TIMEOUT_SECONDS) as reply:
            if not reply.ok:
                status = reply.status_code
                raise _Failed(f"HTTP {status}", passing=status >= 500 or status in (408, 429))
            size = int(reply.headers.get("Content-Length", 0))
            with draft.open("wb") as file:
                for chunk in reply.iter_content(1 << 16):
                    file.write(chunk)
                    progress(min(file.tell() / size, 1) if size else None)
    except requests.RequestException as error:
        raise _Failed(f"the connection failed ({type(error).__name__})", passing=True) from error
