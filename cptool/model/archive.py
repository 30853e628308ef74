"""The container of a model file: an uncompressed npz archive with a JSON header and a checksum."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.files.checks import MODEL_HEADER

_CHECKSUM_LENGTH = 8


def write_archive(path: Path, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Members carry no dates, so equal contents give equal bytes."""
    with path.open("w+b") as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo(MODEL_HEADER), json.dumps(header, indent=1))
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
            archive.comment = bytes(_CHECKSUM_LENGTH)
        file.write(_checksum(file))


def read_archive(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    with path.open("rb") as file:
        if _checksum(file) != file.read():
            raise CptoolError(
                f"{path} is damaged or cut short (its checksum is wrong); use another copy"
            )
        with zipfile.ZipFile(file) as archive:
            header, *members = archive.namelist()
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in members
            }
            return json.loads(archive.read(header)), arrays


def stamp(path: Path) -> bytes:
    """The checksum that an archive ends with, which tells its versions apart."""
    with path.open("rb") as file:
        file.seek(-_CHECKSUM_LENGTH, os.SEEK_END)
        return file.read()


def _checksum(file: IO[bytes]) -> bytes:
    """Covers all before the closing comment, where it leaves the file. Zip covers only members."""
    left = file.seek(0, os.SEEK_END) - _CHECKSUM_LENGTH
    file.seek(0)
    checksum = 0
    while left > 0 and (chunk := file.read(min(left, 2**20))):
        checksum, left = zlib.crc32(chunk, checksum), left - len(chunk)
    return b"%08x" % checksum
