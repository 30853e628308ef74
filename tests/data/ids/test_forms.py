"""Spellings of one id."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cptool.data.ids.vocabulary import Vocabulary
from cptool.entries import UNSEEN

NOON = pd.Timestamp("2024-03-01 12:00", tz="Europe/Oslo")
SPELLINGS = [
    [611, "611", "611.0", "611.000000", "6.110000000000000000e+02", 611.0],
    ["0.1", np.float32(0.1), float(np.float32(0.1))],
    [NOON, NOON.tz_convert("Asia/Tokyo"), "2024-03-01T11:00:00Z"],
    ["2024-03-01", "2024-03-01 00:00:00", "2024-03-01T00:00"],
    ["Old Road", "Old\xa0Road", "\ufeffOld\u202fRoad\u200b"],
    ["Am\xe9lie", "Ame\u0301lie"],
]


def restored(vocabulary):
    copy = Vocabulary()
    copy.restore(vocabulary.state())
    return copy


@pytest.mark.parametrize("spellings", SPELLINGS, ids=lambda spellings: str(spellings[0]))
def test_whichever_spelling_comes_first_the_others_find_it(spellings):
    for first in spellings:
        vocabulary = Vocabulary()
        vocabulary.add(pa.array(["other"]))
        vocabulary.add(pa.array([first]))
        for known in (vocabulary, restored(vocabulary)):
            for id in spellings:
                assert known.find_one(id) == known.add_one(id) == 1
                assert known.find(pa.array([id])) == known.add(pa.array([id])) == 1
            assert len(known) == 2


def test_exports_joined_in_one_column_share_their_ids():
    vocabulary = Vocabulary()
    assert vocabulary.add(pa.array(["8.0", "7", "", "7.0", "8", "n/a"])).tolist() == [
        *(0, 1, 2, 1, 0, 3)
    ]
    assert vocabulary.labels().to_pylist() == ["8.0", "7", "", "n/a"]


def test_doses_in_text_are_the_typed_ones():
    vocabulary = Vocabulary()
    vocabulary.add(pa.array(["1.0", "1.5", "2.0"]))
    assert vocabulary.add(pa.array([2.0, 1.5, 1.0])).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7.0", "7"],
        ["250", "250.0", "250.00", "250.01"],
        ["1.1", "1.10", "m2", "m\xb2", "Nord", "nord", "1e3", "1000"],
        ["2024-03-01 00:00:00.000000001", "2024-03-01 00:00:00.000000002"],
    ],
)
def test_codes_stay_apart(ids):
    vocabulary = Vocabulary()
    assert vocabulary.add(pa.array(ids)).tolist() == list(range(len(ids)))
    assert restored(vocabulary).find(pa.array(ids)).tolist() == list(range(len(ids)))


def test_stored_labels_that_were_never_normalised_are_found():
    stored = ["Old\xa0Road", "Ame\u0301lie", "New\xa0Road", "New Road"]
    vocabulary, bounds = Vocabulary(), np.cumsum([0, *(len(id.encode()) for id in stored)])
    vocabulary.restore({"text": np.frombuffer("".join(stored).encode(), "u1"), "bounds": bounds})
    asked = pa.array([*stored[:2], "Old Road", "Am\xe9lie", "New Road", "Lane"])
    assert vocabulary.find(asked).tolist() == [0, 1, 0, 1, 3, UNSEEN]
    assert vocabulary.add(asked).tolist() == [0, 1, 0, 1, 3, 4]
    assert vocabulary.labels().to_pylist()[:4] == stored


def test_forgotten_nodes_take_their_forms_with_them():
    vocabulary = Vocabulary()
    vocabulary.add(pa.array(["1.0", "2.0"]))
    vocabulary.truncate(1)
    assert vocabulary.add(pa.array([3, 2, 1])).tolist() == [1, 2, 0]
