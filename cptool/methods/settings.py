"""Every setting of every method, with its limits. A method names the ones that it reads."""

from dataclasses import dataclass

from cptool.errors import CptoolError

MAX_ORDER = 8
MAX_RANK = 64
MAX_QUADRATURE_NODES = 16
MAX_BATCH_SIZE = 2**24
NOISES = ("gaussian", "robust", "binary")
QUADRATURES = ("generalised", "tabulated")


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to the method."""

    rank: int = 10
    seed: int = 0
    noise: str = "gaussian"
    batch_size: int | None = None
    nodes: int = 5
    quadrature: str = "generalised"
    noise_prior: float = 1.0
    """Both the shape and the rate of the Gamma prior on the noise precision."""
    ridge: float | None = None
    sweeps: int | None = None
    """The most sweeps that a fit may take."""
    threads: int | None = None
    device: str | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        self._check_whole("rank", 1, MAX_RANK)
        self._check_whole("seed", 0, 2**63 - 1)
        self._check_whole("nodes", 1, MAX_QUADRATURE_NODES)
        self._check_whole("batch_size", 1, MAX_BATCH_SIZE)
        self._check_whole("sweeps", 1, 1_000_000)
        self._check_whole("threads", 1, 1024)
        self._check_choice("noise", NOISES)
        self._check_choice("quadrature", QUADRATURES)
        if not 0 < self.noise_prior < float("inf"):
            raise CptoolError(f"noise prior must be a positive number, not {self.noise_prior}")
        if self.ridge is not None and not 0 <= self.ridge < float("inf"):
            raise CptoolError(f"ridge must be zero or a positive number, not {self.ridge}")

    def _check_whole(self, name: str, least: int, most: int) -> None:
        value = getattr(self, name)
        if value is None and getattr(Settings, name) is None:
            return
        if not hasattr(value, "__index__") or not least <= value <= most:
            label = name.replace("_", " ")
            raise CptoolError(
                f"{label} must be a whole number from {least} to {most:,}, not {value}"
            )
        object.__setattr__(self, name, int(value))  # NumPy's integers do not go into JSON

    def _check_choice(self, name: str, choices: tuple[str, ...]) -> None:
        if (value := getattr(self, name)) not in choices:
            raise CptoolError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
