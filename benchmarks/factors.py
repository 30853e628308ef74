"""Whether the factors of `fit` can be trusted.

A planted tensor is 40 x 30 x 20 and of rank 4, with normal or uniform loadings, and noise of 10% of
its root mean square. `match` is the factor match score with the planted factors, and `live` the
fewest and most live components, over ten tensors and seeds. `inside` is the share of the live
loadings of seven other seeds that fall in a fit's 90% intervals, once components and signs are
paired, as the mean over two fits and over the modes. `width` is those intervals' median half-width,
as a share of the root mean square loading.
"""

import itertools
from collections.abc import Iterator

import numpy as np

import cptool
from benchmarks.harness import Bench, Row
from cptool.entries import Array
from cptool.likelihoods.gaussian import half_width
from cptool.model.factors.agreement import aligned
from cptool.model.factors.components import Components
from cptool.model.factors.view import FactorView

SHAPE, RANK, NOISE = (40, 30, 20), 4, 0.1
MODELS = {True: "with biases", False: "no biases"}


def planted(loadings: str, missing: float, seed: int) -> tuple[Array, Array, list[Array]]:
    """The observed cells, their values, and the factors."""
    rng = np.random.default_rng([seed, *SHAPE])
    factors = [getattr(rng, loadings)(size=(size, RANK)) for size in SHAPE]
    tensor = np.einsum("ir,jr,kr->ijk", *factors)
    tensor += NOISE * np.sqrt(np.mean(tensor**2)) * rng.normal(size=SHAPE)
    seen = rng.random(SHAPE) >= missing
    return np.argwhere(seen), tensor[seen], factors


def live_loadings(model: cptool.BSCPFit, suffix: str = "") -> list[Array]:
    """Of each mode, as `factors` gives them; or with the suffix _std, their deviations."""
    components = Components.of(FactorView.of(model.model_, "factors"))
    names = [name + suffix for name in itertools.compress(components.names, components.live)]
    return [model.factors(mode)[names].to_numpy() for mode in range(model.model_.encoder.order)]


def recovery(loadings: str, missing: float, rank: int, seed: int) -> tuple[float, int]:
    """The factor match score, and the number of live components."""
    X, y, factors = planted(loadings, missing, seed)
    model = cptool.BSCPFit(rank=rank, biases=False, refits=0, seed=seed).fit(X, y)
    truth = [rows[np.array(model.ids(mode), int)] for mode, rows in enumerate(factors)]
    found = live_loadings(model)
    _, matches = aligned(found, [rows / np.linalg.norm(rows, axis=0) for rows in truth])
    return matches.sum() / RANK, found[0].shape[1]


def intervals(X: Array, y: Array, seeds: int, judged: int, **settings: object) -> Row:
    """Each of the first `judged` fits against all the others."""
    fits = [
        cptool.BSCPFit(seed=seed, refits=None if seed < judged else 0).set_params(**settings)
        for seed in range(seeds)
    ]
    loadings = [
        [
            fit.factors(mode).filter(regex=r"^component_\d+$").to_numpy()
            for mode in range(X.shape[1])
        ]
        for fit in (blank.fit(X, y) for blank in fits)
    ]
    inside, widths = [], []
    for seed, fit in enumerate(fits[:judged]):
        own, reach = live_loadings(fit), [half_width(0.9) * s for s in live_loadings(fit, "_std")]
        widths += [np.median(mode) * np.sqrt(len(mode)) for mode in reach]
        for other in loadings[:seed] + loadings[seed + 1 :]:
            paired, _ = aligned(own, other)
            inside += [np.mean(abs(a - b) <= c) for a, b, c in zip(own, paired, reach, strict=True)]
    return {"inside": np.mean(inside), "width": np.mean(widths)}


def planted_factors(bench: Bench) -> Iterator[Row]:
    for loadings, missing, rank in itertools.product(("normal", "uniform"), (0, 0.5, 0.9), (4, 10)):
        found = [recovery(loadings, missing, rank, seed) for seed in range(bench.scale(10, 1))]
        matches, live = zip(*found, strict=True)
        yield {
            "case": f"planted, {loadings}, {missing:.0%} missing",
            "rank": rank,
            "model": MODELS[False],
            "match": np.mean(matches),
            "live": f"{min(live)} to {max(live)}",
        }


def error_bars(bench: Bench) -> Iterator[Row]:
    cases = {
        "planted, normal, 50% missing": planted("normal", 0.5, 0)[:2],
        "planted, uniform, 90% missing": planted("uniform", 0.9, 0)[:2],
    }
    for name in bench.scale(("il2", "covid-serology"), ("il2",)):
        rows = bench.dataset(name).rows
        cases[name] = np.column_stack([ids.to_pylist() for ids in rows.ids]), rows.value
    for (name, (X, y)), rank, biases in itertools.product(cases.items(), (4, 10), (True, False)):
        found = intervals(X, y, *bench.scale((8, 2), (2, 1)), rank=rank, biases=biases)
        yield {"case": name, "rank": rank, "model": MODELS[biases], **found}


def run(bench: Bench) -> Iterator[Row]:
    return bench.rows_of([planted_factors, error_bars])
