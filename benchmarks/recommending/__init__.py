"""Recommending: new users, new films, contexts and speed, each beside its peer in the same run.

Scores are means over five seeds, and times are one thread's. `ratio` is ours over the peer's.
`make peers` has the scores of lists for users who are known.
"""

from collections.abc import Iterator

from benchmarks.harness import Bench, Row
from benchmarks.recommending import newcomers, speed
from cptool.bench.trial import one_thread


def run(bench: Bench) -> Iterator[Row]:
    with one_thread():
        yield from bench.rows_of([*newcomers.CASES, *speed.CASES])
