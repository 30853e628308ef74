"""Adding up a sweep's statistics with torch, on any device. `kernels.plus.sweep` has the terms."""

from collections.abc import Sequence
from typing import Any

from cptool.entries import Entries
from cptool.kernels.plus.sweep import Totals
from cptool.likelihoods.base import Likelihood
from cptool.methods.plus.sums import Request
from cptool.methods.shared.torch_device import torch_on

Tensor = Any
_NUMBERS_AT_ONCE = 2**24


class TorchSums:
    def __init__(self, device: str, parts: Sequence[Entries]) -> None:
        self._torch, self._device = torch_on(device)
        self._parts = parts

    def _tensor(self, array: Any) -> Tensor:
        return self._torch.as_tensor(array, device=self._device)

    def add_up(self, request: Request) -> Totals:
        torch, size = self._torch, request.size
        tables = [self._nodes(rows, size) for rows in request.modes]
        sums = torch.zeros_like(tables[request.mode], dtype=torch.float64)
        noises = self._tensor(request.noises)
        misfits = noises.new_zeros((2, len(noises)))
        for part in self._parts:
            for batch in part.batches(_NUMBERS_AT_ONCE // size**2):
                rows = self._tensor(batch.index).long() + 1
                nodes = [table[rows[:, k]] for k, table in enumerate(tables)]
                levels = rows[:, request.noise_mode]
                value = self._tensor(batch.value)
                own = nodes.pop(request.mode)
                terms, misfit = self._terms(own, nodes, value, noises[levels], request.likelihood)
                sums.index_add_(0, rows[:, request.mode], terms)
                misfits.index_add_(1, levels, torch.stack([torch.ones_like(misfit), misfit]))
        statistics = request.empty_statistics()
        statistics.reshape(len(statistics), size + 1, -1)[:, :, :size] = sums[1:].cpu().numpy()
        return Totals(statistics, misfits.cpu().numpy()[: 2 * request.wants_misfits])

    def _nodes(self, rows: Any, size: int) -> Tensor:
        """Blocks of a mean over a covariance, with the prior for nodes that have not started."""
        blocks = self._tensor(rows).reshape(len(rows), size + 1, -1)[:, :, :size]
        return self._torch.where(blocks[:, 1:2, :1] != 0, blocks, blocks[:1])

    def _terms(
        self,
        own: Tensor,
        others: list[Tensor],
        value: Tensor,
        noise: Tensor,
        likelihood: Likelihood,
    ) -> tuple[Tensor, Tensor]:
        """What each entry adds to its node, and its misfit."""
        x = own[:, 0]
        z, spread, cross = self._torch.ones_like(x), 0, 0
        for other in others:
            mean, covariance = other[:, 0], other[:, 1:]
            spread = spread * (covariance + _outer(mean)) + _outer(z) * covariance
            cross = cross * mean + z * covariance[:, -1]
            z = z * mean
        z[:, -1], spread[:, -1], spread[:, :, -1], cross[:, -1] = 1, 0, 0, 0  # type: ignore[index]
        second, z_with_f = spread + _outer(z), cross + (spread * x[:, None]).sum(2)
        mean = (z * x).sum(1) + sum(other[:, 0, -1] for other in others)
        variance = (second * own[:, 1:]).sum((1, 2)) + ((z_with_f + cross) * x).sum(1)
        variance += sum(other[:, -1, -1] for other in others)
        pull, weight, misfit = likelihood.response(
            value, (mean.double(), variance), noise, False, self._torch
        )
        slope = pull[:, None] * z - weight[:, None] * z_with_f
        return self._torch.cat([slope[:, None], weight[:, None, None] * second], 1), misfit


def _outer(vectors: Tensor) -> Tensor:
    return vectors[:, :, None] * vectors[:, None]
