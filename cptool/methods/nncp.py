"""Non-negative CP on the observed entries."""

from cptool.methods.cp_als import CPALS

_ENTRY_VISITS = 2_000_000


class NNCP(CPALS):
    """CP-ALS whose row solves stay at zero or above."""

    non_negative = True
    tolerance = 1e-5

    def _most_sweeps(self, count: int) -> int:
        # Non-negative components point much the same way, so they part slowly.
        return min(max(_ENTRY_VISITS // count, 50), 2000)
