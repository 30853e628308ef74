"""How kernels are compiled and cached.

A kernel has exactly one signature and its own cache file, named after its specialisation and the
text of its sources. Processes that compile different ranks at once then cannot mix them up, and
editing a helper recompiles its callers. Kernels may call helpers as globals, but must capture only
plain numbers: a captured function never hits numba's cache.
"""

import logging
import re
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import numba
from numba.core import event, types

from cptool.kernels.cache import KernelCache
from cptool.kernels.pipeline import Pipeline
from cptool.memory import require_room_for

Kernel = Callable[..., Any]

logger = logging.getLogger("cptool")

# Without the runtime (`_nrt`) there is no reference counting in loops, and no allocation:
# kernels work in arrays that they are given, or on the stack.
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "nogil": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "pipeline_class": Pipeline,
}

INDEX = types.int32[:, ::1]
NUMBERS = types.float64[::1]
MATRIX = types.float64[:, ::1]
TABLE = types.float32[:, ::1]


def tables(order: int, table: Any = TABLE) -> Any:
    """The type of a tuple with one table per mode."""
    return types.UniTuple(table, order)


def type_of(hint: Any, order: int = 0) -> Any:
    """The numba type of a NamedTuple, from its annotations. A plain tuple has one item per mode."""
    if get_origin(hint) is Annotated:
        return get_args(hint)[1]
    if get_origin(hint) is tuple:
        return tables(order, type_of(get_args(hint)[0]))
    if hint in (bool, int, float):
        return numba.typeof(hint())
    fields = [type_of(field, order) for field in hint.__annotations__.values()]
    return types.BaseTuple.from_types(fields, hint)


def unchecked(kernel: Any) -> Kernel:
    """A kernel without numba's check of its arguments' types, which can outlast a single entry."""
    return kernel.get_overload(kernel.signatures[0])


def helper(function: Callable[..., Any]) -> Kernel:
    """Make a function callable from kernels, into which it is inlined."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


class _CompileClock(event.Listener):
    """Announces the first compilation, and adds up the time spent compiling or loading kernels."""

    seconds = 0.0
    announced = False

    def on_start(self, _: Any) -> None:
        if not self.announced:
            self.announced = True
            logger.info("Compiling kernels for this machine; later runs start at once.")

    def on_end(self, _: Any) -> None:
        pass


_clock = _CompileClock()


def compile_seconds() -> float:
    """Time that this process has spent building or loading kernels, to subtract from timings."""
    return _clock.seconds


@cache
def source_digest(source: Path, root: Path = Path(__file__).parents[2]) -> int:
    """A checksum of a file and of the kernel modules that it imports, at any depth."""
    text, modules = source.read_text("utf-8"), []
    for package, names in re.findall(r"(?m)^from (cptool\.kernels[\w.]*) import (.*)", text):
        modules += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    files = [root / f"{module.replace('.', '/')}.py" for module in modules]
    digests = [source_digest(file, root) for file in files if file.is_file()]
    return zlib.crc32(f"{text}{digests}".encode())


def build(function: Callable[..., Any], *arguments: Any, **options: Any) -> Kernel:
    """Compile `function` for these argument types, or load it from the cache.

    Call it from a factory under `functools.cache`. The numbers that `function` captures, such as
    the order and the width, tell its specialisations apart. `options` go to numba.
    """
    started = time.perf_counter()
    if not _clock.seconds:
        require_room_for("the compiler")
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    digest = source_digest(Path(function.__code__.co_filename))
    variant = zlib.crc32(repr((captured, arguments, digest)).encode())
    function.__qualname__ = f"{function.__name__}_{variant:08x}"
    kernel = numba.njit(**(_OPTIONS | options))(function)
    with suppress(RuntimeError, OSError):  # no folder is writable: compile on every run
        kernel._cache = KernelCache(function)
    with event.install_listener("numba:compile", _clock):
        kernel.compile(arguments)
    kernel.disable_compile()
    _clock.seconds += time.perf_counter() - started
    return kernel
