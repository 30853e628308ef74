"""Peers that rank items from which cells occur, whatever their values."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy.linalg import inv
from scipy.sparse import csr_matrix

from benchmarks.peers.base import Peer
from cptool.entries import Array, Cells, Entries, Prediction
from cptool.errors import NotApplicable


class _Ranker(Peer):
    """A user or an item that training lacks scores 0."""

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self._require_matrix()
        self._shape = shape
        present = csr_matrix((np.ones(len(entries), np.float32), tuple(entries.index.T)), shape)
        self._train(present.sign())

    @abstractmethod
    def _train(self, present: csr_matrix) -> None: ...

    @abstractmethod
    def _scores(self, users: Array) -> Array: ...

    def preferences(self, queries: Cells, mode: int, count: int) -> Array:
        (users, items), asked = self._shape, queries.index[:, 0]
        scores = np.zeros((len(queries), count))
        scores[asked < users, :items] = self._scores(asked[asked < users])
        return scores

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        raise NotApplicable("it predicts no values; use it with --split ranking")


class Implicit(_Ranker):
    """Alternating least squares for implicit feedback (Hu, Koren and Volinsky, 2008)."""

    uses = frozenset({"seed", "sweeps"})
    factors = 128
    regularization = 40.0
    alpha = 2.0

    @classmethod
    def model(cls, seed: int, factors: int | None = None, sweeps: int | None = None) -> Any:
        from implicit.cpu.als import AlternatingLeastSquares

        settings = factors or cls.factors, cls.regularization, cls.alpha
        return AlternatingLeastSquares(
            *settings, iterations=sweeps or 15, num_threads=1, random_state=seed
        )

    def _train(self, present: csr_matrix) -> None:
        self._model = self.model(self.settings.seed, sweeps=self.settings.sweeps)
        with self._training():
            self._model.fit(present, show_progress=False)

    def _scores(self, users: Array) -> Array:
        return self._model.user_factors[users] @ self._model.item_factors.T


class EASE(_Ranker):
    """Steck (2019): with P the inverse of X'X + ridge, the scores are X - X P / diag(P)."""

    uses = frozenset({"ridge"})

    def _train(self, present: csr_matrix) -> None:
        ridge, x = self.settings.ridge or 1000, present.toarray()
        users, items = x.shape
        with self._training():
            if items <= users:
                inverse = inv(x.T @ x + ridge * np.eye(items, dtype=x.dtype))
                product, diagonal = x @ inverse, inverse.diagonal()
            else:  # the same, by way of the smaller matrix
                product = inv(x @ x.T + ridge * np.eye(users, dtype=x.dtype)) @ x
                diagonal = (1 - np.einsum("ui,ui->i", x, product)) / ridge
            self._all = x - product / diagonal

    def _scores(self, users: Array) -> Array:
        return self._all[users]
