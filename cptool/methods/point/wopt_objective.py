"""CP-WOPT's objective and its gradient, in torch and float32."""

from functools import reduce

import numpy as np
import torch
from torch.nn.functional import embedding_bag

from cptool.entries import Array, Entries
from cptool.methods.shared.grouping import by_node, distinct_rows, run_starts

_CACHE_SIZED = 2**17


class Objective:
    """Half the squared error plus half the ridge penalty, of factors stacked mode by mode.

    The tensor is unfolded into a sparse matrix, of its distinct fibres by its largest mode. The
    gradient is then two sparse products, which `embedding_bag` does on every kind of device.
    """

    def __init__(
        self, entries: Entries, shape: tuple[int, ...], ridge: float, device: torch.device
    ) -> None:
        self._shape, self._ridge, self._device = shape, ridge, device
        self._mode = int(np.argmax(shape))
        fibres, numbers = distinct_rows(np.delete(entries.index, self._mode, axis=1))
        by_fibre = by_node(numbers)
        rows, columns = numbers[by_fibre], entries.index[by_fibre, self._mode]
        by_column = by_node(columns)
        self._value = torch.tensor(entries.value[by_fibre], dtype=torch.float32, device=device)
        self._fibres = [self._indices(column) for column in fibres.T]
        self._rows, self._columns = self._indices(rows), self._indices(columns)
        self._row_starts = self._indices(run_starts(rows, len(fibres))[:-1])
        self._column_starts = self._indices(run_starts(columns, shape[self._mode])[:-1])
        self._by_column = self._indices(by_column)
        self._rows_by_column = self._indices(rows[by_column])

    def _indices(self, numbers: Array) -> torch.Tensor:
        return torch.tensor(numbers, dtype=torch.int32, device=self._device)

    def __call__(self, x: Array) -> tuple[float, Array]:
        stacked = torch.tensor(x, dtype=torch.float32, device=self._device)
        stacked = stacked.view(sum(self._shape), -1)
        gradient = self._ridge * stacked
        factors, slopes = list(stacked.split(self._shape)), list(gradient.split(self._shape))
        largest, largest_slope = factors.pop(self._mode), slopes.pop(self._mode)

        parts = [f.index_select(0, nodes) for f, nodes in zip(factors, self._fibres, strict=True)]
        products = reduce(torch.mul, parts)
        errors = self._predict(products, largest) - self._value
        largest_slope += _sparse_product(
            self._rows_by_column,
            self._column_starts,
            errors.index_select(0, self._by_column),
            products,
        )
        pulls = _sparse_product(self._columns, self._row_starts, errors, largest)
        for k, (slope, nodes) in enumerate(zip(slopes, self._fibres, strict=True)):
            slope.index_add_(0, nodes.long(), reduce(torch.mul, parts[:k] + parts[k + 1 :], pulls))
        objective = (float(errors.square().sum()) + self._ridge * float(x @ x)) / 2
        return objective, gradient.cpu().numpy().ravel().astype(float)

    def _predict(self, products: torch.Tensor, largest: torch.Tensor) -> torch.Tensor:
        ones = torch.ones_like(largest[0])
        size = _CACHE_SIZED // len(ones) if self._device.type == "cpu" else len(self._rows)
        return torch.cat(
            [
                products.index_select(0, rows).mul_(largest.index_select(0, columns)) @ ones
                for rows, columns in zip(
                    self._rows.split(size), self._columns.split(size), strict=True
                )
            ]
        )


def _sparse_product(
    columns: torch.Tensor, starts: torch.Tensor, values: torch.Tensor, dense: torch.Tensor
) -> torch.Tensor:
    return embedding_bag(columns, dense, starts, mode="sum", per_sample_weights=values)
