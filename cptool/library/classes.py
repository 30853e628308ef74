"""A public class for each method, of the same name. Its fields are the `Settings` that it uses."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Literal

from cptool.library.estimator import Estimator, StreamingEstimator
from cptool.methods.registry import METHODS, is_own
from cptool.methods.settings import DECLARED, Settings
from cptool.model.model import Model
from cptool.model.storage import PathLike, load_model

Period = float | str | timedelta


class _Noisy(StreamingEstimator):
    rank: int | Literal["auto"] = Settings.rank
    noise: str = Settings.noise
    batch_size: int | None = None


class _Filter(_Noisy):
    root: int | None = None
    outliers: str = Settings.outliers
    scales: str = Settings.scales
    limits: str = Settings.limits


class _Swept(_Filter):
    rank: int | Literal["auto"] | None = None  # type: ignore[assignment]
    sweeps: int | None = None
    threads: int | None = None
    device: str | None = None
    scheduler: str | None = None


class _LeastSquares(Estimator):
    rank: int | Literal["auto"] = Settings.rank
    ridge: float | None = None
    sweeps: int | None = None


class BSCPPlus(_Filter):
    """One pass, with full covariances, biases and learned priors."""

    biases: bool | None = None
    events: bool = False


class BSCPFit(_Swept):
    """The model of `BSCPPlus`, swept to convergence."""

    biases: bool | None = None
    refits: int | None = None
    events: bool = False


class BSCPTime(_Filter):
    """Factors that move in time. `partial_fit` filters, and `fit` smooths."""

    period: Period | Sequence[Period] | None = None


class BSCPTimeFit(_Swept):
    """`BSCPTime`, with the settings of its smoother."""

    period: Period | Sequence[Period] | None = None


class BSCP1(StreamingEstimator):
    """BS-CP1 (Liu et al., 2024), whose noise is fixed."""

    rank: int | Literal["auto"] = Settings.rank
    batch_size: int | None = None
    sweeps: int | None = None


class BSCP2(BSCP1):
    """BS-CP2 (Liu et al., 2024), which integrates the noise out."""

    nodes: int = Settings.nodes
    quadrature: str = Settings.quadrature
    noise_prior: float = Settings.noise_prior


class POST(_Noisy):
    """Streaming variational CP (Du et al., 2018)."""

    sweeps: int | None = None


class BASSTucker(StreamingEstimator):
    """Tucker with a sparse core (Fang et al., 2021)."""

    rank: int | Literal["auto"] = Settings.rank
    batch_size: int | None = None


class BASSTuckerADF(StreamingEstimator):
    """The model of `BASSTucker`, filtered entry by entry."""

    rank: int | Literal["auto"] = Settings.rank


class CPALS(_LeastSquares):
    """CP by alternating least squares on the observed entries."""


class TuckerALS(_LeastSquares):
    """Tucker by alternating least squares."""


class CPWOPT(_LeastSquares):
    """CP by gradients (Acar et al., 2011). Fitting needs torch."""

    device: str | None = None


class CTCP(_LeastSquares):
    """CP with splines in time (after Zhang et al., 2021)."""


class NNCP(_LeastSquares):
    """Non-negative CP on the observed entries."""


class Biases(Estimator):
    """A mean, and one bias for each node."""

    ridge: float | None = None
    sweeps: int | None = None


class CPALSZero(Estimator):
    """CP-ALS that reads unobserved cells as 0."""

    rank: int | Literal["auto"] = Settings.rank
    sweeps: int | None = None


def class_for(method: str) -> type[Estimator]:
    return globals()[METHODS[method].class_name]


def _class_for_own(model: Model) -> type[Estimator]:
    base = StreamingEstimator if model.method.online else Estimator
    settings = {name: getattr(Settings, name) for name in DECLARED if name in model.method.uses}
    members = {"method": model.name, "__annotations__": dict.fromkeys(settings, Any), **settings}
    return type(f"Own{type(model.method).__name__}", (base,), members | {"__module__": __name__})


def load(path: PathLike, method: str | None = None) -> Estimator:
    """A model that `save` or a command wrote, as an instance of its method's class.

    One that was made with your own method opens only if you name that `method`, as module:Class.
    """
    model = load_model(path, method)
    blank = (_class_for_own(model) if is_own(model.name) else class_for(model.name))()
    saved = vars(model.learner.settings) | {"log": model.log, "time": [*model.schema.time] or None}
    saved["events"] = model.schema.events
    saved["missing"] = [*model.schema.missing] or None
    return blank.set_params(**{name: saved[name] for name in blank.get_params()})._adopt(model)
