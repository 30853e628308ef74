"""A row of the table of goals."""

from benchmarks.harness import Row

RATE, SECONDS, MEGABYTES, RMSE = "entries/s", "s", "MB", "RMSE"


def goal(
    case: str,
    unit: str,
    ours: float,
    peer: str,
    theirs: float,
    *,
    least: float | None = None,
    most: float | None = None,
    note: str = "",
) -> Row:
    """Met if ours over theirs is at `least`, or at `most`, the given ratio."""
    ratio = ours / theirs
    met = ratio >= least if most is None else ratio <= most
    return {
        "case": case,
        "unit": unit,
        "ours": float(ours),
        "peer or floor": peer,
        "theirs": float(theirs),
        "ratio": float(ratio),
        "target": f"at least {least:.4g}" if most is None else f"at most {most:.4g}",
        "met": "yes" if met else "NO",
        "note": note,
    }
