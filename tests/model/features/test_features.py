import numpy as np
import pandas as pd
import pytest

import cptool
from cptool import CptoolError
from cptool.data.reading.keyed import KeyedReader
from cptool.model.features.table import Features
from tests.model.tables import clicks

ITEMS = np.arange(140)  # those from 120 on have no entries
KINDS = np.array(["drama", "sci fi", "war", "western"])[ITEMS % 4]
AGES = np.where(ITEMS // 4 % 2, "old", "new")
TABLE = pd.DataFrame({"item": ITEMS, "kind": KINDS, "age": AGES})


def rated():
    X = clicks()
    return X, 2 + 2 * (X.item // 4 % 2) + np.random.default_rng(0).normal(0, 0.3, len(X))


def matrix(table):
    ((_, _, ids, columns),) = KeyedReader(["user", "item"]).of_any_mode(table)
    return Features().updated(np.arange(len(ids)), columns).rows


@pytest.mark.parametrize("join", ["{}|{}", "{}; {}", "['{}', '{}']", "{},{}", "{} {}", None])
def test_tags_are_read_however_they_are_joined(join):
    pairs = [(f"a{item % 5}", f"b{item % 7}") for item in ITEMS]
    cells = [join.format(*pair) if join else list(pair) for pair in pairs]
    rows = matrix(pd.DataFrame({"Item ID": ITEMS, "tags": cells}))
    assert rows.shape == (140, 12) and (rows.sum(axis=1) == 2).all()


def test_titles_make_no_columns_and_one_gross_number_changes_little():
    table = pd.DataFrame({"item": ITEMS, "title": [f"No. {it}" for it in ITEMS], "size": ITEMS})
    plain, gross = matrix(table), matrix(table.assign(size=[*ITEMS[:-1], 1e12]))
    np.testing.assert_array_equal(plain, gross)
    assert plain.shape[1] == 7


@pytest.mark.parametrize("way", ["fit", "partial_fit", "fold_in"])
def test_ids_with_no_entries_are_placed_by_their_features(tmp_path, way):
    model, (X, y) = cptool.BSCPFit(rank=3, refits=0), rated()
    if way == "fold_in":
        model.fit(X, y, features=TABLE[:120]).save(tmp_path / "m")
        model, before = cptool.load(tmp_path / "m"), model.predict(X)
        model.fold_in(mode="item", features=TABLE[120:])
        np.testing.assert_array_equal(model.predict(X), before)
    else:
        getattr(model, way)(X, y, features=TABLE)
    model.save(tmp_path / "m")
    model, cold = cptool.load(tmp_path / "m"), ITEMS[120:]
    expected = 2 + 2 * (cold // 4 % 2)
    np.testing.assert_allclose(model.predict([(5, it) for it in cold]), expected, atol=0.4)
    lists = model.recommend("item", each="user", among=cold, top=2).astype(
        {"user": int, "item": int}
    )
    assert ((lists.item - lists.user) % 4 == 0).mean() > 0.9 < (lists.item // 4 % 2).mean()
    assert (model.similar({"item": 121}, top=3).item.astype(int) % 4 == 1).all()


def test_a_new_user_of_a_log_gets_the_list_of_those_like_them():
    users = pd.DataFrame({"user": range(304), "club": [f"c{it % 4}" for it in range(304)]})
    model = cptool.BSCPFit().fit(clicks(), features=[users, TABLE])
    lists = model.recommend("item", {"user": [300, 301, 302, 303]}, top=5)
    assert ((lists.item.astype(int) - lists.user.astype(int)) % 4 == 0).all()


def test_a_few_entries_add_to_what_features_say():
    model = cptool.BSCPFit(rank=3, refits=0).fit(*rated(), features=TABLE[:120])
    model.fold_in([(1, 125)], [4.0], mode="item", features=TABLE[125:126])
    assert model.predict([(9, 125)]) == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (TABLE.rename(columns={"item": "film"}), "called user or item"),
        (TABLE.assign(user=1), "just one mode"),
        (TABLE[["item"]], "no features"),
        (pd.concat([TABLE, TABLE[7:8]]), "two rows for '7'"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused_and_changes_nothing(table, cause):
    model = cptool.BSCPPlus(rank=3).fit(*rated())
    with pytest.raises(CptoolError, match=cause):
        model.partial_fit(*rated(), features=table)
    assert model.model_.entries == 6000 and len(model.ids("item")) == 120


def test_the_factors_can_be_read_after_ids_are_added():
    model = cptool.BSCPFit(rank=3, refits=2).fit(*rated(), features=TABLE[:120])
    assert len(model.fold_in(mode="item", features=TABLE[120:]).factors("item")) == 120
    assert model.model_.record.refits[1].shape[1:] == (120, 4)
