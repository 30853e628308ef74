import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cptool.data.ids.vocabulary import Vocabulary
from cptool.data.reading.python_input import schema_from_python
from cptool.data.rows import rows_from_python
from cptool.entries import UNSEEN
from cptool.errors import CptoolError

EDGES = [0, -1, 2**63 - 1, -(2**63), 2**63, -(2**63) - 1, 2**64 + 7, 7, "007", "-0", "+7", "-", ""]
EDGES += ["7.5", "7a", "é", "a", "a\0", *("x" * length for length in range(1, 50))]


def first_arrivals(ids):
    seen = {}
    return [seen.setdefault(str(id), len(seen)) for id in ids]


@pytest.mark.parametrize("seed", range(4))
def test_equals_a_dict_however_ids_are_typed_and_cut(seed):
    random = np.random.default_rng(seed)
    vocabulary, everything, found = Vocabulary(), [], []
    for _ in range(40):
        numbers = random.integers(-3000, 3000, random.integers(3000)) * random.choice([1, 2**32])
        ids = [
            pa.array(numbers),
            pa.array(numbers.astype(str)),
            pa.array(numbers.astype(float)),
            pa.array([f"user-with-a-long-name-{number}" for number in numbers], pa.large_string()),
            pa.array(random.permutation(np.array(list(map(str, EDGES)), object))),
        ][random.integers(5)]
        ids = (ids.dictionary_encode() if random.random() < 0.5 else ids)[random.integers(20) :]
        everything += [int(id) if isinstance(id, float) else id for id in ids.to_pylist()]
        found += vocabulary.add(ids).tolist()
    assert found == first_arrivals(everything)
    assert vocabulary.labels().to_pylist() == list(dict.fromkeys(map(str, everything)))


def test_integers_at_the_edges_equal_their_text():
    vocabulary, edges = Vocabulary(), [2**63 - 1, -(2**63), 0]
    vocabulary.add(pa.array(edges))
    assert vocabulary.find(pa.array(list(map(str, edges)))).tolist() == [0, 1, 2]


def test_a_million_alike_ids_stay_apart():
    ids = pa.array([f"sensor-{number:x}-{number % 7}" for number in range(1_000_000)])
    assert (Vocabulary().add(ids) == np.arange(len(ids))).all()


def test_one_value_at_a_time():
    vocabulary = Vocabulary()
    assert vocabulary.find_one(7) == UNSEEN
    same = [7, "7", 7.0, " 7 ", np.int8(7), np.float32(7)]
    assert [vocabulary.add_one(id) for id in [*same, "007", 1, 1, True]] == [0] * 6 + [1, 2, 2, 3]
    assert vocabulary.add_one(datetime.date(2024, 1, 2)) == vocabulary.find_one("2024-01-02")


def test_finding_changes_nothing_and_a_restored_one_carries_on():
    vocabulary, restored = Vocabulary(), Vocabulary()
    vocabulary.add(pa.array(["a", "7"]))
    assert vocabulary.find(pa.array([8, 7])).tolist() == [UNSEEN, 1]
    restored.restore(vocabulary.state())
    assert restored.add(pa.array(["b", "7", "a"])).tolist() == [2, 1, 0]
    assert len(vocabulary) == 2


def texts(rows):
    return [list(map(str, ids.to_pylist())) for ids in rows.ids]


@pytest.mark.parametrize(
    "X",
    [
        [(7, "a"), ("8", 2**60 + 1), (9.0, "b")],
        np.array([["7", "a"], ["8", str(2**60 + 1)], ["9", "b"]], order="F"),
        pd.DataFrame({"u": [7.0, 8.0, 9.0], "i": ["a", 2**60 + 1, "b"]}, index=[5, 3, 1]),
        pa.table({"u": [7, 8, 9], "i": ["a", str(2**60 + 1), "b"]}),
    ],
)
def test_python_ids_of_any_type(X):
    rows = rows_from_python(X, [1, 2, None])
    assert texts(rows) == [["7", "8"], ["a", str(2**60 + 1)]]
    assert (rows.value.tolist(), rows.skipped) == ([1, 2], 1)
    assert len(rows_from_python(X)) == 3


def test_many_python_objects_give_the_same_ids():
    X = np.array([[" a", 7], ["b", "x"]] * 60_000, object)
    assert [ids[:2] for ids in texts(rows_from_python(X))] == [["a", "b"], ["7", "x"]]


def test_a_frame_is_read_by_name_with_its_time_and_variables():
    X = pd.DataFrame({"when": pd.to_datetime(["1970-01-02"]), "site": ["a"]})
    y = pd.DataFrame({"p": [1.0], "q": [2.0]})
    schema = schema_from_python(X, y, time=["when"])
    for ids in (X[["site", "when"]], [("1970-01-02", "a")]):
        rows = rows_from_python(ids, y[["q", "p"]], schema)
        assert texts(rows) == [["a", "a"], ["p", "q"]]
        assert (rows.time.tolist(), rows.value.tolist()) == ([86400] * 2, [1, 2])


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([1, 2], [1, 2], "a column per mode"),
        ([(1, 2)], [1, 2], "as many"),
        ([(1, 2)], [np.inf], "finite"),
    ],
)
def test_bad_python_input_is_explained(X, y, cause):
    with pytest.raises(CptoolError, match=cause):
        rows_from_python(X, y)
