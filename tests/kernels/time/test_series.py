"""The kernels of long series against their dense twins."""

import numpy as np
import pytest

from cptool.kernels.time.course_smoother import (
    TAPE_LENGTH,
    Courses,
    Smoothed,
    course_smoother_kernel,
)
from cptool.methods.settings import Settings
from cptool.methods.time.fit import BSCPTimeFit
from cptool.methods.time.series.course import moves_over
from cptool.methods.time.series.draws import draw_vectors, links_of, triangle
from tests.methods.time.seasonal import entries_of, traffic
from tests.twins import series as twin

STEPS = np.array([0, 1, 2, 3, 7, 8, 9, 20, 21, 22])
VARIANCES = np.array([0.02, 0.001, 0.3, 0.2, 0.1, 0.4, 0.25, 0.05])
WEIGHTS = np.array([0, 1, 1, 0, 2, 1, 0.5, 1, 1, 0], np.float32)
VALUES = np.random.default_rng(0).normal(size=10).astype(np.float32)


class Given:
    """In place of a generator, so that a draw is a known function of its normals."""

    def __init__(self, normals):
        self.normals = normals

    def standard_normal(self, shape):
        return np.pad(self.normals, [(0, 0), (0, shape[1] - self.normals.shape[1])])


@pytest.mark.parametrize("size", [1, 3, 9])
def test_a_chain_is_drawn_from_its_posterior(size):
    rng, count = np.random.default_rng(0), 4
    roots, targets = rng.normal(size=(count, size, size)), rng.normal(size=(count, size))
    blocks, variances = roots @ roots.mT, rng.uniform(0.5, 2, size)
    links = links_of(rng.uniform(0, 0.9, size), np.array([1, 1, 3, 1]))

    def draw(normals):
        given, prior = Given(normals.reshape(count, size)), np.diag(1 / variances)
        return draw_vectors(given, blocks[:, *triangle(size)], targets, prior, links).ravel()

    covariance = np.linalg.inv(twin.chain_precision(blocks, variances, links))
    mean = draw(np.zeros(count * size))
    root = np.array([draw(unit) - mean for unit in np.eye(count * size)])
    np.testing.assert_allclose(mean, covariance @ targets.ravel(), atol=1e-3)
    np.testing.assert_allclose(root.T @ root, covariance, atol=1e-3)


def smoothed(normals):
    moves = moves_over(np.append(1e9, np.diff(STEPS)))
    moves[0, 7:10] = 0
    courses = Courses(VALUES[None], WEIGHTS[None], VARIANCES[None], moves, np.arange(10))
    found = Smoothed(*np.array([[normals]] * 3, np.float32), np.zeros((1, 16)))
    course_smoother_kernel()(courses, found, np.zeros((10, TAPE_LENGTH)), 2)
    return Smoothed(*(part[0] for part in found))


def test_a_course_is_smoothed_and_drawn_from_its_posterior():
    mean, covariance, _ = twin.smooth(VARIANCES, STEPS, VALUES, WEIGHTS)
    found, seen = smoothed(np.zeros(10)), WEIGHTS > 0
    np.testing.assert_allclose(found.mean, mean, atol=1e-5)
    np.testing.assert_allclose(found.variance, covariance.diagonal(), atol=1e-5)
    np.testing.assert_allclose(found.draw[seen], mean[seen], atol=1e-5)
    root = np.array([smoothed(unit).draw - mean for unit in np.eye(10)])[:, seen]
    np.testing.assert_allclose(root.T @ root, covariance[np.ix_(seen, seen)], atol=1e-5)


def test_the_evidence_is_the_slope_of_the_likelihood():
    shown, expected = smoothed(np.zeros(10)).evidence.reshape(2, 8)
    for part, nudge in enumerate(1e-7 * np.eye(8)[:7]):
        up, down = (
            twin.smooth(VARIANCES + it, STEPS, VALUES, WEIGHTS)[2] for it in (nudge, -nudge)
        )
        assert (shown - expected)[part] / 2 == pytest.approx((up - down) / 2e-7, rel=1e-3)


def test_the_filter_follows_its_equations():
    grid = traffic(4, days=16)[0]
    method = BSCPTimeFit(1, Settings(rank=3, sweeps=20, noise="gaussian", period="24 168"))
    method.fit(entries_of(grid[:, :-30]))
    model, later = method.filter.long.present, entries_of(grid)[-4 * 30 :]
    expected = twin.filter_steps(model, grid[:, -30:] / model.units[1]) * model.units[1]
    found = model.visit(later, later.value).mean
    np.testing.assert_allclose(found, expected, atol=1e-4)
