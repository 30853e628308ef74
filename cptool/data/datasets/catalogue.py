"""The data sets that have names, as datasets.toml lists them."""

import os
import zlib
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from cptool.errors import CptoolError

Folder = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Origin:
    """A file that holds a data set, and how to read it. `name` replaces the URL's own."""

    url: str
    checksum: str
    layout: str = "table"
    name: str | None = None
    member: str | None = None
    columns: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def file(self) -> str:
        return self.name or self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Supplied:
    """Files that the user must bring, since no one copy of them can be verified."""

    pattern: str
    count: int
    description: str


@dataclass(frozen=True)
class Published:
    """Scores that others published for a split, and how their protocol differs from bench's."""

    split: str
    method: str
    scores: dict[str, float]
    source: str
    protocol: str
    rank: int | None = None


@dataclass(frozen=True)
class NamedDataset:
    """docs/datasets.md explains the fields."""

    name: str
    summary: str
    shape: list[int]
    entries: int
    test_share: float
    licence: str
    citation: str = ""
    modes: list[str] = field(default_factory=list)
    paper: bool = False
    sources: list[Origin] = field(default_factory=list)
    extras: dict[str, Origin] = field(default_factory=dict)
    supplied: Supplied | None = None
    tensorly: str | None = None
    planted: dict[str, Any] | None = None
    day: int | None = None
    liked: float | None = None
    published: list[Published] = field(default_factory=list)

    @property
    def built_in(self) -> bool:
        return not (self.sources or self.supplied)

    def path(self, data_dir: Folder = None) -> Path:
        """Where its prepared entry list is, or would be."""
        # The copies that 0.1.0 prepared have numbers for ids, so these have another name.
        stem = f"{self.name}-labelled" if self.tensorly else self.name
        if self.planted:
            settings = repr((self.shape, self.entries, sorted(self.planted.items())))
            stem = f"{stem.partition(':')[0]}-{zlib.crc32(settings.encode()):08x}"
        return data_folder(data_dir) / f"{stem}.parquet"


def data_folder(data_dir: Folder = None) -> Path:
    if chosen := data_dir or os.environ.get("CPTOOL_DATA"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("cptool")


@cache
def catalogue() -> dict[str, NamedDataset]:
    package = Path(__file__).parents[2]
    # A wheel has the file inside the package, and a checkout has it beside.
    installed = package / "datasets.toml"
    return read_catalogue(installed if installed.exists() else package.parent / "datasets.toml")


def read_catalogue(path: Path) -> dict[str, NamedDataset]:
    import tomllib

    datasets = {}
    for name, fields in tomllib.loads(path.read_text("utf-8")).items():
        tables = {
            "sources": [Origin(**source) for source in fields.get("sources", [])],
            "extras": {role: Origin(**file) for role, file in fields.get("extras", {}).items()},
            "supplied": Supplied(**fields["supplied"]) if "supplied" in fields else None,
            "published": [Published(**figure) for figure in fields.get("published", [])],
        }
        datasets[name] = NamedDataset(name, **fields | tables)
    return datasets


def paper_datasets() -> list[NamedDataset]:
    return [dataset for dataset in catalogue().values() if dataset.paper]


def find_dataset(name: str) -> NamedDataset | None:
    """A data set by name. A planted one takes settings, as in `synthetic:rank=5,seed=1`."""
    base, _, settings = name.partition(":")
    dataset = catalogue().get(base.lower())
    if not dataset or not settings:
        return dataset
    return _with_settings(replace(dataset, name=name), settings) if dataset.planted else None


def named_dataset(name: str) -> NamedDataset:
    if not (dataset := find_dataset(name)):
        raise CptoolError(f"there is no data set {name!r}; choose from {', '.join(catalogue())}")
    return dataset


def _with_settings(dataset: NamedDataset, settings: str) -> NamedDataset:
    fields = {"shape": dataset.shape, "entries": dataset.entries, **(dataset.planted or {})}
    for setting in settings.split(","):
        key, _, text = (part.strip() for part in setting.lower().partition("="))
        try:
            if key == "shape":
                fields[key] = [int(float(size)) for size in text.split("x")]
            else:
                fields[key] = type(fields[key])(float(text))
        except (KeyError, ValueError, OverflowError):
            raise CptoolError(
                f"cannot read {setting!r} in {dataset.name}; the settings are {', '.join(fields)}, "
                "as in synthetic:shape=100x50x20,entries=1e6,rank=5"
            ) from None
    shape, entries = fields.pop("shape"), fields.pop("entries")
    return replace(dataset, shape=shape, entries=entries, planted=fields)
