"""CP by alternating least squares on the observed entries."""

from cptool.entries import Entries
from cptool.likelihoods.scaling import Units
from cptool.methods.point.alternating import Alternating, Groups, Sweep, without
from cptool.methods.point.base import PointCP


class CPALS(Alternating, PointCP):
    """Solves each node in turn by ridge regression on its own entries."""

    def _sweeper(self, entries: Entries, shape: tuple[int, ...]) -> Sweep:
        modes = Groups.of_modes(shape, entries.index, entries.value)
        non_negative = self.units == Units.NON_NEGATIVE

        def sweep(ridge: float) -> float:
            for mode, groups in enumerate(modes):
                others, own = without(self.rows, mode), self.rows[mode]
                error = groups.solve(others, own, self.rank, ridge, non_negative)
            return error

        return sweep
