"""Peers that see each entry once."""

import tempfile
import time
from functools import cached_property
from itertools import combinations
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np

from benchmarks.peers.base import Peer
from cptool.entries import Array, Cells, Entries, Prediction
from cptool.methods.contract import StreamingMethod

VW_OPTIONS = ("--quiet", "-b", 20, "--hash", "all")


def write_vw(cells: Cells, value: Array, path: Path, prefix: str = "") -> Path:
    """Lines such as `4 |a 12 |b 907`. `prefix` goes before each id."""
    modes = "".join(f" |{name} {prefix}%d" for name in ascii_lowercase[: cells.order])
    with path.open("w") as file:
        rows = zip(value.tolist(), *cells.index.T.tolist(), strict=True)
        file.writelines(map(f"%.6g{modes}\n".__mod__, rows))
    return path


class VowpalWabbit(Peer, StreamingMethod):
    """`--rank` for two modes, and `--lrq` for more. Its time includes parsing its text."""

    uses = frozenset({"rank"})
    rate = 10.0
    decay = 0.4
    last_mode_only = False
    """Plain steps on a weight for each node of the last mode, and no other."""

    def options(self) -> tuple[object, ...]:
        names, rank = ascii_lowercase[: self.order], self.settings.rank
        if self.last_mode_only:
            model: Any = "--keep", names[-1], "--noconstant", "--sgd"
        elif self.order == 2:
            model = "--rank", rank, "-q", "ab"
        else:
            model = [word for a, b in combinations(names, 2) for word in ("--lrq", f"{a}{b}{rank}")]
        return *model, "-l", self.rate, "--power_t", self.decay

    @cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="cptool-vw-")

    def _file(self, name: str) -> Path:
        return Path(self._folder.name, name)

    def _run(self, cells: Cells, value: Array, *more: object) -> float:
        from vowpalwabbit import Workspace

        words = (*VW_OPTIONS, "-d", write_vw(cells, value, self._file("rows")), *more)
        started = time.perf_counter()
        workspace = Workspace(arg_list=list(map(str, words)))
        seconds = time.perf_counter() - started
        workspace.finish()
        return seconds

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> None:
        model = self._file("model")
        options = ("-i", model) if model.exists() else self.options()
        # Setting up its table of weights is no part of learning.
        set_up = min(self._run(entries[:1], entries.value[:1], *options) for _ in range(3))
        seconds = self._run(entries, entries.value, *options, "-f", model)
        self.tool_seconds = (self.tool_seconds or 0) + max(seconds - set_up, 1e-6)

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        out = self._file("predictions")
        self._run(cells, np.zeros(len(cells)), "-t", "-i", self._file("model"), "-p", out)
        return Prediction(np.loadtxt(out, ndmin=1), None)


class River(Peer, StreamingMethod):
    """BiasedMF for two modes, or else a factorisation machine."""

    uses = frozenset({"rank"})
    sparse = False
    """Whether most nodes are rare, which calls for steps that adapt."""

    @cached_property
    def model(self) -> Any:
        from river import facto, optim, reco

        normal = optim.initializers.Normal(0, 0.1, seed=self.settings.seed)
        start = {"n_factors": self.settings.rank, "latent_initializer": normal}
        if self.order == 2:
            steps = {"bias_optimizer": optim.SGD(0.01), "latent_optimizer": optim.SGD(0.055)}
            return reco.BiasedMF(**start, **steps, l2_latent=0.1)
        if self.sparse:
            steps = {
                "weight_optimizer": optim.AdaGrad(1.4),
                "latent_optimizer": optim.AdaGrad(0.05),
            }
            return facto.FMRegressor(**start, **steps, intercept_lr=0.001)
        steps = {"weight_optimizer": optim.SGD(0.03), "latent_optimizer": optim.SGD(0.03)}
        return facto.FMRegressor(**start, **steps, l2_latent=0.01)

    def _arguments(self, cells: Cells) -> list[Any]:
        rows = cells.index.tolist()
        if self.order == 2:
            return rows
        return [[{f"{mode}/{node}": 1 for mode, node in enumerate(row)}] for row in rows]

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> None:
        model, rows, values = self.model, self._arguments(entries), entries.value.tolist()
        with self._training():
            for ids, value in zip(rows, values, strict=True):
                model.learn_one(*ids, value)

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        means = [self.model.predict_one(*ids) for ids in self._arguments(cells)]
        return Prediction(np.array(means, float), None)


class RunningMean(Peer, StreamingMethod):
    """river's running mean for each node of the last mode, such as each day."""

    uses = frozenset()

    @cached_property
    def model(self) -> Any:
        from river import feature_extraction, stats

        return feature_extraction.TargetAgg("node", stats.Mean())

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> None:
        model, nodes, values = self.model, entries.index[:, -1].tolist(), entries.value.tolist()
        with self._training():
            for node, value in zip(nodes, values, strict=True):
                model.learn_one({"node": node}, value)

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        found = (self.model.transform_one({"node": node}) for node in cells.index[:, -1].tolist())
        return Prediction(np.array([next(iter(it.values())) for it in found], float), None)
