import gzip
import io
import os
import sys

import pytest

from cptool.data.reading.source import open_source
from cptool.errors import CptoolError


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of standard input."""
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as sender:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield sender


@pytest.mark.parametrize("top", [b"", b"user,item,rating\n"])
def test_each_row_of_a_slow_pipe_is_handed_over_before_the_next_is_sent(pipe, top):
    pipe.write(top + b"a,x,1\nb,")
    source = open_source("-")
    stream = source.rows()
    first = next(stream)
    assert (first.value.tolist(), first.paused, source.fraction_read) == ([1], True, None)
    pipe.write(b"y,2\n")
    second = next(stream)
    assert (second.ids[0].to_pylist(), second.paused) == (["b"], True)
    pipe.write(b"c,z,3")
    pipe.close()
    assert [value for rows in stream for value in rows.value] == [3]
    with pytest.raises(CptoolError, match="only once"):
        source.all_rows()


def test_a_pause_after_a_full_piece_is_reported(pipe, monkeypatch):
    pipe.write(b"a,x,1\n")
    stream = open_source("-").rows()
    next(stream)
    monkeypatch.setattr("cptool.data.formats.text.input.PIECE_BYTES", 6)
    pipe.write(b"b,x,2\n")
    assert [(len(rows), rows.paused) for rows in (next(stream), next(stream))] == [(1, 0), (0, 1)]


def test_gzip_comes_through_a_pipe(pipe, entries):
    pipe.write(gzip.compress(b"a;x;1,5\n"))
    pipe.close()
    assert entries("-") == [("a", "x", 1.5)]


def test_errors_name_standard_input(monkeypatch, entries):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a,x,1\nb,x,inf\n")))
    with pytest.raises(CptoolError, match="standard input, line 2, column 3"):
        entries("-")
