"""What to run: every combination of the settings, less those that a method would ignore."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from cptool.bench import variants
from cptool.bench.contenders import BUILT_IN, contender, usual_contenders
from cptool.bench.datasets import Dataset
from cptool.bench.splits import Split
from cptool.errors import CptoolError
from cptool.methods.settings import VARIED, Settings
from cptool.model.spec import AUTO

MAX_REPEATS = 1000
DEFAULT_RANK = 3
_DEFAULTS = {name: getattr(Settings, name) for name in VARIED} | {"rank": DEFAULT_RANK}


class Trial(NamedTuple):
    """One run. `choices` has the `VARIED` settings, with None for those that the method ignores.

    `settings` has the rest as text: attributes of the method's class, and a rank that is `auto`.
    """

    dataset: str
    method: str
    test_ratio: float
    split: str
    repeat: int
    settings: str | None
    choices: tuple[Any, ...]

    @classmethod
    def of(cls, run: Mapping[str, Any]) -> "Trial":
        named = {name: run[name] for name in cls._fields[:-1]}
        return cls(**named, choices=tuple(run[name] for name in VARIED))

    def row(self) -> dict[str, Any]:
        return dict(zip((*self._fields[:-1], *VARIED), (*self[:-1], *self.choices), strict=True))

    def method_settings(self, seed: int) -> Settings:
        """One thread, so that times compare."""
        chosen = {name: value for name in VARIED if (value := self.row()[name]) is not None}
        return Settings(**chosen, seed=seed + self.repeat, threads=1)


@dataclass(frozen=True)
class Grid:
    """What is left out means: a setting's default, all methods, each data set's own test share.

    `sets` has the words of --set, which take the place of `choices` for their methods.
    """

    choices: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    methods: Sequence[str] = ()
    sets: Sequence[str] = ()
    test_ratios: Sequence[float] = ()
    splits: Sequence[str] = ("random",)
    repeats: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        for name, values in self._choices().items():
            for value in values:
                Settings(**{} if (name, value) == ("rank", AUTO) else {name: value}, seed=self.seed)
        for name in self.methods:
            contender(name)
        for name in variants.parse_sets(self.sets):
            if name not in (self.methods or BUILT_IN):
                raise CptoolError(f"--set names {name}, which is not being run; add it to --method")
        for name in self.splits:
            Split.asked(name)
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise CptoolError(f"repeats must be from 1 to {MAX_REPEATS:,}, not {self.repeats}")
        for ratio in self.test_ratios:
            if not 0 < ratio < 1:
                raise CptoolError(f"a test ratio lies between 0 and 1, such as 0.2, not {ratio:g}")

    def _choices(self) -> dict[str, Sequence[Any]]:
        return {name: self.choices.get(name, [value]) for name, value in _DEFAULTS.items()}

    def trials(self, dataset: Dataset) -> list[Trial]:
        """Those that share a split are next to each other."""
        trials = []
        for split in (it for name in self.splits for it in dataset.splits(Split.asked(name))):
            usual = usual_contenders(bool(dataset.schema.time), split.kind == "ranking")
            forms = [(name, *it) for name in self.methods or usual for it in self._variants(name)]
            for share in dataset.shares(split, self.test_ratios):
                dataset.divided(split, share, self.seed, 0)  # refuses before any trial has run
                trials += [
                    Trial(dataset.name, name, share, str(split), repeat, settings, choices)
                    for repeat, (name, settings, choices) in product(range(self.repeats), forms)
                ]
        return list(dict.fromkeys(trials))

    def _variants(self, name: str) -> Iterator[tuple[str | None, tuple[Any, ...]]]:
        """The `settings` and `choices` of each trial of a method."""
        method: Any = contender(name)
        read = variants.settings_of(method)
        options = {
            setting: values for setting, values in self._choices().items() if setting in read
        }
        options |= variants.parse_sets(self.sets).get(name, {})
        for values in product(*options.values()):
            rest = {
                key: it for key, it in zip(options, values, strict=True) if it != variants.DEFAULT
            }
            chosen = dict.fromkeys(VARIED) | {it: rest.pop(it, _DEFAULTS[it]) for it in read}
            if chosen["rank"] == AUTO:
                chosen["rank"], rest["rank"] = None, AUTO
            size = chosen["batch_size"]
            chosen["batch_size"] = (size or method.default_batch_size) if method.one_pass else None
            yield variants.as_text(rest), tuple(chosen.values())
