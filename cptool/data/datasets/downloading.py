"""Fetching a data set's source file with pooch, which keeps only one that passes its checksum."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests

from cptool.data.datasets.catalogue import Folder, NamedDataset, Origin, data_folder
from cptool.errors import CptoolError
from cptool.files import keep_beside

RETRIES = 2
_CREDENTIALS = re.compile(r"(?<=//).*@|^[^/]*:[^/]*@")


class _GitBlob(bytearray):
    """The id that git gives a file's contents. It hashes their length first, so it holds them."""

    update = bytearray.extend

    def hexdigest(self) -> str:
        return hashlib.sha1(b"blob %d\0" % len(self) + self, usedforsecurity=False).hexdigest()


pooch.hashes.ALGORITHMS_AVAILABLE["git"] = _GitBlob
pooch.get_logger().setLevel("WARNING")


@dataclass
class _Bar:
    """The part of tqdm's interface that pooch uses."""

    show: Callable[[float | None], None]
    total: int = 0
    done: int = 0
    reset = close = staticmethod(lambda: None)

    def update(self, size: int) -> None:
        self.done += size
        self.show(min(self.done / self.total, 1) if self.total else None)


def download(
    dataset: NamedDataset,
    data_dir: Folder = None,
    mirror: Folder = None,
    progress: Callable[[float | None], None] = lambda fraction: None,
) -> tuple[Origin, Path]:
    """A verified source file: one that is here already, the mirror's, or its publisher's."""
    folder, failures = data_folder(data_dir) / "downloads", []
    for origin in dataset.sources:
        if (path := folder / origin.file).is_file():
            if pooch.hashes.hash_matches(path, origin.checksum):
                return origin, path
            keep_beside(path, "its checksum is wrong")
            failures.append(f"{path}: wrong checksum")
    places = [(origin, origin.url) for origin in dataset.sources]
    if mirror := os.fspath(mirror or os.environ.get("CPTOOL_MIRROR", "")).rstrip("/"):
        places[:0] = [(origin, f"{mirror}/{origin.file}") for origin in dataset.sources]
    for origin, place in places:
        try:
            return origin, _fetch(origin, place, folder, progress)
        except requests.RequestException as error:  # its message may hold the password
            status = getattr(error.response, "status_code", None)
            cause = (
                f"HTTP {status}" if status else f"the connection failed ({type(error).__name__})"
            )
        except OSError as error:
            cause = error.strerror or str(error)
        except ValueError:
            cause = "wrong checksum"
        failures.append(f"{_CREDENTIALS.sub('***@', place)}: {cause}")
    files = " or ".join(origin.file for origin in dataset.sources)
    tried = "".join(f"\n  {failure}" for failure in failures)
    raise CptoolError(f"cannot get {dataset.name}; put {files} in {folder} by hand. Tried:{tried}")


def _fetch(origin: Origin, place: str, folder: Path, show: Callable[[float | None], None]) -> Path:
    remote = place.startswith(("http://", "https://"))

    def transfer(_: str, draft: str, store: pooch.Pooch) -> None:
        Path(draft).unlink()  # only its owner could read it, and data folders get shared
        if not remote:
            shutil.copyfile(Path(place.removeprefix("file://")).expanduser(), draft)
            return
        try:
            pooch.HTTPDownloader(_Bar(show), chunk_size=1 << 16)(place, draft, store)
        except requests.HTTPError as error:
            status = getattr(error.response, "status_code", 500)
            if status < 500 and status not in (408, 429):
                raise OSError(f"HTTP {status}") from None  # which pooch does not try again
            raise

    # pooch logs the address that it is given, so only `transfer` knows it.
    store = pooch.Pooch(folder, "", {origin.file: origin.checksum}, None, RETRIES * remote)
    return Path(store.fetch(origin.file, downloader=transfer))
