"""Runs a program with this checkout's cptool and with version 0.1.0, by turns."""

import io
import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from benchmarks.harness import Bench, NotSupplied, Process, process

RELEASE, COMMIT = "version 0.1.0", "3496ea5"
ROOT = Path(__file__).parents[1]


@cache
def _released() -> Path:
    """Kept between runs, with the kernels that it has compiled."""
    if not (folder := ROOT / "scratch" / f"cptool-{COMMIT}").exists():
        archive = subprocess.run(["git", "-C", ROOT, "archive", COMMIT], capture_output=True)
        if archive.returncode:
            raise NotSupplied(f"it needs a clone whose history has {COMMIT}")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
    return folder


def ours_and_released(
    bench: Bench,
    *command: object,
    tries: int = 3,
    cold: bool = False,
    seconds: Callable[[Process], float] = lambda run: run.seconds,
) -> tuple[Process, Process]:
    """The quickest run of each. One that had to compile counts only if all are to start `cold`.

    Every run is in an empty folder, so inputs need absolute paths.
    """

    def run(source: Path) -> Process:
        with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
            kernels = {"NUMBA_CACHE_DIR": folder} if cold else {}
            return process(*command, folder=folder, PYTHONPATH=str(source), **kernels)

    def counted(source: Path) -> Process:
        first = run(source)
        return run(source) if "Compiling" in first.err and not cold else first

    turns = [(counted(ROOT), counted(_released())) for _ in range(tries)]
    ours, released = (min(runs, key=seconds) for runs in zip(*turns, strict=True))
    return ours, released
