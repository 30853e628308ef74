"""A folder's list of what cptool wrote there, by content, so that it survives a copy or git."""

import hashlib
from collections import defaultdict
from pathlib import Path

from cptool.errors import CptoolError

RECORD = ".cptool-files"
UNSURE = "unsure"  # in place of a digest: it looks like cptool's, but may have been changed


def digest(path: Path) -> str:
    """Carriage returns do not count, as git may add or drop them."""
    total = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            total.update(chunk.replace(b"\r", b""))
    return total.hexdigest()[:16]


class Record:
    """`digests` has each file's checksum; while the file is being replaced, the old and new."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / RECORD
        self.digests: defaultdict[str, set[str]] = defaultdict(set)
        if self.path.exists():
            for line in self.path.read_text("utf-8", "replace").splitlines():
                known, _, name = line.partition(" ")
                self.digests[name].add(known)

    def text(self) -> str:
        pairs = sorted((name, it) for name, digests in self.digests.items() for it in digests)
        return "".join(f"{known} {name}\n" for name, known in pairs)

    def vouches_for(self, name: str) -> bool:
        path = self.folder / name
        return name in self.digests and path.is_file() and digest(path) in self.digests[name]

    def is_own(self, name: str) -> bool:
        return UNSURE in self.digests.get(name, ()) or self.vouches_for(name)

    def require_own(self, names: list[str]) -> None:
        foreign = [
            str(self.folder / name)
            for name in names
            if (self.folder / name).exists() and not self.is_own(name)
        ]
        if foreign:
            raise CptoolError(
                f"this would replace {', '.join(foreign)}, which cptool did not write or which "
                "was changed since; move that away, or write to another folder"
            )
