"""A results folder: the runs so far, and the setting aside of those that no longer compare."""

import logging
import shutil
import tempfile
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from cptool import files
from cptool.bench.contenders import BUILT_IN
from cptool.bench.grid import Trial
from cptool.bench.report.outputs import derived_files
from cptool.bench.results.provenance import (
    PROVENANCE_FILE,
    Provenance,
    read_provenance,
    write_provenance,
)
from cptool.bench.results.runs import COLUMNS, RUNS_FILE, WHOLE_NUMBERS, Run, read_runs, write_csv
from cptool.files.record import Record

STALE_FOLDER = "stale"

logger = logging.getLogger("cptool")


def locked(folder: Path) -> AbstractContextManager[None]:
    """Keep out a second writer, which would drop this one's rows."""
    refusal = f"another bench is writing to {folder}; wait, or use --out"
    return files.locked(_stale_folder(folder) / "bench", refusal)


def _stale_folder(folder: Path) -> Path:
    stale = folder / STALE_FOLDER
    stale.mkdir(parents=True, exist_ok=True)
    if not (stale / ".gitignore").exists():
        (stale / ".gitignore").write_text("*\n")
    return stale


class Store:
    """The runs in `folder` that compare with those about to be made under `now`."""

    def __init__(self, folder: Path, now: Provenance, afresh: bool = False) -> None:
        self.folder = folder
        then = read_provenance(folder)
        runs = _records(read_runs(folder)) if (folder / RUNS_FILE).exists() else []
        if then and not afresh:
            reasons = [then.why_stale(run, now) for run in runs]
        else:
            reasons = ["an earlier bench" if afresh else "code that is not on record"] * len(runs)
        pairs = list(zip(runs, reasons, strict=True))
        self.runs = {Trial.of(run): run for run, reason in pairs if not reason}
        if stale := [run for run, reason in pairs if reason]:
            archive = self._set_aside(stale)
            why = " or ".join(dict.fromkeys(filter(None, reasons)))
            logger.info(f"Moved {len(stale):,} runs made with {why} to {archive}.")
        if then and self.runs:
            machine = replace(now.machine, versions=then.machine.versions | now.machine.versions)
            datasets, methods = then.datasets | now.datasets, then.methods | now.methods
            now = Provenance(machine, now.seed, datasets, methods)
        write_provenance(now, folder)

    def _set_aside(self, stale: list[Run]) -> Path:
        """Stale rows leave runs.csv before the provenance changes, so a crash mislabels none."""
        stamp = time.strftime("%Y%m%d-%H%M%S-")
        archive = _stale_folder(self.folder)
        archive /= Path(tempfile.mkdtemp(prefix=stamp, dir=archive)).name
        with files.replacing_only_own(archive, []):  # which keeps it out of the folder's own record
            _write_runs(stale, archive)
        with suppress(FileNotFoundError):
            shutil.copy(self.folder / PROVENANCE_FILE, archive)
        for name in filter(Record(self.folder).is_own, derived_files()):
            if (self.folder / name).exists():
                (archive / name).parent.mkdir(exist_ok=True)
                (self.folder / name).rename(archive / name)
        _write_runs(list(self.runs.values()), self.folder)
        return archive

    def add(self, run: Run) -> None:
        self.runs[Trial.of(run)] = run
        _write_runs(sorted(self.runs.values(), key=_place), self.folder)


def _records(runs: pd.DataFrame) -> list[Run]:
    typed = runs.astype(dict.fromkeys(WHOLE_NUMBERS, "Int64")).astype(object)
    records: list[Run] = typed.where(typed.notna() & (runs != ""), None).to_dict("records")
    return records


def _place(run: Run) -> tuple[Any, ...]:
    """An order for the rows that does not depend on which trial finished first."""
    method = BUILT_IN.index(run["method"]) if run["method"] in BUILT_IN else -1
    choices = Trial.of(run).choices
    rest = [(value is not None, value) for value in (run["method"], *choices, run["settings"])]
    return run["dataset"], run["split"], run["test_ratio"], method, rest, run["repeat"]


def _write_runs(runs: list[Run], folder: Path) -> None:
    write_csv(pd.DataFrame(runs, columns=COLUMNS), folder / RUNS_FILE)
