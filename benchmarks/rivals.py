"""Other tools behind one signature, on one thread, with the best settings found for each.

Each is timed on training alone, with its input already in the form that it wants.
"""

import io
import logging
import tempfile
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from itertools import combinations
from pathlib import Path
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from benchmarks.harness import timed
from cptool.bench.datasets import Problem
from cptool.entries import Array, Cells, Entries
from cptool.methods.registry import method_class
from cptool.methods.settings import Settings
from cptool.metrics.pointwise import rmse

VW_OPTIONS = ("--quiet", "-b", 20, "--hash", "all")


class Fit(NamedTuple):
    seconds: float
    predict: Callable[[Cells], Array]

    def rmse(self, problem: Problem) -> float:
        return rmse(problem.test.value, self.predict(problem.test))


def ours(problem: Problem, rank: int, method: str, **settings: Any) -> Fit:
    fitted = problem.learner(method_class(method), Settings(rank, threads=1, **settings))
    timed(lambda: fitted.fit(problem.train))
    return Fit(fitted.seconds, lambda cells: fitted.predict(cells, variance=False).mean)


def _shape(problem: Problem) -> tuple[int, ...]:
    return tuple((np.vstack([problem.train.index, problem.test.index]).max(axis=0) + 1).tolist())


def write_vw(cells: Cells, value: Array, path: Path, prefix: str = "") -> Path:
    """Lines such as `4 |a 12 |b 907`. `prefix` goes before each id."""
    modes = "".join(f" |{name} {prefix}%d" for name in ascii_lowercase[: cells.order])
    with path.open("w") as file:
        rows = zip(value.tolist(), *cells.index.T.tolist(), strict=True)
        file.writelines(map(f"%.6g{modes}\n".__mod__, rows))
    return path


def vw_rank_options(rank: int) -> tuple[object, ...]:
    return "--rank", rank, "-q", "ab", "-l", 10, "--power_t", 0.4


def vowpal_wabbit(problem: Problem, rank: int, scratch: Path, rate: float = 1.0) -> Fit:
    """`--rank` for two modes, and `--lrq` at `rate` for more.

    Its time includes parsing text, but not setting up its table of weights.
    """
    from vowpalwabbit import Workspace

    scratch = Path(tempfile.mkdtemp(dir=scratch))
    train, model, out = problem.train, scratch / "vw.model", scratch / "vw.out"
    pairs = map("".join, combinations(ascii_lowercase[: train.order], 2))
    lrq = ("-l", rate, *(word for pair in pairs for word in ("--lrq", f"{pair}{rank}")))
    options = vw_rank_options(rank) if train.order == 2 else lrq

    def run(cells: Cells, value: Array, *more: object) -> float:
        words = (*VW_OPTIONS, "-d", write_vw(cells, value, scratch / "vw.txt"), *more)
        seconds, workspace = timed(lambda: Workspace(arg_list=list(map(str, words))))
        workspace.finish()
        return seconds

    def predict(cells: Cells) -> Array:
        run(cells, np.zeros(len(cells)), "-t", "-i", model, "-p", out)
        return np.loadtxt(out)

    set_up = min(run(train[:1], train.value[:1], *options) for _ in range(3))
    return Fit(run(train, train.value, *options, "-f", model) - set_up, predict)


def river_model(order: int, rank: int, sparse: bool = False) -> Any:
    """BiasedMF for two modes, or else a factorisation machine. `sparse`: most nodes are rare."""
    from river import facto, optim, reco

    start = {"n_factors": rank, "latent_initializer": optim.initializers.Normal(0, 0.1, seed=0)}
    if order == 2:
        steps = {"bias_optimizer": optim.SGD(0.01), "latent_optimizer": optim.SGD(0.055)}
        return reco.BiasedMF(**start, **steps, l2_latent=0.1)
    if sparse:
        steps = {"weight_optimizer": optim.AdaGrad(1.4), "latent_optimizer": optim.AdaGrad(0.05)}
        return facto.FMRegressor(**start, **steps, intercept_lr=0.001)
    steps = {"weight_optimizer": optim.SGD(0.03), "latent_optimizer": optim.SGD(0.03)}
    return facto.FMRegressor(**start, **steps, l2_latent=0.01)


def river(problem: Problem, rank: int, sparse: bool = False) -> Fit:
    model = river_model(problem.train.order, rank, sparse)

    def arguments(cells: Cells) -> list[Any]:
        rows = cells.index.tolist()
        if cells.order == 2:
            return rows
        return [[{f"{mode}/{node}": 1 for mode, node in enumerate(row)}] for row in rows]

    pairs = list(zip(arguments(problem.train), problem.train.value.tolist(), strict=True))
    seconds, _ = timed(lambda: [model.learn_one(*ids, value) for ids, value in pairs])
    return Fit(seconds, lambda cells: np.array([model.predict_one(*x) for x in arguments(cells)]))


def libmf(problem: Problem, rank: int, epochs: int = 20) -> Fit:
    with redirect_stdout(io.StringIO()):
        from libmf import mf

    penalties = {"lambda_p1": 0, "lambda_q1": 0, "lambda_p2": 0.05, "lambda_q2": 0.05}
    model = mf.MF(k=rank, nr_threads=1, nr_iters=epochs, eta=0.2, quiet=True, **penalties)
    table = np.column_stack([problem.train.index, problem.train.value]).astype(np.float32)
    seconds, _ = timed(lambda: model.fit(table))

    def predict(cells: Cells) -> Array:  # the wrapper's own misreads C-ordered input
        factors = [model.p_factors(), model.q_factors()]
        unseen = [np.vstack([rows, np.full(rank, np.nan)]) for rows in factors]
        return np.nan_to_num(_cp(unseen, cells), nan=problem.train.value.mean())

    return Fit(seconds, predict)


def libmf_epoch(problem: Problem, rank: int, epochs: int = 10) -> float:
    """The seconds of a further epoch, which leaves out LIBMF's copying and sorting."""
    one, more = (min(libmf(problem, rank, n).seconds for _ in range(3)) for n in (1, 1 + epochs))
    return (more - one) / epochs


def _cp(factors: list[Array], cells: Cells) -> Array:
    pairs = zip(factors, cells.index.T, strict=True)
    return np.prod([rows.take(index, axis=0, mode="clip") for rows, index in pairs], 0).sum(1)


def surprise(problem: Problem, rank: int) -> Fit:
    from surprise import SVD, Dataset, Reader

    train = problem.train
    table = pd.DataFrame(train.index).assign(value=train.value)
    reader = Reader(rating_scale=(train.value.min(), train.value.max()))
    ratings = Dataset.load_from_df(table, reader).build_full_trainset()
    model = SVD(n_factors=rank, lr_all=0.01, random_state=0)
    seconds, _ = timed(lambda: model.fit(ratings))
    return Fit(seconds, lambda at: np.array([model.predict(*ids).est for ids in at.index.tolist()]))


def myfm(problem: Problem, rank: int, sweeps: int) -> Fit:
    with redirect_stderr(io.StringIO()):
        from myfm import MyFMRegressor

    shape = _shape(problem)

    def one_hot(cells: Cells) -> csr_matrix:
        columns = (cells.index + np.cumsum([0, *shape[:-1]])).ravel()
        starts = np.arange(0, len(columns) + 1, cells.order)
        return csr_matrix((np.ones(len(columns)), columns, starts), (len(cells), sum(shape)))

    model, x, y = MyFMRegressor(rank), one_hot(problem.train), problem.train.value
    with redirect_stderr(io.StringIO()):  # its progress bar
        seconds, _ = timed(lambda: model.fit(x, y, n_iter=sweeps, group_shapes=list(shape)))
    return Fit(seconds, lambda cells: model.predict(one_hot(cells)))


def _dense(entries: Entries, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The mean of each cell's readings, and the mask of cells that have any."""
    sums, counts = np.zeros(shape), np.zeros(shape)
    np.add.at(sums, tuple(entries.index.T), entries.value)
    np.add.at(counts, tuple(entries.index.T), 1)
    return sums / np.maximum(counts, 1), np.minimum(counts, 1)


def tensorly(problem: Problem, rank: int, sweeps: int, ridge: float) -> Fit:
    from tensorly.decomposition import parafac

    tensor, mask = _dense(problem.train, _shape(problem))
    options = {"init": "random", "random_state": 0, "l2_reg": ridge, "mask": mask}
    seconds, (weights, factors) = timed(lambda: parafac(tensor, rank, sweeps, **options))
    return Fit(seconds, lambda cells: _cp([factors[0] * weights, *factors[1:]], cells))


def pyttb(problem: Problem, rank: int, sweeps: int) -> Fit:
    import pyttb as ttb
    from pyttb.gcp.handles import Objectives
    from pyttb.gcp.optimizers import LBFGSB

    tensor, mask = map(ttb.tensor, _dense(problem.train, _shape(problem)))
    logging.getLogger().setLevel(logging.ERROR)  # it warns of a copy at every step
    np.random.seed(0)  # its start comes from the global generator
    arguments = (tensor, rank, Objectives.GAUSSIAN, LBFGSB(maxiter=sweeps))
    seconds, (model, _, _) = timed(lambda: ttb.gcp_opt(*arguments, mask=mask, printitn=0))
    first, *rest = model.factor_matrices
    return Fit(seconds, lambda cells: _cp([first * model.weights, *rest], cells))
