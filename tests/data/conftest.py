import pytest

from cptool.data.columns import Columns
from cptool.data.reading.source import open_source


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes. In text, " / " is a line break."""

    def save(content, name="table.csv"):
        if isinstance(content, str):
            content = content.replace(" / ", "\n").encode()
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


@pytest.fixture
def entries():
    """Reads a source as tuples: its ids as text, its time if it has one, and its value."""

    def read(source, columns=None, **asked):
        for role in {"index", "value", "time"} & set(asked):
            asked[role] = tuple(asked[role].split())
        found = []
        for rows in open_source(source, columns or Columns(**asked)).rows():
            ids = [map(str, column.to_pylist()) for column in rows.ids]
            time = [] if rows.time is None else [rows.time.tolist()]
            found += zip(*ids, *time, rows.value.tolist(), strict=True)
        return found

    return read


@pytest.fixture
def read(write, entries):
    return lambda content, name="table.csv", **asked: entries(write(content, name), **asked)
