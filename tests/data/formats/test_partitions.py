"""One table in a folder of files."""

import pandas as pd
import pytest

from cptool.data.reading.source import open_source
from cptool.errors import CptoolError

TABLE = pd.DataFrame({"user": "a", "item": ["x", "y"], "rating": [1, 2], "place": ["in/out", "up"]})
ENTRIES = [("a", "x", "in/out", 1), ("a", "y", "up", 2)]


@pytest.fixture
def hive(tmp_path):
    TABLE.to_parquet(folder := tmp_path / "run=3" / "hive", partition_cols=["place"])
    return folder


def test_parts_are_read_in_the_order_of_their_numbers(tmp_path, entries):
    for number, rows in ((0, TABLE[:0]), (9, TABLE[:1]), (10, TABLE[1:])):
        rows.to_parquet(tmp_path / f"part-{number}.parquet", index=False)
    for name in ("_SUCCESS", ".part-9.parquet.crc"):
        (tmp_path / name).write_text("x")
    assert entries(tmp_path) == ENTRIES


def test_partition_folders_are_columns_whether_the_folder_or_its_files_are_named(hive, entries):
    assert entries(hive) == entries(sorted(hive.glob("*/*"))) == ENTRIES
    assert [block.table.to_pylist()[0]["place"] for block in open_source(hive).tables()] == [
        *TABLE.place
    ]


def test_one_partition_has_its_column_if_earlier_data_had_it(hive, entries):
    assert entries(hive / "place=up") == [("a", "y", 2)]
    assert entries(hive / "place=up", open_source(hive).schema.columns()) == ENTRIES[1:]


def test_a_table_with_old_versions_is_refused(hive, entries):
    (hive / "_delta_log").mkdir()
    with pytest.raises(CptoolError, match="old versions"):
        entries(hive)
