"""Every method by name. Adding one takes its file, a line here, and a class in `library`."""

from __future__ import annotations

import pkgutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cptool.errors import CptoolError

if TYPE_CHECKING:
    from cptool.methods.contract import Method


class Listing(NamedTuple):
    path: str
    summary: str
    ours: bool = False
    """Whether `bench` tests it against the others."""
    at_rest: str | None = None
    """The method that `fit` runs in its place."""

    @property
    def class_name(self) -> str:
        return self.path.partition(":")[2]


DEFAULT_STREAM, DEFAULT_FIT, DEFAULT_TIME_FIT = "bscp-plus", "bscp-fit", "bscp-time-fit"


METHODS = {
    "bscp-plus": Listing("plus.filter:BSCPPlus", "One pass, with learned priors", ours=True),
    "bscp-fit": Listing("plus.fit:BSCPFit", "The same model, swept to convergence", ours=True),
    "bscp-time": Listing(
        "time.filter:BSCPTime", "Factors that move, filtered", ours=True, at_rest=DEFAULT_TIME_FIT
    ),
    "bscp-time-fit": Listing("time.fit:BSCPTimeFit", "Factors that move, smoothed", ours=True),
    "bscp1": Listing("published.bscp:BSCP1", "BS-CP1 (Liu et al., 2024): fixed noise", ours=True),
    "bscp2": Listing("published.bscp:BSCP2", "BS-CP2 (the same): learned noise", ours=True),
    "post": Listing("published.post:POST", "Streaming variational CP (Du et al., 2018)"),
    "bass-tucker": Listing("published.bass:BASSTucker", "Sparse-core Tucker (Fang et al., 2021)"),
    "bass-tucker-adf": Listing("published.bass_adf:BASSTuckerADF", "BASS-Tucker (diagonal ADF)"),
    "cp-als": Listing("point.cp_als:CPALS", "Alternating least squares on observed entries"),
    "tucker-als": Listing("point.tucker_als:TuckerALS", "Tucker by alternating least squares"),
    "cp-wopt": Listing("point.cp_wopt:CPWOPT", "CP by gradients (Acar et al., 2011); needs torch"),
    "ct-cp": Listing("point.ct_cp:CTCP", "CP with splines in time (after Zhang et al., 2021)"),
    "nncp": Listing("point.nncp:NNCP", "Non-negative CP on observed entries"),
    "biases": Listing("point.biases:Biases", "A mean and one bias per node"),
    "cp-als-zero": Listing(
        "point.cp_als_zero:CPALSZero", "CP-ALS that reads unobserved cells as 0"
    ),
}


def is_own(name: str) -> bool:
    """Whether it is the user's module:Class."""
    return ":" in name


def method_class(name: str) -> type[Method]:
    """The class is imported only now. A module:Class must be the user's words, never a file's."""
    if is_own(name):
        return _import_own(name)
    if name not in METHODS:
        raise CptoolError(
            f"there is no method {name!r}; choose from {', '.join(METHODS)}, "
            "or name your own as module:Class"
        )
    found: type[Method] = pkgutil.resolve_name(f"cptool.methods.{METHODS[name].path}")
    return found


def _import_own(name: str) -> type[Method]:
    from cptool.methods.contract import Method

    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # last, so that a stray file there hides no library
    try:
        found = pkgutil.resolve_name(name)
    except Exception as error:
        raise CptoolError(
            f"cannot import {name} ({type(error).__name__}: {error}); give module:Class, "
            "where the module is installed or is a .py file in the current folder"
        ) from error
    if not (isinstance(found, type) and issubclass(found, Method)):
        raise CptoolError(f"{name} must be a subclass of cptool.methods.contract.Method")
    return found
