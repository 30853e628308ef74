"""How much memory this process may use, and the refusal of work that needs more."""

import os
import resource
import weakref
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from cptool.errors import NotApplicable

ADVICE = "use a lower rank or fewer ids, check the index columns, or allow more memory"
_WORTH_CHECKING = 2**22
_USABLE_SHARE = 0.9
_FOR_LIBRARIES = 2**27  # of address space: OpenBLAS spins for ever if it finds none as it loads
_OUT_OF_ROOM = ("start new thread", "launch worker thread", "failed to map", "allocate memory")

_tables: dict[int, int] = {}


@cache
def memory_limit() -> int:
    """The machine's memory, or the less that a container or a batch job allows."""
    import psutil

    return int(min([psutil.virtual_memory().total, *cgroup_limits(Path("/"))]))


def cgroup_limits(root: Path) -> list[int]:
    """Those of this process's group and of the groups above it, in versions 2 and 1."""
    limits, groups = [], root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, name = line.split(":", 2)
        for folder in (group := Path(name.lstrip("/")), *group.parents):
            file = folder / ("memory.limit_in_bytes" if controllers else "memory.max")
            with suppress(OSError, ValueError):  # another controller's, or "max"
                limits.append(int((root / "sys/fs/cgroup" / controllers / file).read_text()))
    return limits


def _ulimits() -> dict[str, int]:
    """`ulimit -v` and `-d`, if set, by psutil's name for what they count."""
    kinds = {"vms": resource.RLIMIT_AS, "data": resource.RLIMIT_DATA}
    limits = {name: resource.getrlimit(kind)[0] for name, kind in kinds.items()}
    return {name: limit for name, limit in limits.items() if limit != resource.RLIM_INFINITY}


def counted(table: Any) -> Any:
    """Count an array of zeros as in use while it lives, though its pages come only later."""
    if table.nbytes >= _WORTH_CHECKING:
        _tables[id(table)] = table.nbytes
        weakref.finalize(table, _tables.pop, id(table))
    return table


def require_memory(size: float, purpose: str) -> None:
    """Refuse, before allocating, `size` bytes that would not fit beside all that is in use."""
    if size < _WORTH_CHECKING:
        return
    import psutil

    used, limit = psutil.Process().memory_info(), memory_limit()
    held = max(used.rss, sum(_tables.copy().values()))
    bounds: list[tuple[float, int]] = [(min(limit / 2, _USABLE_SHARE * limit - held), limit)]
    bounds += [(most - getattr(used, name, 0), most) for name, most in _ulimits().items()]
    room, limit = min(bounds)
    if size > room:
        raise NotApplicable(
            f"{purpose} would need {size / 1e9:,.2f} GB, and there is room for "
            f"{max(room, 0) / 1e9:,.2f} GB within this process's memory limit of "
            f"{limit / 1e9:,.1f} GB; {ADVICE}"
        )


def require_room_for(libraries: str) -> None:
    if _ulimits():
        require_memory(_FOR_LIBRARIES, libraries)


def spare_address_space() -> None:
    """Arrow's own allocator reserves a gigabyte that it does not use, which a `ulimit` counts."""
    if _ulimits():
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


class OutOfMemory(NotApplicable, MemoryError):
    """An allocation that no guard foresaw has failed."""

    def __str__(self) -> str:
        return f"out of memory ({super().__str__() or 'no room left'}); {ADVICE}"


def is_out_of_memory(error: BaseException) -> bool:
    """Under a `ulimit`, threads and libraries that find no room fail in their own words."""
    said = bool(_ulimits()) and any(
        words in f"{error} {error.__context__}" for words in _OUT_OF_ROOM
    )
    return not isinstance(error, NotApplicable) and (said or isinstance(error, MemoryError))
