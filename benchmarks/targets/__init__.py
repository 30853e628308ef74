"""Speed and memory goals, each beside its peer or floor in the same run.

`ratio` is ours over the peer's. Rates and training times are one thread's. Those "in the command"
are what `stream` reports, and Vowpal Wabbit's leave out its start-up but include its parsing.
"""

from collections.abc import Iterator

from benchmarks.harness import Bench, Row
from benchmarks.targets import answering, arrays, earlier, learning, scale, series, start_up


def run(bench: Bench) -> Iterator[Row]:
    for group in (learning, earlier, arrays, answering, series, scale, start_up):
        yield from bench.rows_of(group.CASES)
