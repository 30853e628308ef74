"""What to run: every combination of the settings, less those that a method would ignore."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from cptool.bench.contenders import BUILT_IN, SERIES_BASELINES, contender
from cptool.bench.datasets import Dataset
from cptool.data.splits import SPLITS
from cptool.errors import CptoolError
from cptool.methods.settings import VARIED, Settings

MAX_REPEATS = 1000
DEFAULT_RANK = 3


class Trial(NamedTuple):
    """One run. `choices` has the `VARIED` settings, with None for those that the method ignores."""

    dataset: str
    method: str
    test_ratio: float
    split: str
    repeat: int
    choices: tuple[Any, ...]

    @classmethod
    def of(cls, run: Mapping[str, Any]) -> "Trial":
        named = {name: run[name] for name in cls._fields[:-1]}
        return cls(**named, choices=tuple(run[name] for name in VARIED))

    def row(self) -> dict[str, Any]:
        return dict(zip((*self._fields[:-1], *VARIED), (*self[:-1], *self.choices), strict=True))

    def settings(self, seed: int) -> Settings:
        """One thread, so that times compare."""
        chosen = {name: value for name in VARIED if (value := self.row()[name]) is not None}
        return Settings(**chosen, seed=seed + self.repeat, threads=1)


@dataclass(frozen=True)
class Grid:
    """What is left out means: a setting's default, all methods, each data set's own test share."""

    choices: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    methods: Sequence[str] = ()
    test_ratios: Sequence[float] = ()
    split: str = "random"
    repeats: int = 5
    seed: int = 0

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
        defaults = {name: [getattr(Settings, name)] for name in VARIED} | {"rank": [DEFAULT_RANK]}
        return {name: self.choices.get(name, values) for name, values in defaults.items()}

    def trials(self, dataset: Dataset) -> list[Trial]:
        """Cells that share a split are next to each other."""
        ratios = self.test_ratios or [dataset.test_share]
        for ratio in ratios:
            dataset.split(ratio, self.split, self.seed)  # refuses before any trial has run
        methods = self.methods or [
            name for name in BUILT_IN if dataset.schema.time or name not in SERIES_BASELINES
        ]
        variants = [(name, choices) for name in methods for choices in self._variants(name)]
        trials = (
            Trial(dataset.name, name, ratio, self.split, repeat, choices)
            for ratio, repeat, (name, choices) in product(ratios, range(self.repeats), variants)
        )
        return list(dict.fromkeys(trials))

    def _variants(self, name: str) -> Iterator[tuple[Any, ...]]:
        method: Any = contender(name)
        choices = {
            setting: values if setting in {*method.uses, "noise"} else [None]
            for setting, values in self._choices().items()
        }
        choices["batch_size"] = [
            (size or method.default_batch_size) if method.one_pass else None
            for size in choices["batch_size"]
        ]
        return product(*choices.values())
