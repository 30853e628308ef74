"""Every likelihood, by the name that the setting `noise` gives it."""

from cptool.likelihoods.base import Likelihood
from cptool.likelihoods.gaussian import Gaussian, Robust
from cptool.likelihoods.probit import Probit

LIKELIHOODS: dict[str, Likelihood] = {
    "auto": Gaussian(),
    "gaussian": Gaussian(),
    "robust": Robust(),
    "binary": Probit(),
}
