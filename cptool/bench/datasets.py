"""The data of a benchmark: held in memory, split, and encoded as each method needs it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cptool.bench.results.provenance import digest
from cptool.data.columns import Columns, Schema
from cptool.data.datasets.catalogue import catalogue
from cptool.data.reading.source import Source, open_source
from cptool.data.rows import Rows
from cptool.data.splits import split
from cptool.entries import Entries
from cptool.errors import CptoolError
from cptool.likelihoods.transforms import Logarithm
from cptool.methods.contract import Method
from cptool.methods.settings import Settings
from cptool.model.encoder import Encoder
from cptool.model.learner import Learner

DEFAULT_TEST_SHARE = 0.2

logger = logging.getLogger("cptool")


@dataclass(eq=False)
class Dataset:
    name: str
    schema: Schema
    rows: Rows
    test_share: float = DEFAULT_TEST_SHARE
    log: bool = False

    @classmethod
    def read(cls, name: str, source: Source, log: bool = False) -> "Dataset":
        rows = source.all_rows()
        if log:
            Logarithm().forward(rows.value)  # refuses now what it cannot take
        return cls(name, source.schema, rows, source.test_share or DEFAULT_TEST_SHARE, log)

    def digest(self) -> str:
        """Changes with anything that a method would see, however the file is written."""
        cells = Encoder(self.schema, timed=False).encode(self.rows)
        arrays = [cells.index, self.rows.value, self.rows.time]
        form = repr((cells.order, len(self.schema.index), self.log)).encode()
        return digest([form, *(array.tobytes() for array in arrays if array is not None)])

    def split(self, ratio: float, by: str, seed: int) -> tuple[Rows, Rows]:
        rows: Any = self.rows  # selected from as entries are
        try:
            parts: Any = split(rows, ratio, seed, by)
        except CptoolError as error:
            raise CptoolError(f"{self.name}: {error}") from error
        return parts


def load_datasets(
    sources: Sequence[str],
    columns: Columns,
    log: bool = False,
    join: str | None = None,
    data_dir: Path | None = None,
    mirror: str | None = None,
) -> list[Dataset]:
    """A data set for each source, named without its folder; or all as one, named `join`."""
    if join and not sources:
        raise CptoolError("--join needs the files to join: name them with --dataset")
    sources = list(dict.fromkeys(sources)) or _default_sources(data_dir)
    names = [Path(source).name for source in sources]
    if len(set(names)) < len(names):
        names = sources
    groups = {join: sources} if join else {n: [s] for n, s in zip(names, sources, strict=True)}
    return [
        Dataset.read(name, open_source(group, columns, data_dir, mirror), log)
        for name, group in groups.items()
    ]


def _default_sources(data_dir: Path | None) -> list[str]:
    known = catalogue().values()
    if prepared := [data.name for data in known if data.paper and data.path(data_dir).exists()]:
        return prepared
    logger.info("Running the built-in data sets. To get the paper's, run: cptool prepare")
    return [data.name for data in known if data.built_in]


@dataclass
class Problem:
    """All that a worker needs of one split. Test ids that training lacks lie past its shape."""

    train: Entries
    test: Entries
    variable_mode: int | None
    log: bool

    def learner(self, kind: type[Method], settings: Settings) -> Learner:
        return Learner(kind(self.train.order, settings, self.variable_mode), self.log)


class Problems:
    """One split, encoded once for all the methods that read it alike."""

    def __init__(self, dataset: Dataset, ratio: float, by: str, seed: int) -> None:
        self.dataset = dataset
        self.train, self.test = dataset.split(ratio, by, seed)
        self._encoded: dict[bool, Problem] = {}

    def suited_to(self, kind: type[Method]) -> Problem:
        if kind.timed not in self._encoded:
            encoder = Encoder(self.dataset.schema, kind.timed)
            train, test = encoder.encode(self.train), encoder.encode(self.test)
            self._encoded[kind.timed] = Problem(
                train, test, encoder.variable_mode, self.dataset.log
            )
        return self._encoded[kind.timed]
