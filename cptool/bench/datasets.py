"""The data of a benchmark: held in memory, split, and encoded as each method needs it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from cptool.bench import dividing
from cptool.bench.results.provenance import digest
from cptool.bench.splits import Split
from cptool.data.columns import Columns, Schema
from cptool.data.datasets.catalogue import NamedDataset, catalogue
from cptool.data.datasets.contents import TEST, TRAIN, Folds
from cptool.data.datasets.preparing import published_splits
from cptool.data.reading.source import Source, open_source
from cptool.data.rows import Rows
from cptool.entries import Array, Entries
from cptool.errors import CptoolError
from cptool.likelihoods.transforms import Logarithm
from cptool.methods.contract import Method
from cptool.methods.settings import Settings
from cptool.methods.shared.grouping import distinct_rows
from cptool.model.encoder import Encoder
from cptool.model.learner import Learner

DEFAULT_TEST_SHARE = 0.2
DEFAULT_OUTAGE = 24

Places = tuple[Path | None, str | None]
"""The folder of data sets, and their mirror."""

logger = logging.getLogger("cptool")


@dataclass(eq=False)
class Dataset:
    """`listed` is its entry in the catalogue, and `given` the name and rows of the user's test."""

    name: str
    schema: Schema
    rows: Rows
    log: bool = False
    listed: NamedDataset | None = None
    read_folds: Callable[[], Folds] = dict
    given: tuple[str, Rows] | None = None

    @classmethod
    def read(
        cls, name: str, source: Source, log: bool = False, places: Places = (None, None)
    ) -> "Dataset":
        data = cls(name, source.schema, _all_rows(source, log), log)
        if len(source.datasets) == len(source.files) == 1:
            data.listed = source.datasets[0]
            data.read_folds = cache(partial(published_splits, data.listed, *places))
        return data

    def digests(self) -> dict[str, str]:
        """They change with anything that a method would see, however the file is written."""
        encoder = Encoder(self.schema, timed=False)
        parts = {self.name: self.rows}
        if self.given:
            parts[f"{self.name} {Split('test', self.given[0])}"] = self.given[1]
        found = {}
        for name, rows in parts.items():
            arrays = [encoder.encode(rows).index, rows.value, rows.time]
            form = repr((encoder.order, len(self.schema.index), self.log)).encode()
            found[name] = digest([form, *(it.tobytes() for it in arrays if it is not None)])
        return found

    def splits(self, asked: Split) -> list[Split]:
        """With the detail that was left out: each published mask, or the usual steps or value."""
        if self.given:
            return [Split("test", self.given[0])]
        if asked.kind == "published":
            return [Split(asked.kind, name) for name in self._published(asked.detail)]
        if asked.kind in ("time", "outage", "rolling") and self.rows.time is None:
            raise self._error(f"the {asked.kind} split needs a time column; name it with --time")
        if asked.kind == "ranking" and len(self.schema.index) < 2:
            raise self._error("ranking needs two columns of ids: users, and then items")
        day, liked = (self.listed.day, self.listed.liked) if self.listed else (None, None)
        usual = {"outage": day or DEFAULT_OUTAGE, "rolling": 1, "ranking": liked}
        return [Split(asked.kind, asked.detail or str(usual.get(asked.kind) or ""))]

    def _published(self, name: str) -> list[str]:
        if not (folds := self.read_folds()):
            raise self._error("it has no published split; give your own test entries with --test")
        if name and name not in folds:
            raise self._error(f"it has no published split {name}, but {', '.join(folds)}")
        if any(len(roles[0]) != len(self.rows) for roles in folds.values()):
            raise self._error("its published splits need all its entries; leave out --missing")
        return [name] if name else list(folds)

    def shares(self, split: Split, asked: Sequence[float]) -> Sequence[float]:
        """The test shares to run. A split that is given has its own."""
        if split.kind in ("published", "test"):
            if asked:
                raise self._error("these test entries are given, so leave out --test-ratio")
            train, test = map(len, self.divided(split, 0, 0, 0))
            return [float(f"{test / (train + test):.3g}")]
        usual = self.listed.test_share if self.listed and split.kind != "ranking" else None
        return asked or [usual or DEFAULT_TEST_SHARE]

    def divided(self, split: Split, share: float, seed: int, repeat: int) -> tuple[Rows, Rows]:
        """Training and test rows. Repeats go through the published folds in turn."""
        rows, time, seed = self.rows, np.asarray(self.rows.time), seed + repeat
        if self.given:
            return rows[np.random.default_rng(seed).permutation(len(rows))], self.given[1]
        try:
            if split.kind == "published":
                folds = self.read_folds()[split.detail]
                roles = folds[repeat % len(folds)]
                train, test = dividing.by_masks(roles == TRAIN, roles == TEST, seed)
            elif split.kind == "outage":
                series = distinct_rows(Encoder(self.schema, timed=True).encode(rows).index)[1]
                train, test = dividing.by_outage(series, time, int(split.detail), share, seed)
            elif split.kind in ("time", "rolling"):
                train, test = dividing.by_time(time, share, seed, of_times=split.kind == "rolling")
            else:
                train, test = dividing.at_random(len(rows), share, seed)
        except CptoolError as error:
            raise self._error(str(error)) from error
        return rows[train], rows[test]

    def _error(self, cause: str) -> CptoolError:
        return CptoolError(f"{self.name}: {cause}")


def _all_rows(source: Source, log: bool) -> Rows:
    rows = source.all_rows()
    if log:
        Logarithm().forward(rows.value)  # refuses now what it cannot take
    return rows


def load_datasets(
    sources: Sequence[str],
    columns: Columns,
    log: bool = False,
    join: str | None = None,
    test: str | None = None,
    places: Places = (None, None),
) -> list[Dataset]:
    """A data set for each source, named without its folder; or all as one, named `join`."""
    if join and not sources:
        raise CptoolError("--join needs the files to join: name them with --dataset")
    if test and not join and len(sources) != 1:
        raise CptoolError("--test goes with one --dataset to train on, or several with --join")
    sources = list(dict.fromkeys(sources)) or _default_sources(places[0])
    names = [Path(source).name for source in sources]
    if len(set(names)) < len(names):
        names = sources
    groups = {join: sources} if join else {n: [s] for n, s in zip(names, sources, strict=True)}
    found = [
        Dataset.read(name, open_source(group, columns, *places), log, places)
        for name, group in groups.items()
    ]
    if test:
        source = open_source(test, found[0].schema.columns(columns), *places)
        found[0].given = Path(test).name, _all_rows(source, log)
    return found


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
    test_time: Array | None = None
    schema: Schema | None = None

    @property
    def test_steps(self) -> Array:
        """The number of each test entry's time, also for a method that takes time as a mode."""
        return np.unique(np.asarray(self.test_time), return_inverse=True)[1]

    def learner(self, kind: type[Method], settings: Settings) -> Learner:
        return Learner(kind(self.train.order, settings, self.variable_mode), self.log)


class Problems:
    """One split, encoded once for all the methods that read it alike."""

    def __init__(
        self, dataset: Dataset, split: Split, share: float, seed: int, repeat: int
    ) -> None:
        self.dataset = dataset
        self.train, self.test = dataset.divided(split, share, seed, repeat)
        self._encoded: dict[bool, Problem] = {}

    def suited_to(self, kind: type[Method]) -> Problem:
        if kind.timed not in self._encoded:
            encoder = Encoder(self.dataset.schema, kind.timed)
            train, test = encoder.encode(self.train), encoder.encode(self.test)
            self._encoded[kind.timed] = Problem(
                train, test, encoder.variable_mode, self.dataset.log, self.test.time, encoder.schema
            )
        return self._encoded[kind.timed]
