"""Keeping a file that is about to be replaced, as NAME.kept1, NAME.kept2 and so on."""

import filecmp
import logging
import os
import re
import shutil
from pathlib import Path

logger = logging.getLogger("cptool")


def kept_copies(path: Path) -> dict[int, Path]:
    """By their numbers, which rise with time."""
    pattern = re.compile(re.escape(path.name) + r"\.kept([0-9]+)")
    found = (pattern.fullmatch(other.name) for other in path.parent.iterdir())
    return dict(sorted((int(match[1]), path.with_name(match[0])) for match in found if match))


def keep_beside(path: Path, why: str, successor: Path | None = None) -> Path | None:
    """Copy `path`, and say where to and `why`. None if it is empty or equals its `successor`."""
    if not path.is_file() or not path.stat().st_size or (successor and _same(path, successor)):
        return None
    copies = kept_copies(path)
    kept = next((copy for copy in copies.values() if _same(path, copy)), None)
    if kept is None:
        kept = path.with_name(f"{path.name}.kept{max(copies, default=0) + 1}")
        try:
            os.link(path, kept)
        except OSError:  # not every disk has links
            shutil.copy2(path, kept)
    logger.warning(f"The earlier {path.name} is kept as {kept}, as {why}.")
    return kept


def _same(one: Path, other: Path) -> bool:
    filecmp.clear_cache()  # which goes by sizes and times
    return filecmp.cmp(one, other, shallow=False)
