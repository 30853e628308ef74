import numpy as np
import pytest

from cptool.bench.dividing import at_random, by_outage, by_time
from cptool.errors import CptoolError

TIME = np.arange(100)[::-1] // 7


def test_a_random_split_is_a_seeded_shuffled_partition():
    train, test = at_random(100, 0.25, seed=1)
    assert (len(test), sorted([*train, *test])) == (25, list(range(100)))
    assert train.tolist() != sorted(train)
    assert train.tolist() == at_random(100, 0.25, seed=1)[0].tolist()
    assert set(test) != set(at_random(100, 0.25, seed=2)[1])


def test_a_split_by_time_tests_on_what_follows():
    train, test = by_time(TIME, 0.25, seed=0)
    assert TIME[train].max() < TIME[test].min()
    assert (np.diff(TIME[train]) >= 0).all()
    assert len(test) == 23


def test_the_share_may_be_of_the_times():
    time = np.array([0] * 90 + [*range(1, 10)])
    assert time[by_time(time, 0.3, seed=0, of_times=True)[1]].tolist() == [7, 8, 9]


def test_an_outage_hides_whole_runs_of_single_series():
    series, step = np.indices((5, 40)).reshape(2, -1)
    train, test = by_outage(series, step * 0.5, 4, 0.2, seed=0)
    assert sorted([*train, *test]) == list(range(200))
    hidden = np.isin(np.arange(200), test).reshape(5, 10, 4)
    assert (hidden.all(axis=2) == hidden.any(axis=2)).all()
    assert hidden.mean() == 0.2
    assert (hidden != hidden[0]).any()


@pytest.mark.parametrize(
    "divide",
    [
        lambda: at_random(100, 1, 0),
        lambda: at_random(1, 0.2, 0),
        lambda: by_time(TIME[:2], 0.5, 0),
        lambda: by_outage(np.zeros(100, int), TIME, 50, 0.2, 0),
    ],
)
def test_a_split_with_an_empty_side_is_refused(divide):
    with pytest.raises(CptoolError):
        divide()
