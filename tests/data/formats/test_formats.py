"""Tensor formats, Parquet and workbooks."""

import datetime
import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from cptool.data.reading.source import open_source
from cptool.errors import CptoolError

TNS = "1 1 1 4\n2 1 2 6\n2 3 1 1.5\n"
TNS_ENTRIES = [("1", "1", "1", 4), ("2", "1", "2", 6), ("2", "3", "1", 1.5)]


@pytest.mark.parametrize(
    "top",
    [
        "",
        "#a b c d\n\n",
        "3\n2 3 2\n",
        "3 3\n2 3 2\n",
        "2 3 2\n",
        "2 3 2 3\n",
        "sptensor\n3 \n2 3 2 \n3 \n",
    ],
)
def test_comments_and_size_lines_are_not_entries(read, top):
    assert read(top + TNS + "#1 1 1 9\n", "t.tns") == TNS_ENTRIES
    assert read(gzip.compress((top + TNS).encode()), "t.tns.gz") == TNS_ENTRIES


def test_a_first_entry_that_only_looks_like_sizes_is_kept(read):
    assert read("2 3 2 5\n" + TNS, "t.tns") == [("2", "3", "2", 5), *TNS_ENTRIES]


def test_tensor_toolbox_text_is_known_under_any_name(read):
    assert read("sptensor\n3\n2 3 2\n3\n" + TNS, "t.txt") == TNS_ENTRIES
    with pytest.raises(CptoolError, match="only sptensor"):
        read("ktensor\n3\n2 3 2\n1\n", "t.tns")


def test_matrix_market_counts_from_one_and_fills_in_symmetry(read):
    text = "%%MatrixMarket matrix coordinate real symmetric\n% note\n3 3 2\n1 1 0\n3 2 1.5\n"
    assert sorted(read(text, "m.mtx")) == [("1", "1", 0), ("2", "3", 1.5), ("3", "2", 1.5)]
    with pytest.raises(CptoolError, match="Matrix Market"):
        read(text[:-8], "m.mtx")


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "f4"])
@pytest.mark.parametrize("order", "CF")
def test_a_dense_npy_counts_from_zero(tmp_path, entries, dtype, order):
    np.save(tmp_path / "t.npy", np.array([[[1, np.nan], [-9.9, 0]]], dtype, order=order))
    assert entries(tmp_path / "t.npy", missing="-9.9") == [("0", "0", "0", 1), ("0", "1", "1", 0)]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{"a": 1}]), "pickles are never loaded"),
        (np.ones(3), "two or more modes"),
        (np.ones((2, 2), complex), "real numbers"),
        (np.array([[1, np.inf]]), r"cell \(0, 1\).*not a finite number"),
    ],
)
def test_an_unfit_npy_is_refused(tmp_path, entries, array, cause):
    np.save(tmp_path / "t.npy", array)
    with pytest.raises(CptoolError, match=cause):
        entries(tmp_path / "t.npy")


def test_a_mat_file_gives_its_one_tensor_or_the_named_one(tmp_path, entries):
    path, dense = tmp_path / "t.mat", np.array([[5, 0], [0, 7]])
    scipy.io.savemat(path, {"X": dense, "sizes": [2, 2], "note": "hello"})
    assert entries(path, missing=0) == [("1", "1", 5), ("2", "2", 7)]
    scipy.io.savemat(path, {"X": dense, "S": scipy.sparse.csc_array(dense * 2.0)})
    assert entries(path, part="S") == [("1", "1", 10), ("2", "2", 14)]
    with pytest.raises(CptoolError, match=r"X \(2 x 2\), S \(2 x 2\).*--array"):
        entries(path)


def test_typed_ids_equal_their_text(tmp_path, entries):
    frame = pd.DataFrame(
        {
            "whole": [7.0, -8.0],
            "huge": np.array([2**64 - 1, 1], np.uint64),
            "day": pd.to_datetime(["2024-01-02 00:00", "2024-01-02 08:30"]),
            "kind": pd.Categorical([" a", "007"]),
            "maybe": pd.array([3, None], "Int64"),
            "value": pd.array([1, 2], "Int8"),
        },
        index=[5, 9],
    )
    frame.to_parquet(tmp_path / "t.data")
    assert entries(tmp_path / "t.data") == [
        ("7", str(2**64 - 1), "2024-01-02", "a", "3", 1),
        ("-8", "1", "2024-01-02 08:30:00", "007", "", 2),
    ]


def test_parquet_nulls_are_missing_and_zones_are_kept(tmp_path, entries):
    when = pd.to_datetime(["1970-01-01 02:00"] * 2).tz_localize("Europe/Oslo")
    pd.DataFrame({"site": ["a", "b"], "t": when, "v": [None, 2]}).to_parquet(tmp_path / "t.parquet")
    assert entries(tmp_path / "t.parquet", time="t") == [("b", 3600, 2)]


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.mat", "t.npy"])
def test_a_file_cut_short_is_refused(tmp_path, entries, name):
    path, frame = tmp_path / name, pd.DataFrame(np.ones((20, 3)), columns=list("abc"))
    {
        "t.parquet": frame.to_parquet,
        "t.xlsx": frame.to_excel,
        "t.mat": lambda path: scipy.io.savemat(path, {"X": frame.to_numpy()}),
        "t.npy": lambda path: np.save(path, frame.to_numpy()),
    }[name](path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(CptoolError, match=f"cannot read .*{name}"):
        entries(path)


def test_a_workbook_as_people_lay_it_out(tmp_path, entries):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this file"])
    sheet = book.create_sheet("Data")
    day = datetime.date(2024, 1, 2)
    for row in (["Survey"], ["Year:", 2024], [], [" Site", "Day", "Value"], [7, day, 1.5]):
        sheet.append([None, *row])
    for row in ([None, "late", "2"], [], ["007", day, None], ["Total", None, 3.5]):
        sheet.append([None, *row])
    sheet.merge_cells("B5:B6")
    book.create_sheet("Other").append(["a", "x", "2,5"])
    book.save(path := tmp_path / "t.xlsx")

    assert entries(path) == [("7", "2024-01-02", 1.5), ("7", "late", 2)]
    assert entries(path, part="other") == [("a", "x", 2.5)]
    with pytest.raises(CptoolError, match=r"\(sheet Data\), row 6, column Day"):
        entries(path, time="day")
    with pytest.raises(CptoolError, match="no sheet 'x'; it has Sheet, Data, Other"):
        entries(path, part="x")


def test_files_of_different_formats_make_one_stream(tmp_path, write):
    pd.DataFrame({"Item": ["y"], "User": [7], "Rating": [2]}).to_parquet(tmp_path / "b.parquet")
    source = open_source([write("user,item,rating / 7,x,1"), tmp_path / "b.parquet"])
    for _ in range(2):
        rows = source.all_rows()
        assert [ids.to_pylist() for ids in rows.ids] == [["7", "7"], ["x", "y"]]


def test_a_missing_file_is_named_before_any_is_read(write, tmp_path):
    with pytest.raises(CptoolError, match=r"no file nowhere.csv"):
        open_source([write("a,x,1"), "nowhere.csv"])
    with pytest.raises(CptoolError, match="is a folder"):
        open_source(tmp_path)
