"""Tables that have a time and no column of ids."""

import numpy as np
import pandas as pd
import pytest

from cptool import BSCPTime, load
from cptool.data.columns import Columns
from cptool.data.reading.source import open_source
from tests.model.tables import sensors


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def site():
    return sensors(stations=1).drop(columns="station")


@pytest.mark.parametrize(
    ("text", "asked", "index", "value"),
    [
        ("t,a,b\n1,2.5,3.5\n2,1.5,4\n", (), (), ("a", "b")),
        ("t,a\n1,2\n2,2\n", (), (), ("a",)),
        ("t,value\n1,2\n2,3\n", (), (), ("value",)),
        ("t,a,b\n1,20,30\n2,25,31\n", (), (), ("a", "b")),
        ("t,a,b\n1,20,30\n2,25,31\n", ("b",), (), ("b",)),
        ("t,a,b,note\n1,2,3,\n2,1,4,rain\n", (), (), ("a", "b")),
        ("t,a,b\n1,1,30\n1,2,31\n2,1,7.5\n2,2,8\n", (), ("a",), ("b",)),
        ("t,a,b\n1,4,30\n2,4,31.5\n", ("b",), ("a",), ("b",)),
        ("a,t,b\n4,1,30\n5,2,31.5\n", ("b",), ("a",), ("b",)),
        ("t,a,value\n1,4,30\n2,5,31\n", (), ("a",), ("value",)),
        ("t,b,station\n1,2.5,4\n2,3.5,5\n", ("b",), ("station",), ("b",)),
        ("t,a,b\n1,x,30\n2,y,31\n", (), ("a",), ("b",)),
    ],
)
def test_which_columns_are_series(tmp_path, text, asked, index, value):
    (tmp_path / "t.csv").write_text(text)
    schema = open_source("t.csv", Columns(time=("t",), value=asked)).schema
    assert (schema.index, schema.value) == (index, value)


@pytest.mark.parametrize("names", [["dust"], ["dust", "damp"]])
def test_every_command_takes_one_site(cli, site, names):
    site = site[["time", *names]]
    given = site.drop(range(50, 52))
    given.loc[20, "dust"] = np.nan
    given.to_csv("site.csv", index=False)
    options = "--time", "time", "--rank", 2
    more = "--add-rows", "--out", "filled.csv", "--figure", "f.png", "--save", "m"
    assert cli("impute", "site.csv", *options, *more).code == 0
    assert np.allclose(pd.read_csv("filled.csv")[names], site[names], rtol=0.05)

    assert cli("predict", "m", "site.csv", "--out", "answers.csv").code == 0
    assert pd.read_csv("answers.csv").variable.tolist() == names * len(given)
    assert cli("explain", "m", "variable=dust").code == 0
    assert cli("export", "m", "--out", "factors").code == 0
    assert cli("prepare", "site.csv", "--time", "time", "--out", "list.parquet").code == 0
    assert cli("stream", "list.parquet", "--rank", 2, "--method", "bscp-time").code == 0
    assert load("m").predict(site.time).shape == site[names].squeeze().shape


def test_the_library_takes_the_times_alone_as_x(site):
    site = site.set_index("time")
    several = BSCPTime(rank=2).fit(site.index, site)
    assert np.allclose(several.predict(site.index), site, rtol=0.05)
    one = BSCPTime(rank=2).partial_fit(site.index.to_numpy(), site.dust)
    later = site.index[-1] + pd.Timedelta("1h")
    one.learn_one({"time": later}, site.dust.iloc[-1])
    assert one.ids("variable") == ["dust"]
    assert one.predict_one([later]) == pytest.approx(site.dust.iloc[-1], rel=0.1)


def test_a_file_that_is_read_twice_gets_each_remark_once(cli, site, tmp_path):
    header, rows = site.to_csv(index=False).split("\n", 1)
    (tmp_path / "units.csv").write_text(f"{header}\nUTC,ug/m3,ppm,%\n{rows}")
    assert cli("impute", "units.csv", "--time", "time", "--rank", 2).err.count("row of units") == 1


def test_a_row_of_totals_is_left_out(tmp_path):
    (tmp_path / "t.csv").write_text("day,a,b\n2024-03-01,1,2\n2024-03-02,3,4\nTotal,4,6\n")
    assert open_source("t.csv", Columns(time=("day",))).all_rows().value.tolist() == [1, 2, 3, 4]


def test_a_forgotten_time_is_suggested(cli, site):
    site.to_csv("site.csv", index=False)
    assert "give --time time" in cli("impute", "site.csv").err
