import numpy as np
import pytest

from cptool.methods.presence.alternating import Alternating, Setting, factors_of
from cptool.methods.presence.presence import Presence
from tests.model.tables import clicks


def cells(shape, count, seed=0):
    return np.random.default_rng(seed).integers(shape, size=(count, len(shape))).astype(np.int32)


@pytest.mark.parametrize("shape", [(30, 21), (12, 9, 3), (6, 5, 4, 3)])
def test_a_solve_is_least_squares_over_every_cell(shape):
    index, rng = cells(shape, 150), np.random.default_rng(1)
    problem = Alternating(index, shape, 0)
    tables = [rng.normal(size=(size, 16)).astype(np.float32) for size in shape]
    weights = problem.weights(Setting())
    nodes, _, basis = problem.sides[0].solve(tables[0], tables, weights, 60)

    counts = np.zeros(shape)
    np.add.at(counts, tuple(index.T), 1)
    present = np.where(counts, 1 + np.log(counts.clip(1)), 0).reshape(shape[0], -1)
    grid = np.indices(shape[1:]).reshape(len(shape) - 1, -1)
    z = np.prod([table[at] for table, at in zip(tables[1:], grid, strict=True)], axis=0)
    for node, own in zip(nodes @ basis.T, present, strict=True):
        weight = own + weights.absent
        system = (z.T * weight) @ z + weights.ridge * weight.sum() * np.eye(16)
        np.testing.assert_allclose(node, np.linalg.solve(system, own @ z), atol=2e-4)


def test_the_strongest_factors_come_first():
    tables, _ = factors_of(clicks().to_numpy(np.int32), (300, 120), 0, 16)
    weight = np.prod([np.linalg.norm(table, axis=0) for table in tables], axis=0)
    assert (np.diff(weight) <= 0).all() and weight[3] > 2 * weight[4]


@pytest.mark.parametrize("one_pass", [False, True])
def test_factors_are_used_only_where_they_beat_counts(one_pass):
    def personal(index):
        presence = Presence.blank(2, 0, alone=False)
        if one_pass:
            presence.learn(index, 1000)
        else:
            presence.fit([index], len(index), (300, 120), events=False)
        return presence.personal

    assert personal(np.ascontiguousarray(clicks().to_numpy(np.int32)))
    assert not personal(cells((300, 120), 6000))


@pytest.mark.parametrize("fitted", [False, True])
def test_resuming_is_exact(fitted):
    index = np.ascontiguousarray(clicks().to_numpy(np.int32))
    whole, first = (Presence.blank(2, 0, alone=False) for _ in range(2))
    for presence in (whole, first) if fitted else ():
        presence.fit([index[:900]], 900, (300, 120), events=True)
    whole.learn(index, 250)
    first.learn(index[:1750], 250)
    second = Presence.restored(first.state(), 0)
    second.learn(index[1750:], 250)
    np.testing.assert_equal(second.state(), whole.state())
