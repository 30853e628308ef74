"""Every method, command and library call, across sizes, orders and ranks.

`ratio` is our time over that of the peer or floor on the same entries. Inputs are fresh planted
tensors; the large one has skewed ids and a million nodes. Methods at rest take two sweeps with a
given ridge, and their floor is for two passes. Methods run on one thread, commands on all.
A row without a count of entries is for one call; calls on single entries are made 50 times.
Series in time are fitted with the defaults, which choose their own rank.
"""

from collections.abc import Iterator

from benchmarks.harness import Bench, Row
from benchmarks.sweep.commands import commands
from benchmarks.sweep.library import library
from benchmarks.sweep.methods import methods
from benchmarks.sweep.series import series


def run(bench: Bench) -> Iterator[Row]:
    return bench.rows_of((methods, commands, library, series))
