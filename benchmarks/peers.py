"""Test RMSE beside other tools, at rank 10, on the splits of `cptool bench`.

Means over the repeats, with each peer at the best settings found for it. Seconds are for training
on one thread, with two runs going at once. Only methods with no model of time are listed.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from benchmarks import rivals
from benchmarks.harness import Bench, Row

RANK = 10
DATASETS = ("beijing-15k", "beijing-20k", "movielens-1m")
ONE_PASS = ("bscp-plus", "Vowpal Wabbit", "river", "LIBMF, 1 epoch")

Tool = Callable[..., rivals.Fit] | str
"""A way to fit, or the reason that there is none."""


def tools(bench: Bench, dataset: str) -> dict[str, Tool]:
    """On Beijing, steps, ridge and sweeps were chosen on a tenth of the first training set."""
    ratings, sparse = dataset == "movielens-1m", dataset == "beijing-15k"
    two_modes, too_sparse = "takes two modes only", "needs a dense tensor: 22M cells a sweep"

    def sweeping(fit: Tool, sweeps: int, **more: float) -> Tool:
        return partial(fit, sweeps=bench.scale(sweeps, 10), **more)

    return {
        "bscp-plus": partial(rivals.ours, method="bscp-plus"),
        "Vowpal Wabbit": partial(
            rivals.vowpal_wabbit, scratch=bench.scratch, rate=1 if sparse else 0.5
        ),
        "river": partial(rivals.river, sparse=sparse),
        "LIBMF, 1 epoch": partial(rivals.libmf, epochs=1) if ratings else two_modes,
        "bscp-fit": partial(rivals.ours, method="bscp-fit"),
        "LIBMF, 20 epochs": rivals.libmf if ratings else two_modes,
        "Surprise": rivals.surprise if ratings else two_modes,
        "myFM": sweeping(rivals.myfm, 100 if ratings else 300),
        "tensorly": too_sparse if ratings else sweeping(rivals.tensorly, 300, ridge=1),
        "pyttb": too_sparse if ratings else sweeping(rivals.pyttb, 50 if sparse else 100),
    }


def _score(bench: Bench, dataset: str, name: str, repeat: int) -> tuple[float, float]:
    problem, tool = bench.problem(dataset, repeat), tools(bench, dataset)[name]
    fit = tool(problem, RANK, seed=repeat) if name.startswith("bscp") else tool(problem, RANK)
    return fit.rmse(problem), fit.seconds


def run(bench: Bench) -> Iterator[Row]:
    repeats = range(bench.scale(5, 2))
    with Parallel(2) as parallel:
        for dataset in DATASETS:
            for name, tool in tools(bench, dataset).items():
                if not bench.wants(f"{dataset} {name}"):
                    continue
                row = {"dataset": dataset, "tool": name}
                row["passes"] = "one" if name in ONE_PASS else "many"
                if isinstance(tool, str):
                    yield row | {"note": f"skipped: {tool}"}
                    continue
                calls = (delayed(_score)(bench, dataset, name, repeat) for repeat in repeats)
                errors, seconds = np.transpose(parallel(calls))
                row |= {"rmse": errors.mean(), "rmse_std": errors.std(ddof=1)}
                yield row | {"repeats": len(repeats), "seconds": seconds.mean()}
