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
    "bscp-plus": Listing("plus:BSCPPlus", "One pass: full covariances, biases, learned priors"),
    "bscp-fit": Listing("fit:BSCPFit", "The same model, swept to convergence"),
    "bscp-time": Listing("time_filter:BSCPTime", "Factors that move in time, filtered"),
    "bscp-time-fit": Listing("time_fit:BSCPTimeFit", "Factors that move in time, smoothed"),
    "bscp1": Listing("bscp:BSCP1", "BS-CP1 (Liu et al., 2024): fixed noise"),
    "bscp2": Listing("bscp:BSCP2", "BS-CP2 (Liu et al., 2024): noise by quadrature"),
    "post": Listing("post:POST", "Streaming variational CP (Du et al., 2018)"),
    "bass-tucker": Listing("bass:BASSTucker", "Sparse-core Tucker (Fang et al., 2021)"),
    "bass-tucker-adf": Listing("bass_adf:BASSTuckerADF", "BASS-Tucker (diagonal ADF)"),
    "cp-als": Listing("cp_als:CPALS", "Alternating least squares on observed entries"),
    "tucker-als": Listing("tucker_als:TuckerALS", "Tucker by alternating least squares"),
    "cp-wopt": Listing("cp_wopt:CPWOPT", "CP by gradients (Acar et al., 2011); needs torch"),
    "ct-cp": Listing("ct_cp:CTCP", "CP with splines in time (after Zhang et al., 2021)"),
    "nncp": Listing("nncp:NNCP", "Non-negative CP on observed entries"),
    "biases": Listing("biases:Biases", "A mean and one bias per node"),
    "cp-als-zero": Listing("cp_als_zero:CPALSZero", "CP-ALS that reads unobserved cells as 0"),
}


def method_class(name: str) -> type[Method]:
    """The class of a registered method. It is imported only now, to keep start-up short."""
    if name not in METHODS:
        raise CptoolError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    found: type[Method] = pkgutil.resolve_name(f"cptool.methods.{METHODS[name].path}")
    return found
