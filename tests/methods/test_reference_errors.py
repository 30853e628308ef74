"""The paper's methods and the baselines on the real data, on the splits that `bench` uses."""

from functools import cache

import numpy as np
import pytest

from cptool.bench.datasets import Dataset, Problems
from cptool.bench.splits import Split
from cptool.data.reading.source import open_source
from cptool.methods.published.bscp import BSCP1, BSCP2
from cptool.methods.registry import method_class
from cptool.methods.settings import DECLARED, Settings
from cptool.metrics.registry import score

# The share held out, as in the reference runs, and the allowance.
PROTOCOLS = {"beijing-15k": (0.2, 0.06), "beijing-20k": (0.2, 0.03), "movielens-1m": (0.1, 0.03)}
REPEATS = 11
# Its errors fall near 0.42 or, more often, near 0.68. The reference is a mean of only five.
MISSED = {("post", 3, "beijing-15k"): "the median over 51 seeds is 0.65, and the band ends at 0.61"}
REFERENCE_RMSE = {
    ("bscp1", 3): (0.686, 0.533, 0.918),
    ("bscp1", 10): (0.680, 0.522, 0.937),
    ("bscp2", 3): (0.485, 0.516, 0.918),
    ("bscp2", 10): (0.456, 0.447, 0.938),
    ("post", 3): (0.550, 0.495, 0.909),
    ("bass-tucker", 3): (0.737, 0.537, 0.911),
    ("bass-tucker-adf", 3): (0.300, 0.477, 0.888),
    ("bass-tucker-adf", 10): (0.315, 0.403, None),
    ("cp-als", 3): (0.250, 0.466, 0.872),
    ("cp-als-zero", 3): (0.885, 0.559, 2.872),
    ("tucker-als", 3): (0.246, 0.461, 0.873),
    ("cp-wopt", 3): (0.270, 0.466, None),
    ("ct-cp", 3): (0.223, 0.452, None),
    ("biases", 3): (0.264, 0.658, 0.908),
}


@pytest.fixture(scope="module")
def problems(mirror):
    @cache
    def dataset(name):
        return Dataset.read(name, open_source(name, mirror=str(mirror)))

    return cache(
        lambda name, seed: Problems(dataset(name), Split("random"), PROTOCOLS[name][0], 0, seed)
    )


def scores_of(kind, problems, settings):
    problem = problems.suited_to(kind)
    method = problem.learner(kind, settings)
    method.fit(problem.train)
    return score(problem.test.value, method.predict(problem.test))


@pytest.mark.parametrize(
    ("name", "rank", "dataset", "reference"),
    [
        (name, rank, dataset, reference)
        for (name, rank), references in REFERENCE_RMSE.items()
        for dataset, reference in zip(PROTOCOLS, references, strict=True)
        if reference
    ],
)
def test_the_median_error_is_within_the_band(problems, request, name, rank, dataset, reference):
    if name == "cp-wopt":
        pytest.importorskip("torch")
    if reason := MISSED.get((name, rank, dataset)):
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
    most, errors = reference + PROTOCOLS[dataset][1], np.full(REPEATS, np.inf)
    for seed in range(REPEATS):
        scores = scores_of(method_class(name), problems(dataset, seed), Settings(rank, seed))
        errors[seed] = scores["rmse"]
        if np.median(errors) <= most:  # whatever the other seeds give
            break
    assert np.median(errors) <= most


@pytest.mark.parametrize("rank", [3, 5, 8, 10])
@pytest.mark.parametrize("dataset", ["beijing-15k", "beijing-20k"])
def test_no_seed_diverges(problems, dataset, rank):
    counts = DECLARED["nodes"].allowed
    for seed in range(20):
        for kind, nodes in [(BSCP1, 1), *((BSCP2, nodes) for nodes in counts)]:
            scores = scores_of(kind, problems(dataset, seed), Settings(rank, seed, nodes=nodes))
            assert scores["rmse"] < 1
            assert np.isfinite(scores["nll"])


def test_binary_post_reaches_the_reference_auc(problems):
    kind = method_class("post")
    problem = problems("beijing-20k", 0).suited_to(kind)
    labels = problem.train[np.arange(len(problem.train))]
    labels.value[:] = labels.value > 0
    method = problem.learner(kind, Settings(rank=3, noise="binary"))
    method.fit(labels)
    assert score((problem.test.value > 0) * 1.0, method.predict(problem.test))["auc"] > 0.88
