"""What to run: every combination of the settings, less those that a method would ignore."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from cptool.bench.contenders import BUILT_IN, SERIES_BASELINES, contender
from cptool.bench.datasets import Dataset
from cptool.data.splits import SPLITS
from cptool.errors import CptoolError
from cptool.methods.settings import Settings

MAX_REPEATS = 1000


class Trial(NamedTuple):
    """One run. None is a setting that the method ignores; only one-pass methods have a batch."""

    dataset: str
    method: str
    rank: int | None
    nodes: int | None
    batch_size: int | None
    noise: str
    test_ratio: float
    split: str
    repeat: int
    quadrature: str | None
    device: str | None

    def settings(self, seed: int) -> Settings:
        """One thread, so that times compare."""
        chosen: dict[str, Any] = {
            name: value
            for name, value in self._asdict().items()
            if hasattr(Settings, name) and value is not None
        }
        return Settings(**chosen, seed=seed + self.repeat, threads=1)


@dataclass(frozen=True)
class Grid:
    """An empty list means: all methods, each method's own batch size, each data set's own share."""

    methods: Sequence[str] = ()
    ranks: Sequence[int] = (3,)
    nodes: Sequence[int] = (Settings.nodes,)
    quadratures: Sequence[str] = (Settings.quadrature,)
    batch_sizes: Sequence[int] = ()
    noises: Sequence[str] = (Settings.noise,)
    test_ratios: Sequence[float] = ()
    split: str = "random"
    repeats: int = 5
    seed: int = 0
    device: str | None = None

    def __post_init__(self) -> None:
        for name, values in self._choices().items():
            for value in values:
                Settings(**{name: value}, seed=self.seed)
        for name in self.methods:
            contender(name)
        if self.split not in SPLITS:
            raise CptoolError(f"split must be one of {', '.join(SPLITS)}, not {self.split!r}")
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise CptoolError(f"repeats must be from 1 to {MAX_REPEATS:,}, not {self.repeats}")
        for ratio in self.test_ratios:
            if not 0 < ratio < 1:
                raise CptoolError(f"a test ratio lies between 0 and 1, such as 0.2, not {ratio:g}")

    def _choices(self) -> dict[str, Sequence[Any]]:
        return {
            "rank": self.ranks,
            "nodes": self.nodes,
            "quadrature": self.quadratures,
            "batch_size": self.batch_sizes or [None],
            "noise": self.noises,
            "device": [self.device],
        }

    def trials(self, dataset: Dataset) -> list[Trial]:
        """Cells that share a split are next to each other."""
        ratios = self.test_ratios or [dataset.test_share]
        for ratio in ratios:
            dataset.split(ratio, self.split, self.seed)  # refuses before any trial has run
        methods = self.methods or [
            name for name in BUILT_IN if dataset.schema.time or name not in SERIES_BASELINES
        ]
        variants = [variant for name in methods for variant in self._variants(name)]
        trials = (
            Trial(dataset.name, test_ratio=ratio, split=self.split, repeat=repeat, **variant)
            for ratio, repeat, variant in product(ratios, range(self.repeats), variants)
        )
        return list(dict.fromkeys(trials))

    def _variants(self, name: str) -> Iterator[dict[str, Any]]:
        method: Any = contender(name)
        choices = {
            setting: values if setting in {*method.uses, "noise"} else [None]
            for setting, values in self._choices().items()
        }
        choices["batch_size"] = [
            (size or method.default_batch_size) if method.one_pass else None
            for size in choices["batch_size"]
        ]
        for values in product(*choices.values()):
            yield dict(zip(choices, values, strict=True), method=name)
