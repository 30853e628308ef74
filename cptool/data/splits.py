"""Dividing entries into those to learn from and those to test on."""

import numpy as np

from cptool.entries import Array, Entries
from cptool.errors import CptoolError, NotApplicable

SPLITS = ("random", "time")


def split(
    entries: Entries, test_share: float, seed: int, by: str = "random"
) -> tuple[Entries, Entries]:
    """Training and test entries: at random, both shuffled; or the past and what follows it.

    By time, both are in time order, shuffled among equal times, and share no time.
    """
    _check_share(test_share)
    if by not in SPLITS:
        raise CptoolError(f"there is no split {by!r}; choose from {', '.join(SPLITS)}")
    order = np.random.default_rng(seed).permutation(len(entries))
    cut = len(entries) - round(test_share * len(entries))
    if by == "time":
        if entries.time is None:
            raise NotApplicable("a split by time needs a time column; name it with --time")
        order = order[np.argsort(entries.time[order], kind="stable")]
        starts = np.flatnonzero(np.diff(entries.time[order])) + 1
        cut = int(starts[np.abs(starts - cut).argmin()]) if len(starts) else 0
    if not 0 < cut < len(entries):
        what = "times" if by == "time" else "entries"
        raise NotApplicable(f"there are too few {what} to set aside a share of {test_share:g}")
    return entries[order[:cut]], entries[order[cut:]]


def held_out(first_row: int, count: int, share: float, seed: int) -> Array:
    """Which of `count` rows of a stream to test on, however the stream is cut into blocks."""
    _check_share(share)
    bits = np.random.PCG64([seed, *b"holdout"]).advance(int(first_row))
    return np.random.Generator(bits).random(count) < share


def _check_share(share: float) -> None:
    if not 0 < share < 1:
        raise CptoolError(f"the share to test on must be between 0 and 1, not {share:g}")
