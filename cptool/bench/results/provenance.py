"""What a folder's runs were made with, and which of them a change makes stale."""

import hashlib
import json
import os
import platform
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path

import cptool
from cptool.bench.results.runs import OK, Run
from cptool.files import replacing

PROVENANCE_FILE = "provenance.json"
FORMAT = 1
LIBRARIES = ("numpy", "scipy", "numba", "llvmlite", "pandas", "pyarrow", "torch")


@dataclass(frozen=True)
class Machine:
    """Where trials run. It names no host, user or path."""

    code: str
    versions: dict[str, str]
    processor: str
    system: str
    cores: int
    memory_gb: int

    def __str__(self) -> str:
        return f"{self.processor}, {self.cores} cores, {self.memory_gb} GB, {self.system}"


def this_machine() -> Machine:
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    return Machine(
        code=digest(path.read_bytes() for path in _measured_sources()),
        versions={"python": platform.python_version(), **versions_of(["cptool", *LIBRARIES])},
        processor=_processor(),
        system=f"{platform.system()} {platform.machine()}",
        cores=len(cores) if cores else os.cpu_count() or 1,
        memory_gb=round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9),
    )


def versions_of(packages: Iterable[str]) -> dict[str, str]:
    """Those that are installed."""
    versions = {}
    for package in packages:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def _measured_sources() -> list[Path]:
    """The package, less the parts that only show results."""
    root = Path(cptool.__file__).parent
    showing = {root / "cli", root / "bench" / "report"}
    return sorted(path for path in root.rglob("*.py") if showing.isdisjoint(path.parents))


def digest(parts: Iterable[bytes | memoryview]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(part).digest())
    return total.hexdigest()[:16]


@dataclass(frozen=True)
class Provenance:
    """`datasets` and `methods` map the name of a data set, or of a user's method, to a digest."""

    machine: Machine
    seed: int
    datasets: dict[str, str] = field(default_factory=dict)
    methods: dict[str, str] = field(default_factory=dict)
    format: int = FORMAT

    def why_stale(self, run: Run, now: "Provenance") -> str | None:
        """How a run made under this provenance differs from one that would be made now."""
        then, versions = self.machine, now.machine.versions
        changes = {
            "other code": then.code != now.machine.code,
            "other library versions": any(
                _differs(name, then.versions, versions) for name in versions
            )
            # A trial may have failed for want of a library that is here now.
            or (run["status"] != OK and not versions.keys() <= then.versions.keys()),
            "another processor": then.processor != now.machine.processor,
            "another seed": self.seed != now.seed,
            "other data": _differs(run["dataset"], self.datasets, now.datasets),
            "other test entries": _differs(
                f"{run['dataset']} {run['split']}", self.datasets, now.datasets
            ),
            "another version of your method": _differs(run["method"], self.methods, now.methods),
        }
        return next((reason for reason, changed in changes.items() if changed), None)


def _differs(name: str, then: dict[str, str], now: dict[str, str]) -> bool:
    return name in then and name in now and then[name] != now[name]


def read_provenance(folder: Path) -> Provenance | None:
    """None if the folder does not say, in a format known here, where its runs came from."""
    try:
        saved = json.loads((folder / PROVENANCE_FILE).read_text())
        found = Provenance(**saved | {"machine": Machine(**saved["machine"])})
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return None
    return found if found.format == FORMAT else None


def write_provenance(provenance: Provenance, folder: Path) -> None:
    with replacing(folder / PROVENANCE_FILE) as draft:
        draft.write_text(json.dumps(asdict(provenance), indent=2) + "\n")
