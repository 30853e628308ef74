"""Rows of runs.csv with chosen scores, and methods that misbehave in chosen ways."""

import numpy as np
import pandas as pd

from cptool.bench.contenders import BUILT_IN
from cptool.bench.results.runs import COLUMNS, read_runs, write_csv

STREAMING = ("bscp-plus", "bscp-time", "bscp1", "bscp2", "post", "bass-tucker", "bass-tucker-adf")
BATCHED = ("post", "bass-tucker")


def repeats(method, scores, **settings):
    """A score of None is a failed cell."""
    usual = {"dataset": "d", "rank": 3, "noise": "auto", "test_ratio": 0.2, "split": "random"}
    usual |= {"batch_size": 512 if method in BATCHED else 1} if method in STREAMING else {}
    usual |= {"nodes": 5} if method == "bscp2" else {}
    return [
        usual
        | {"method": method, "repeat": repeat, "rmse": score, "seconds": 1, "status": "ok"}
        | ({"seconds": None, "status": "failed: diverged"} if score is None else {})
        | settings
        for repeat, score in enumerate(scores)
    ]


def saved(rows, folder):
    write_csv(pd.DataFrame(rows, columns=COLUMNS), folder / "runs.csv")
    return read_runs(folder)


def crowd(dataset="d"):
    """Every method at two ranks, with cp-als-zero far worse than the rest."""
    rng = np.random.default_rng(0)
    curves = {"learning_curve": "100:0.9 1000:0.5", "calibration": "0.5:0.4 0.9:0.85"}
    return [
        row
        for method in BUILT_IN
        for rank in (3, 5)
        for row in repeats(
            method,
            rng.uniform(0.3, 0.6) + rng.normal(0, 0.01, 3) + 1e4 * (method == "cp-als-zero"),
            rank=rank,
            dataset=dataset,
            **curves if method in STREAMING else {},
        )
    ]


METHODS = """
import os, pathlib, signal, time
import numpy as np
from cptool.entries import Prediction
from cptool.kernels import compiler
from cptool.methods.contract import Method

class Mean(Method):
    uses = frozenset()
    def _fit(self, entries, shape): self.mean = entries.value.mean()
    def _predict(self, cells, variance): return Prediction(np.full(len(cells), self.mean), None)
    def state(self): return {}
    def restore(self, state): pass

class Twin(Mean): pass

class Shifted(Mean):
    uses = frozenset({"ridge"})
    shift = 0.0
    def _fit(self, entries, shape):
        self.mean = entries.value.mean() + self.shift + (self.settings.ridge or 0)

class Wrapper(Mean):
    tool_seconds = 123.0

class Raises(Mean):
    def _fit(self, entries, shape): raise ZeroDivisionError("two\\nlines")

class Diverges(Mean):
    def _fit(self, entries, shape): self.mean = np.nan

class Column(Mean):
    def _predict(self, cells, variance): return Prediction(np.zeros((len(cells), 1)), None)

class Scribbles(Mean):
    def _fit(self, entries, shape):
        super()._fit(entries, shape)
        entries.value[:] = 0

class Compiles(Mean):
    def _fit(self, entries, shape):
        super()._fit(entries, shape)
        started = time.perf_counter()
        time.sleep(0.3)
        compiler._clock.seconds += time.perf_counter() - started

class Threads(Mean):
    def _fit(self, entries, shape):
        from threadpoolctl import threadpool_info
        super()._fit(entries, shape)
        assert {self.settings.threads, *(pool["num_threads"] for pool in threadpool_info())} == {1}

class Interrupted(Mean):
    def _fit(self, entries, shape):
        super()._fit(entries, shape)
        if self.settings.seed == 1 and os.path.exists("interrupt"):
            raise KeyboardInterrupt

class KillsOnce(Mean):
    def _fit(self, entries, shape):
        super()._fit(entries, shape)
        if self.settings.seed == 1 and (fuse := pathlib.Path("fuse")).exists():
            fuse.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
"""
