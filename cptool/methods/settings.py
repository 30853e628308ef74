"""Every setting of every method, declared once. The commands and `bench` make options of them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields
from math import inf
from numbers import Real
from typing import Any, NamedTuple

from cptool.data.calendar.durations import duration_in_words, read_duration
from cptool.errors import CptoolError

MAX_RANK = 64
AUTO = "auto"


class Declared(NamedTuple):
    """`allowed` is a range of whole numbers, a function that gives the choices, or a type.

    A `machine` setting says where a fit runs and not what it finds, so it is never saved.
    """

    help: str
    metavar: str
    allowed: range | Callable[[], Collection[str]] | type
    machine: bool = False

    @property
    def kind(self) -> type:
        if isinstance(self.allowed, type):
            return self.allowed
        return int if isinstance(self.allowed, range) else str


def _setting(default: Any, *declared: Any, machine: bool = False) -> Any:
    described = Declared(*declared)._replace(machine=machine)
    return field(default=default, metadata={"declared": described})


def _noises() -> Collection[str]:
    from cptool.likelihoods.registry import LIKELIHOODS  # late, to keep start-up short

    return LIKELIHOODS


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to the method, which names the settings that it reads in `uses`."""

    rank: int = _setting(10, "The number of components.", "R", range(1, MAX_RANK + 1))
    seed: int = _setting(0, "Decides all that is random.", "N", range(2**63))
    noise: str = _setting(AUTO, "auto, gaussian, robust or binary.", "KIND", _noises)
    root: int | None = _setting(
        None, "Model this root of the values; 1 for none. Chosen if left out.", "N", range(1, 5)
    )
    outliers: str = _setting(
        "skip", "skip or keep gross outliers.", "HOW", lambda: ("skip", "keep")
    )
    scales: str = _setting(
        AUTO, "auto scales unlike series apart; or shared.", "HOW", lambda: (AUTO, "shared")
    )
    limits: str = _setting(
        AUTO, "auto keeps to the values' bounds; or none.", "HOW", lambda: (AUTO, "none")
    )
    biases: bool | None = _setting(None, "A bias for each id; without, plain CP.", "1|0", bool)
    period: str | None = _setting(
        None, "Seasons, in steps or as 24h or 7d; or none. Found if left out.", "P", str
    )
    batch_size: int | None = _setting(None, "Entries learned at once.", "N", range(1, 2**24 + 1))
    nodes: int = _setting(5, "bscp2's quadrature nodes.", "N", range(1, 17))
    quadrature: str = _setting(
        "generalised",
        "bscp2's rule: generalised or tabulated.",
        "RULE",
        lambda: ("generalised", "tabulated"),
    )
    noise_prior: float = _setting(1.0, "bscp2's prior on the noise precision.", "X", float)
    ridge: float | None = _setting(
        None, "The least-squares penalty. Chosen if left out.", "X", float
    )
    sweeps: int | None = _setting(
        None, "The most passes over the entries.", "N", range(1, 1_000_001)
    )
    refits: int | None = _setting(
        None, "Fits from other seeds, for the factors' error bars.", "N", range(101)
    )
    threads: int | None = _setting(
        None, "All cores if left out.", "N", range(1, 1025), machine=True
    )
    device: str | None = _setting(None, "A torch device, such as cuda.", "D", str, machine=True)
    scheduler: str | None = _setting(None, "A Dask scheduler.", "ADDRESS", str, machine=True)

    def __post_init__(self) -> None:
        if self.period is not None:
            object.__setattr__(self, "period", _as_words(self.period))
        for name, declared in DECLARED.items():
            if (value := getattr(self, name)) is not getattr(Settings, name):
                _check(name.replace("_", " "), value, declared.allowed)
                # NumPy's numbers do not go into JSON.
                object.__setattr__(self, name, declared.kind(value))
        if not self.noise_prior:
            raise CptoolError("noise prior must be a positive number, not 0")

    def saved(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not DECLARED[name].machine}


DECLARED: dict[str, Declared] = {it.name: it.metadata["declared"] for it in fields(Settings)}
_FIXED = "seed", "period", "refits", "threads", "scheduler"
VARIED = tuple(name for name in DECLARED if name not in _FIXED)
"""The settings that `bench` can vary. It sets the others itself."""


def _as_words(periods: Any) -> str:
    """One or several, each in steps or in seconds, so that equal ones are spelled alike."""
    given = periods if isinstance(periods, list | tuple) else [periods]
    given = [word for it in given for word in (it.split() if isinstance(it, str) else [it])]
    if all(str(word).lower() == "none" for word in given):
        return "none"
    lengths = sorted({read_duration(word, "--period") for word in given})
    return " ".join(duration_in_words(length) for length in lengths)


def _check(label: str, value: Any, allowed: Any) -> None:
    if isinstance(allowed, range):
        fine = hasattr(value, "__index__") and int(value) in allowed
        wanted = f"a whole number from {allowed[0]} to {allowed[-1]:,}"
    elif allowed is bool:
        fine, wanted = value in (True, False), "True or False"
    elif isinstance(allowed, type):
        fine = allowed is str or (isinstance(value, Real) and 0 <= float(value) < inf)
        wanted = "zero or a positive number"
    else:
        fine, wanted = value in allowed(), f"one of {', '.join(allowed())}"
    if not fine:
        raise CptoolError(f"{label} must be {wanted}, not {value!r}")
