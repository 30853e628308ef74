"""Choosing columns, by name, by position or unaided."""

import json
import logging

import numpy as np
import pytest

from cptool.data.columns import Columns, Schema
from cptool.data.reading.source import open_source
from cptool.errors import CptoolError


@pytest.mark.parametrize(
    "content",
    [
        "1::1193::5::978300760",
        "1\t1193\t5\t978300760",
        "1,1193,5,978300760000",
        "userId,movieId,rating,timestamp / 1,1193,5,978300760",
        "timestamp,userId,movieId,rating / 978300760,1,1193,5",
        "user_id,item_id,plays,time / 1,1193,5,978300760",
        "user_id:token\titem_id:token\trating:float\ttimestamp:float / 1\t1193\t5\t978300760",
        "day,who,what,stars / 2005-09-06,1,1193,5",
        "who,what,rating,date / 1,1193,5,45463",
        "who,what,rating,rated_at / 1,1193,5,978300760",
        "who,what,rating,when / 1,1193,5,6 Sep 2005 08:30",
    ],
)
def test_a_timestamp_beside_a_rating_is_neither_value_nor_mode(read, content):
    assert read(content) == [("1", "1193", 5)]


@pytest.mark.parametrize(
    ("content", "index", "value"),
    [
        ("a,b,c / 1,2,3", "a b", "c"),
        ("amount,shop,product / 1.5,a,x", "shop product", "amount"),
        ("i,j,k,x / 1,2,3,4", "i j k", "x"),
        ("userid,itemid,rating,Place / 1,tt1,2,NA / 1,tt2,3,Home", "userid itemid Place", "rating"),
        ("site,gas,timestamp,value / a,x,978300760,1", "site gas timestamp", "value"),
        ("a,x,y,1500000000", "col1 col2 col3", "col4"),
        ("customer,bought,sku / 11,1,5001 / 11,0,5002", "customer sku", "bought"),
        ("x,y,z / 1,1,1200 / 1,2,1300 / 2,1,3100", "x y", "z"),
        ("u,i,rating,comment / a,x,1,Dull / a,y,5,Fine / b,x,2,So so", "u i", "rating"),
        ("site,date,rating / a,2024-01-02,1", "site date", "rating"),
    ],
)
def test_the_obvious_columns_are_picked(write, content, index, value):
    schema = open_source(write(content)).schema
    assert (schema.index, schema.value) == (tuple(index.split()), (value,))


def test_the_choice_is_remarked_on(read, caplog):
    with caplog.at_level(logging.INFO, "cptool"):
        read("userId,movieId,rating,timestamp / 1,1193,5,978300760")
    assert "index: userId, movieId; value: rating; not used: timestamp" in caplog.text


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("shop,product,units,price / a,x,2,9.5", "--value.*1 shop, 2 product, 3 units, 4 price"),
        ("date,NO2,O3 / 2024-01-02,41,60", "--value"),
        ("site,2024-01-01,2024-01-02 / a,1,2", "--value.*2 2024-01-01"),
        ("a,1.5,2.5 / b,0.5,3.5", "--value"),
        ("country,2019,2020,2021 / Chad,1,2,3", "--value.*2 2019"),
        ("site,day,value,error / a,1,2,0.25", "--index"),
        ("who,liked,what / 11,1,501 / 11,0,72 / 11,1,9", "--value"),
        ("who,pieces,what / 11,12,5001 / 12,3,5002", "--value"),
        ("user,500,503,506 / 1,3,0,3 / 7,2,4,0", "matrix.* user --value 500..506, and --missing 0"),
        ("user,9,4 / 1,3,1 / 7,2,4", "matrix.*--index user --value 9..4"),
        (",1,2,3 / ann,3,,3 / bo,2,4,1", "matrix.*--index col1 --value 1..3"),
        ("film,70,80,60 / a,3,1,3 / b,2,4,1 / c,1,1,1", "matrix.*--index film --value 70..60"),
        ("who,1,2,3,4 / a,3,1,3,0 / b,2,4,1,9 / c,1,1,1,0", "matrix.*--index who --value 1..4"),
        ("name,Up,Old Road / a,3,1 / b,2,4", "matrix.*--value 'Up..Old Road'"),
    ],
)
def test_an_unclear_table_lists_its_columns(read, content, advice):
    with pytest.raises(CptoolError, match=advice):
        read(content)


@pytest.mark.parametrize(("index", "value"), [("item USER", "the_score"), ("3 1", "2")])
def test_by_name_in_any_case_or_by_position(read, index, value):
    assert read("User, The Score ,Item / a,1,x", index=index, value=value) == [("x", "a", 1)]


@pytest.mark.parametrize(
    ("content", "asked", "cause"),
    [
        ("u,i,r / a,x,1", {"value": "score"}, "no column 'score'. Its columns are: 1 u, 2 i, 3 r"),
        ("u,i,r / a,x,1", {"index": "1 4"}, "no column '4'"),
        ("u,i,r / a,x,1", {"index": "u r", "value": "3"}, "'r' is named twice"),
        ("u,r,r / a,1,2", {"value": "r"}, "columns 2 and 3 are both called"),
        ("variable,p,q / a,1,2", {"value": "p q"}, "two columns are called 'variable'"),
        ("1," * 13 + "1", {"index": "1..13"}, "13 modes and the limit is 12"),
    ],
)
def test_a_wrong_choice_is_explained(read, content, asked, cause):
    with pytest.raises(CptoolError, match=cause):
        read(content, **asked)


def test_several_values_become_a_mode(write, entries):
    path = write("site;NO2;O3 / a;1,234;2,5 / b;NA;3")
    assert entries(path, value="no2 o3") == [("a", "NO2", 1.234), ("a", "O3", 2.5), ("b", "O3", 3)]
    source = open_source(path, Columns(value=("2", "3")))
    assert (source.schema.modes, source.all_rows().skipped) == (("site", "variable"), 1)


@pytest.mark.parametrize("later", ["RATING,note,Item,User / 2,hi,y,7", "7,y,2"])
def test_a_schema_finds_its_columns_in_another_file(write, entries, later):
    schema = open_source(write("user,item,rating / a,x,1")).schema
    stored = Schema.from_json(json.loads(json.dumps(schema.to_json())))
    assert stored == schema
    assert entries(write(later, "later.csv"), stored.columns()) == [("7", "y", 2)]


@pytest.mark.parametrize(
    ("learned", "queries"),
    [
        ("user,item,rating / a,x,1", "Item,User / y,b"),
        ("user,item,rating / a,x,1", "user,item,rating / b,y,junk"),
        ("a,x,1", "b,y"),
        ("a,x,1", "col2,col1 / y,b"),
    ],
)
def test_queries_need_no_value(write, learned, queries):
    columns = open_source(write(learned)).schema.columns()
    (block,) = open_source(write(queries, "queries.csv"), columns).tables()
    assert [ids.to_pylist() for ids in block.ids] == [["b"], ["y"]]


def test_learning_needs_a_value(write, entries):
    columns = open_source(write("user,item,rating / a,x,1")).schema.columns()
    with pytest.raises(CptoolError, match="no column 'rating'"):
        entries(write("user,item / b,y"), columns)


def test_tables_keep_every_row_and_column(write):
    path = write("site,note,p,q / a,hi,1.50,NA / b,'=1+1,,")
    (block,) = open_source(path, Columns(index=("site",), value=("p", "q"))).tables()
    assert block.table.to_pylist() == [
        {"site": "a", "note": "hi", "p": "1.50", "q": "NA"},
        {"site": "b", "note": "=1+1", "p": "", "q": ""},
    ]
    np.testing.assert_array_equal(block.values, [[1.5, np.nan], [np.nan, np.nan]])


def test_a_wider_file_with_no_header_is_not_read_as_the_earlier_one(write, entries):
    files = [write("1 1 1 0.5 / 2 1 2 1.5", "a.tns"), write("1 1 1 2 0.5 / 2 1 2 3 1.5", "b.tns")]
    with pytest.raises(CptoolError, match="has 5 columns where the earlier data had 4"):
        entries(files)


def test_a_range_of_columns_reads_a_matrix(read):
    content = "user,3,1,2 / 7,5,0,1 / 8,0,4,0"
    expected = [("7", "3", 5), ("7", "2", 1), ("8", "1", 4)]
    assert read(content, index="user", value="3..2", missing="0") == expected


def test_numbers_above_a_column_of_dates_are_names(write):
    path = write("stamp,001,002 / 2014/05/01 01:00,138,89 / 2014/05/01 02:00,124,85")
    schema = open_source(path, Columns(index=("1",), value=("2..3",))).schema
    assert (schema.index, schema.value) == (("stamp",), ("001", "002"))


@pytest.mark.parametrize(
    ("header", "row", "modes"),
    [
        ("", "{n},{m},3,{day}", 2),
        ("user,song,day,plays", "{n},{m},{day},3", 2),
        ("shop,product,day,sold", "a,x,{day},3", 3),
        ("shop,product,sold,day", "s{n},p{m},3,2024-01-01", 3),
    ],
)
def test_a_date_is_a_mode_only_if_cells_need_it(write, header, row, modes):
    days = np.datetime64("2024-01-01") + np.arange(60)
    rows = [row.format(n=n // 6, m=n % 6, day=day) for n, day in enumerate(days)]
    rows = [row.replace(",", ",x", 1) if "user" in header else row for row in rows]
    assert len(open_source(write("\n".join([header, *rows]))).schema.index) == modes
