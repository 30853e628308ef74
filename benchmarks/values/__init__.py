"""Default settings on any values: ratings, counts, rare events, outliers and small tables.

Each row is the mean of five random splits or seeds. `error` is the test RMSE, and `ratio` is that
over the error of what it stands `beside`. Time is one more mode, except for the time methods, of
which `bscp-time` predicts each test entry as its time goes by. Given 2,000 test entries, 90%
intervals are to cover 87 to 93% (or more of tied values), 82% in the highest tenth of predictions,
and 99% intervals 98%; with whole pairs held out, 90% intervals are to cover 82%. In a row with an
outlier, one value is 1,000 times the largest, in ten seeds. The Hangzhou days are scored by MAE.
"""

import logging
import traceback
from collections.abc import Iterator

from benchmarks.harness import Bench, NotSupplied, Row
from benchmarks.values import baselines, outliers, series, targets


def run(bench: Bench) -> Iterator[Row]:
    logging.getLogger("cptool").setLevel(logging.ERROR)  # small tables lack most ids
    for group in (baselines, targets, series, outliers):
        for name, case in group.CASES.items():
            try:
                for row in case(bench) if bench.wants(name) else ():
                    yield {"case": name} | row
            except NotSupplied as reason:
                yield {"case": name, "met": f"skipped: {reason}"}
            except Exception as error:  # the other cases take too long to lose
                traceback.print_exc()
                yield {"case": name, "met": f"NO: {type(error).__name__}"}
