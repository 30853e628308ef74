"""`similar`, and the tables that lists take: --among, --labels and --features."""

import io

import numpy as np
import pandas as pd
import pytest

import cptool
from tests.model.tables import clicks


@pytest.fixture(autouse=True)
def folder(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cptool.BSCPPlus().partial_fit(clicks()).save("m")
    titles = {"title": [f"Part {it}, again" for it in range(100)], "item_id": range(100)}
    pd.DataFrame(titles).assign(rank="=1").to_csv("titles.csv", index=False, sep=";")
    return tmp_path


def listed(cli, command):
    code, out, err = cli(*command.split())
    assert code == 0, err
    return pd.read_csv(io.StringIO(out))


def test_similar_items_are_those_that_the_same_people_choose(cli):
    found = listed(cli, "similar m item=5 item=6 --top 8")
    assert list(found) == ["similar_to", "item", "rank", "similarity"] and len(found) == 16
    assert (found.item % 4 == found.similar_to % 4).all() and (found.item != found.similar_to).all()
    assert found.similarity.between(0, 1).all() and found.similarity[:8].is_monotonic_decreasing


@pytest.mark.parametrize("method", [cptool.BSCPFit, cptool.CPALS])
def test_in_a_full_grid_they_are_those_valued_alike(method):
    user, item = np.indices((40, 30)).reshape(2, -1)
    y = np.sin(user + 2 * (item % 3)) + np.random.default_rng(0).normal(0, 0.1, 1200)
    found = method(rank=3).fit(np.column_stack([user, item]), y).similar({1: 4}, top=9)
    assert (found.col2.astype(int) % 3 == 1).all()


@pytest.mark.parametrize("command", ["similar m item=5", "recommend m item user=5"])
def test_labels_follow_the_list(cli, command):
    found = listed(cli, f"{command} --top 119 --labels titles.csv")
    expected = ("Part " + found.item.astype(str) + ", again").where(found.item < 100)
    assert found.title.equals(expected) and set(found.rank_.dropna()) == {"'=1"}


@pytest.mark.parametrize(
    "text", ["item\n4\n8\n9\n999\n", "4\n8\n9\n", "stock,Item\n1,4\n1,8\n1,9.0\n", "sku\n9\n8\n4"]
)
def test_a_list_may_be_chosen_among_some_ids(cli, folder, text):
    (folder / "some.csv").write_text(text)
    found = listed(cli, "recommend m item user=1 --among some.csv")
    assert found.item[0] == 9 and sorted(found.item) == [4, 8, 9]


@pytest.mark.parametrize(
    "command", ["fit clicks.csv", "stream clicks.csv", "fold-in m --mode item"]
)
def test_commands_take_features(cli, command):
    clicks().to_csv("clicks.csv", index=False)
    kinds = pd.DataFrame({"item": range(124), "kind": [f"k{it % 4}" for it in range(124)]})
    kinds.to_csv("kinds.csv", index=False)
    assert cli(*command.split(), "--features", "kinds.csv", "--save", "n").code == 0
    kinds[120:].to_csv("new.csv", index=False)
    assert listed(cli, "recommend n item user=2 --among new.csv").item[0] == 122


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("similar m item=999", "has no item '999'"),
        ("similar m item=1 user=1", "one mode"),
        ("recommend m item --among other.csv", "no id in other.csv"),
        ("recommend m item --labels titles.csv --out titles.csv", "titles.csv"),
        ("fold-in m --mode item --save n", "--features"),
    ],
)
def test_mistakes_are_named(cli, folder, command, cause):
    (folder / "other.csv").write_text("item\nx\ny\n")
    code, _, err = cli(*command.split())
    assert code == 1 and cause in err.splitlines()[-1]
