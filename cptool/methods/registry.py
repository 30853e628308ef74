"""Every method by name. Adding one takes its file and a line here."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, NamedTuple

from cptool.errors import CptoolError

if TYPE_CHECKING:
    from cptool.methods.contract import Method


class Listing(NamedTuple):
    path: str
    summary: str


METHODS = {
    "bscp-plus": Listing(
        "plus.filter:BSCPPlus", "One pass: full covariances, biases, learned priors"
    ),
    "bscp-fit": Listing("plus.fit:BSCPFit", "The same model, swept to convergence"),
    "bscp-time": Listing("time.filter:BSCPTime", "Factors that move in time, filtered"),
    "bscp-time-fit": Listing("time.fit:BSCPTimeFit", "Factors that move in time, smoothed"),
    "bscp1": Listing("published.bscp:BSCP1", "BS-CP1 (Liu et al., 2024): fixed noise"),
    "bscp2": Listing("published.bscp:BSCP2", "BS-CP2 (Liu et al., 2024): noise by quadrature"),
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


def method_class(name: str) -> type[Method]:
    """The class of a registered method. It is imported only now, to keep start-up short."""
    if name not in METHODS:
        raise CptoolError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    found: type[Method] = pkgutil.resolve_name(f"cptool.methods.{METHODS[name].path}")
    return found
