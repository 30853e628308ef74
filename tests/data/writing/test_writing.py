import csv
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cptool.data.columns import Columns
from cptool.data.reading.source import open_source
from cptool.data.writing.entry_list import write_entry_list
from cptool.data.writing.tables import write_table
from cptool.errors import CptoolError

IDS = ["=1+1", "@x", "-a", "+1+1", "'=x", "-5", "[bold]x", "$x$", "<b>", 'a,"b"\nc', "# x", "'t"]
TABLE = pa.record_batch({"=id": IDS, "kind": ["x"] * len(IDS), "value": np.arange(len(IDS)) / -3})


def test_csv_guards_formulas_but_not_numbers(tmp_path):
    write_table([TABLE], tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        first = [row[0] for row in csv.reader(file)]
    assert first == ["'=id", "'=1+1", "'@x", "'-a", "'+1+1", "''=x", *IDS[5:]]


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.csv.gz", "t.parquet"])
def test_written_tables_read_back_exactly(tmp_path, entries, name):
    write_table([TABLE[:5], TABLE[:0], TABLE[5:]], tmp_path / name)
    assert entries(tmp_path / name, index="=id kind") == [
        tuple(r.values()) for r in TABLE.to_pylist()
    ]


@pytest.mark.parametrize("note", ["plain", "a,b", "a;b", "a\tb", '"', "# a"])
@pytest.mark.parametrize(("name", "sep"), [("t.csv", ","), ("t.tsv", "\t")])
def test_blanks_and_spelling_survive_with_or_without_quotes(tmp_path, entries, note, name, sep):
    table = {
        "note": [note, "", None, note],
        "id": pa.array(["007", "7", None, "7"]).dictionary_encode(),
        "spelt": ["1.50", "-2e0", "", None],
        "value": [1 / 3, 1e-300, None, -0.1],
    }
    write_table([pa.table(table)], path := tmp_path / name)
    assert pd.read_csv(path, sep=sep, dtype=str, keep_default_na=False).to_numpy().tolist() == [
        [note, "007", "1.50", repr(1 / 3)],
        ["", "7", "-2e0", "1e-300"],
        ["", "", "", ""],
        [note, "7", "", "-0.1"],
    ]
    assert pd.read_csv(path, sep=sep).spelt.fillna(0).tolist() == [1.5, -2, 0, 0]
    assert entries(path, index="note id", value="spelt") == [(note, "007", 1.5), ("", "7", -2)]
    assert [row[2] for row in entries(path, index="note id", value="value")] == [
        1 / 3,
        1e-300,
        -0.1,
    ]


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.binary(4)])
def test_bytes_are_written_as_python_shows_them(capfd, kind):
    write_table([pa.table({"raw": pa.array([b"=a,b"], kind)})], None)
    assert capfd.readouterr().out == "raw\n\"b'=a,b'\"\n"


def test_standard_output_gets_csv(capfd):
    write_table(
        [pa.record_batch({"id": ["a", None], "known": [True, False], "x": [1.5, None]})], None
    )
    assert capfd.readouterr().out == "id,known,x\na,true,1.5\n,false,\n"


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_failed_write_leaves_the_old_file(write, name):
    def failing():
        yield TABLE
        raise CptoolError("bad row")

    path = write("old", name)
    with pytest.raises(CptoolError, match="bad row"):
        write_table(failing(), path)
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


def test_a_small_csv_is_read_and_written_without_heavy_imports(write):
    program = """
import sys
from cptool.data.reading.source import open_source
from cptool.data.ids.vocabulary import Vocabulary
from cptool.data.writing.tables import write_table
(block,) = open_source(sys.argv[1]).tables()
Vocabulary().find(block.ids[0]), block.values
write_table([block.table], None)
print(*{"pandas", "scipy.io", "requests", "pyarrow.parquet", "tensorly"} & set(sys.modules))
"""
    command = [sys.executable, "-c", program, write("u,i,r / '=a,x,NA / b,y,1")]
    assert subprocess.check_output(command, text=True) == "u,i,r\n'=a,x,NA\nb,y,1\n\n"


@pytest.fixture
def wide(write, tmp_path):
    """A wide table, its columns, and the entry list prepared from it."""
    path = write("site,zone,date,p,q / 007,1,2024-01-02,1,NA / b,-2,2024-01-03,3,4")
    source = open_source(path, Columns(("site", "zone"), ("p", "q"), ("date",)))
    assert write_entry_list(source.rows(), source.schema, tmp_path / "t.parquet") == (3, 1)
    return path, source.schema, tmp_path / "t.parquet"


def test_pandas_reads_an_entry_list(wide):
    assert pd.read_parquet(wide[2]).to_dict("list") == {
        "site": ["007", "b", "b"],
        "zone": [1, -2, -2],
        "variable": ["p", "p", "q"],
        "value": [1, 3, 4],
        "time": list(pd.to_datetime(["2024-01-02", "2024-01-03", "2024-01-03"])),
    }


def test_an_entry_list_stands_in_for_its_table(wide, entries):
    table, schema, prepared = wide
    own = open_source(prepared).schema
    assert (own.modes, own.value, own.wide, own.dates) == (schema.modes, ("p", "q"), True, True)
    expected = entries(table, schema.columns())
    assert entries(prepared) == entries(prepared, schema.columns()) == expected
    assert entries(table, own.columns()) == expected
    assert entries(prepared, index="site") == [(row[0], *row[2:]) for row in expected]


def test_many_text_ids_are_prepared_plain(write, tmp_path, entries, monkeypatch):
    monkeypatch.setattr("cptool.data.writing.entry_list._MOST_IN_DICTIONARY", 1)
    monkeypatch.setattr("cptool.data.writing.entry_list.GROUP_ROWS", 2)
    source = open_source(path := write("a,x,1 / b,x,2 / c,x,3"))
    write_entry_list(source.rows(), source.schema, tmp_path / "t.parquet")
    assert entries(tmp_path / "t.parquet") == entries(path)


def with_note(path, **note):
    table = pa.table({"u": [1], "i": ["x"], "value": [2.0], "time": [0.5]})
    pq.write_table(table.replace_schema_metadata({"cptool": json.dumps(note)}), path)
    return path


def test_format_1_opens_and_a_newer_one_is_refused(tmp_path, entries):
    note = {"index": ["u", "i"], "value": ["rating"], "time": ["t"], "dates": False}
    assert entries(with_note(tmp_path / "t.parquet", format=1, **note)) == [("1", "x", 0.5, 2)]
    with pytest.raises(CptoolError, match="newer cptool"):
        entries(with_note(tmp_path / "t.parquet", format=2))
