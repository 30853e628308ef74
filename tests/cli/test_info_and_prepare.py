import re

import pandas as pd
import pytest

from cptool.data.datasets.catalogue import catalogue
from cptool.methods.registry import METHODS


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(
        "user,item,rating\n[bold]x,\x1b[2J,1\n[bold]x,\x1b[2J,5\nb,y,NA\nb,y,3\nc,y,3\n"
    )
    return path


def squeezed(text):
    return re.sub(r" +", " ", text)


def test_info_lists_data_sets_and_methods(cli):
    words = cli("info").out.split()
    assert {*catalogue(), *METHODS} <= set(words)


def test_info_describes_a_file(cli, table):
    done = cli("info", table)
    for fact in ("entries 4", "missing 1", "shape 3 x 2", "density 50%", "repeats 1"):
        assert fact in squeezed(done.out)
    assert "user 3 1 1 2 3 [bold]x, b, c" in squeezed(done.out)
    assert "rating 4 1 3 5" in squeezed(done.out)
    assert "\x1b" not in done.out
    assert "index: user, item; value: rating" in done.err


def test_info_remarks_on_equal_values_and_bears_an_empty_table(cli, table):
    table.write_text("a,x,1\na,y,1\nb,x,1\n")
    assert "All values are equal" in cli("info", table).err
    table.write_text("user,item,rating\n")
    assert "entries 0" in squeezed(cli("info", table).out)


def test_a_prepared_file_is_described_as_its_table_is(cli, table, tmp_path):
    done = cli("prepare", table, "--out", tmp_path / "t.parquet")
    assert "4 entries" in done.out
    assert list(pd.read_parquet(tmp_path / "t.parquet")) == ["user", "item", "value"]
    original = cli("info", table).out.replace("missing  1", "missing  0")
    assert cli("info", tmp_path / "t.parquet").out == original


@pytest.mark.parametrize(
    ("options", "cause"), [((), "--out F.parquet"), (("--out", "t.csv"), "name it t.parquet")]
)
def test_prepare_needs_a_parquet_file_to_write(cli, table, options, cause):
    done = cli("prepare", table, *options)
    assert (done.code, cause in done.err) == (1, True)


def test_prepare_never_loses_a_good_file(cli, table, tmp_path):
    out = tmp_path / "t.parquet"
    cli("prepare", table, "--out", out)
    good = out.read_bytes()
    table.write_text("a,x,1\nb,x,inf\n")
    assert "line 2" in cli("prepare", table, "--out", out).err
    assert "also an input" in cli("prepare", out, "--index", "user", "--out", out).err
    assert (out.read_bytes(), set(tmp_path.iterdir())) == (good, {table, out})
