import numpy as np
import pytest

from cptool.data.splits import held_out, split
from cptool.entries import Entries
from cptool.errors import CptoolError

ENTRIES = Entries(index=np.zeros((100, 2)), value=np.arange(100), time=np.arange(100)[::-1] // 7)


def test_a_random_split_is_a_seeded_shuffled_partition():
    train, test = split(ENTRIES, 0.25, seed=1)
    assert (len(test), sorted([*train.value, *test.value])) == (25, list(range(100)))
    assert train.value.tolist() != sorted(train.value)
    assert train.value.tolist() == split(ENTRIES, 0.25, seed=1)[0].value.tolist()
    assert set(test.value) != set(split(ENTRIES, 0.25, seed=2)[1].value)


def test_a_split_by_time_tests_on_what_follows():
    train, test = split(ENTRIES, 0.25, seed=0, by="time")
    assert train.time.max() < test.time.min()
    assert (np.diff(train.time) >= 0).all()
    assert len(test) == 23


@pytest.mark.parametrize(
    ("entries", "share", "by"),
    [(ENTRIES, 1, "random"), (ENTRIES[:1], 0.2, "random"), (ENTRIES[:2], 0.5, "time")],
)
def test_a_split_with_an_empty_side_is_refused(entries, share, by):
    with pytest.raises(CptoolError):
        split(entries, share, 0, by)


def test_held_out_rows_do_not_depend_on_the_blocks():
    whole = held_out(0, 100_000, 0.1, seed=3)
    parts = [held_out(0, 777, 0.1, 3), held_out(777, 100_000 - 777, 0.1, 3)]
    assert (np.concatenate(parts) == whole).all()
    assert whole.mean() == pytest.approx(0.1, abs=0.005)
    assert (whole != held_out(0, 100_000, 0.1, seed=4)).any()
