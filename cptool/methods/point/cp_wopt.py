"""CP-WOPT (Acar et al., "Scalable tensor factorizations for incomplete data", 2011)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cptool.entries import Array, Entries
from cptool.methods.contract import require_finite
from cptool.methods.point.base import PointCP
from cptool.methods.shared.torch_device import torch_on

_TOLERANCE = 1e-6


class CPWOPT(PointCP):
    """Optimises all factors at once. A fitted model predicts without torch.

    With no ridge it takes 100 conjugate gradient steps, and stopping there is its regularisation.
    With a ridge it converges by L-BFGS.
    """

    uses = frozenset({"rank", "seed", "ridge", "sweeps", "device"})

    def _estimate(self, entries: Entries, shape: tuple[int, ...]) -> None:
        _, device = torch_on(self.settings.device)
        from cptool.methods.point.wopt_objective import Objective

        self._start(shape)
        factors = [rows[1:, : self.rank] for rows in self.rows]
        objective = Objective(entries, shape, self.settings.ridge or 0.0, device)
        best = self._minimise(objective, np.concatenate(factors).ravel()).reshape(-1, self.rank)
        for factor, part in zip(factors, np.split(best, np.cumsum(shape)[:-1]), strict=True):
            factor[:] = part

    def _minimise(self, objective: Callable[[Array], tuple[float, Array]], start: Array) -> Array:
        from scipy.optimize import minimize

        options: dict[str, float]
        if self.settings.ridge:
            method, options = "L-BFGS-B", {"maxiter": self.settings.sweeps or 500, "ftol": 0}
        else:
            method = "CG"
            options = {"maxiter": self.settings.sweeps or 100, "gtol": 1e-5 * len(start), "norm": 2}
        previous = np.inf

        def stop_when_settled(intermediate_result: Any) -> None:
            nonlocal previous
            if previous - intermediate_result.fun < _TOLERANCE * intermediate_result.fun:
                raise StopIteration
            previous = intermediate_result.fun

        result = minimize(
            objective, start, jac=True, method=method, options=options, callback=stop_when_settled
        )
        require_finite(result.fun, result.jac)
        return np.asarray(result.x)
