"""Peers that sweep the entries many times."""

import io
import logging
import math
from contextlib import redirect_stderr, redirect_stdout

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from benchmarks.peers.base import Peer
from cptool.entries import Array, Cells, Entries, Prediction
from cptool.errors import NotApplicable

_MOST_DENSE_CELLS = 10**7


class _Factored(Peer):
    """A cell with an unseen node gets the mean of all values."""

    uses = frozenset({"rank", "seed", "sweeps"})

    def _keep(self, factors: list[Array], entries: Entries) -> None:
        self._factors = [np.vstack([rows, np.full(rows.shape[1], np.nan)]) for rows in factors]
        self._mean = entries.value.mean()

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        pairs = zip(self._factors, cells.index.T, strict=True)
        terms = math.prod(rows.take(index, axis=0, mode="clip") for rows, index in pairs)
        return Prediction(np.nan_to_num(np.sum(terms, axis=1), nan=self._mean), None)


class LIBMF(_Factored):
    uses = frozenset({"rank", "sweeps"})

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self._require_matrix()
        with redirect_stdout(io.StringIO()):
            from libmf import mf

        options = {"lambda_p1": 0, "lambda_q1": 0, "lambda_p2": 0.05, "lambda_q2": 0.05, "eta": 0.2}
        rank, epochs = self.settings.rank, self.settings.sweeps or 20
        model = mf.MF(k=rank, nr_threads=1, nr_iters=epochs, quiet=True, **options)
        table = np.column_stack([entries.index, entries.value]).astype(np.float32)
        with self._training():
            model.fit(table)
        # The wrapper's own `predict` misreads C-ordered input.
        self._keep([model.p_factors(), model.q_factors()], entries)


def _dense(entries: Entries, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The mean of each cell's readings, and the mask of cells that have any."""
    if math.prod(shape) > _MOST_DENSE_CELLS:
        raise NotApplicable(f"it needs a dense tensor: {math.prod(shape):,} cells a sweep")
    sums, counts = np.zeros(shape), np.zeros(shape)
    np.add.at(sums, tuple(entries.index.T), entries.value)
    np.add.at(counts, tuple(entries.index.T), 1)
    return sums / np.maximum(counts, 1), np.minimum(counts, 1)


class TensorLy(_Factored):
    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        from tensorly.decomposition import parafac

        (tensor, mask), settings = _dense(entries, shape), self.settings
        options = {"init": "random", "random_state": settings.seed, "l2_reg": 1, "mask": mask}
        with self._training():
            weights, (first, *rest) = parafac(
                tensor, settings.rank, settings.sweeps or 300, **options
            )
        self._keep([first * weights, *rest], entries)


class Pyttb(_Factored):
    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        import pyttb as ttb
        from pyttb.gcp.handles import Objectives
        from pyttb.gcp.optimizers import LBFGSB

        tensor, mask = map(ttb.tensor, _dense(entries, shape))
        logging.getLogger().setLevel(logging.ERROR)  # it warns of a copy at every step
        np.random.seed(self.settings.seed)  # its start comes from the global generator
        steps = LBFGSB(maxiter=self.settings.sweeps or 100)
        with self._training():
            model, _, _ = ttb.gcp_opt(
                tensor, self.settings.rank, Objectives.GAUSSIAN, steps, mask=mask, printitn=0
            )
        first, *rest = model.factor_matrices
        self._keep([first * model.weights, *rest], entries)


class Surprise(Peer):
    uses = frozenset({"rank", "seed", "sweeps"})

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        from surprise import SVD, Dataset, Reader

        self._require_matrix()
        table, settings = pd.DataFrame(entries.index).assign(value=entries.value), self.settings
        reader = Reader(rating_scale=(entries.value.min(), entries.value.max()))
        ratings = Dataset.load_from_df(table, reader).build_full_trainset()
        self._model = SVD(
            settings.rank, settings.sweeps or 20, lr_all=0.01, random_state=settings.seed
        )
        with self._training():
            self._model.fit(ratings)

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        means = [self._model.predict(*ids).est for ids in cells.index.tolist()]
        return Prediction(np.array(means, float), None)


class MyFM(Peer):
    """Gibbs sampling, which is much quicker on rows that are sorted."""

    uses = frozenset({"rank", "seed", "sweeps"})
    burn_in = 0.3
    """The share of the sweeps whose draws are dropped."""

    def _one_hot(self, cells: Cells) -> csr_matrix:
        shape = np.array(self._shape)
        columns = (np.minimum(cells.index, shape - 1) + np.cumsum([0, *shape[:-1]])).ravel()
        starts = np.arange(0, len(columns) + 1, cells.order)
        seen = (cells.index < shape).ravel().astype(float)
        return csr_matrix((seen, columns, starts), (len(cells), shape.sum()))

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self._shape, entries = shape, entries[np.lexsort(entries.index.T[::-1])]
        x, sweeps = self._one_hot(entries), self.settings.sweeps or 100
        kept = max(1, round(sweeps * (1 - self.burn_in)))
        with redirect_stderr(io.StringIO()):  # its progress bar
            from myfm import MyFMRegressor

            self._model = MyFMRegressor(self.settings.rank, random_seed=self.settings.seed)
            with self._training():
                self._model.fit(
                    x, entries.value, n_iter=sweeps, n_kept_samples=kept, group_shapes=list(shape)
                )

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        return Prediction(self._model.predict(self._one_hot(cells)), None)
