"""Tensor formats, Parquet and workbooks."""

import datetime
import gzip
import os
import subprocess
import sys
import uuid
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse

from cptool.data.reading.source import open_source
from cptool.errors import CptoolError

ROOT = str(Path(__file__).parents[3])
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


MATRIX = "%%MatrixMarket matrix coordinate {} general\n% made by Fortran\n3 3 1\n2 1 {}\n"


@pytest.mark.parametrize(("kind", "cell"), [("real", "+1.25D+02"), ("integer", "1.25e2")])
def test_matrix_market_numbers_are_read_to_their_end(read, kind, cell):
    assert read(MATRIX.format(kind, cell), "m.mtx") == [("2", "1", 125)]
    assert read(gzip.compress(MATRIX.format(kind, cell).encode()), "m.gz") == [("2", "1", 125)]


@pytest.mark.parametrize(("kind", "cell"), [("real", "1,5"), ("real", "1 5"), ("pattern", "5")])
def test_matrix_market_entries_that_would_be_read_in_part_are_located(read, kind, cell):
    with pytest.raises(CptoolError, match="line 4"):
        read(MATRIX.format(kind, cell), "m.mtx")


SUBS, VALS = np.array([[1, 1, 1], [2, 1, 2], [2, 3, 1], [4, 1, 1]]), [4, 6, 1.5, 0]


@pytest.mark.parametrize(
    "held",
    [
        {"subs": SUBS, "vals": VALS, "size": [4, 3, 2]},
        {"idx": SUBS.T.astype(float), "y": VALS},
        {"X": {"subs": SUBS, "vals": VALS, "size": [4, 3, 2]}},
    ],
)
def test_subscripts_and_values_in_a_mat_file_are_a_sparse_tensor(tmp_path, entries, held):
    scipy.io.savemat(tmp_path / "t.mat", held)
    assert entries(tmp_path / "t.mat") == [*TNS_ENTRIES, ("4", "1", "1", 0)]


def test_what_may_be_subscripts_is_not_taken_for_a_matrix(tmp_path, entries):
    scipy.io.savemat(tmp_path / "t.mat", {"A": np.tile(SUBS, (10, 1)), "b": VALS * 10})
    with pytest.raises(CptoolError, match="subs and vals"):
        entries(tmp_path / "t.mat")
    assert len(entries(tmp_path / "t.mat", part="A")) == 120


def test_uuids_periods_and_intervals_are_ids_as_they_print(tmp_path):
    key = uuid.UUID(int=2**127 + 5)
    month, band = pd.Period("2021-03"), pd.Interval(0, 5)
    table = pa.table(pd.DataFrame({"month": [month], "band": [band], "value": [2.0]}))
    keys = pa.array([key.bytes], pa.binary(16)).cast(pa.uuid())
    pq.write_table(table.append_column("key", keys), tmp_path / "t.parquet")
    # A process of its own, in which pandas has not yet taught Arrow its types.
    line = [sys.executable, "-m", "cptool", "prepare", "t.parquet", "--out", "out.parquet"]
    subprocess.run(line, cwd=tmp_path, check=True, env=os.environ | {"PYTHONPATH": ROOT})
    (row,) = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert row == {"month": "2021-03", "band": "(0, 5]", "key": str(key), "value": 2}


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, entries, state):
    book = openpyxl.Workbook()
    book.active.append(["secret", "x", 1])
    book.create_sheet("Data").append(["a", "x", 2])
    book.active = 1
    book["Sheet"].sheet_state = state
    book.save(path := tmp_path / "t.xlsx")
    assert entries(path) == entries(path, part="1") == [("a", "x", 2)]
    assert entries(path, part="Sheet") == [("secret", "x", 1)]


def test_ids_that_a_float_has_rounded_are_refused(tmp_path, entries):
    ids = np.array([2**24, 2**24 + 1], np.float32)
    pd.DataFrame({"user": ids, "item": "x", "value": 1}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(CptoolError, match="column user: float32 cannot tell ids"):
        entries(tmp_path / "t.parquet")
