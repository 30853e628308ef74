"""Priors that follow from the nodes' features."""

import numpy as np
import pytest

from cptool.entries import Cells, Entries
from cptool.methods.plus import tuning
from cptool.methods.plus.fit import BSCPFit
from cptool.metrics.pointwise import rmse
from tests.planted import learner


def error(order, features_of):
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(240, 3))
    index = rng.integers((100, 240, 3)[:order], size=(6000, order))
    tastes, items = rng.normal(size=(100, 3)), traits + 0.2 * rng.normal(size=traits.shape)
    value = (tastes[index[:, 0]] * items[index[:, 1]]).sum(axis=1) + items[index[:, 1], 0]
    entries = Entries(index=index, value=value + rng.normal(size=len(value)))
    warm = entries[index[:, 1] < 200]  # the rest have only features
    method = learner(BSCPFit, order)
    method.method.features = features_of(traits, rng.normal(size=(240, 20)))
    method.fit(warm[1000:])
    return rmse(warm.value[:1000], method.predict(warm[:1000]).mean)


@pytest.mark.parametrize("order", [2, 3])
def test_features_help_and_useless_ones_cost_next_to_nothing(order):
    plain = error(order, lambda traits, noise: {})
    assert error(order, lambda traits, noise: {1: np.hstack([traits, noise])}) < 0.97 * plain
    assert error(order, lambda traits, noise: {1: noise}) < 1.005 * plain


def test_who_meets_whom_informs_the_values_and_new_ids_keep_a_wide_prior(monkeypatch):
    rng = np.random.default_rng(0)
    users, items = rng.normal(size=(2, 400, 2))
    index = np.argwhere(users @ items.T + rng.gumbel(size=(400, 400)) > 4)
    value = users[index[:, 0], 0] + items[index[:, 1], 1] + 2 * rng.normal(size=len(index))
    entries, found = Entries(index=index, value=value)[rng.permutation(len(index))], []
    for least in (tuning.PRESENCE_NODES, 10**6):
        monkeypatch.setattr(tuning, "PRESENCE_NODES", least)
        (method := learner(BSCPFit, 2)).fit(entries[3000:])
        new = method.predict(Cells(index=np.array([[-1, -1]]))).std.item()
        found.append((rmse(entries.value[:3000], method.predict(entries[:3000]).mean), new))
    assert found[0][0] < 0.995 * found[1][0]
    assert found[0][1] == pytest.approx(6**0.5, rel=0.1)  # with features it would be about 2.1
