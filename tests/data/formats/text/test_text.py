"""Text tables as people save them."""

import bz2
import gzip
import io
import logging
import lzma
import tracemalloc
import zipfile

import pyarrow as pa
import pytest

from cptool.data.reading.source import open_source
from cptool.errors import CptoolError

CLEAN = [("Nord", "1", 3.5), ("Süd", "2", 4.0)]
PLAIN = "Nord,1,3.5\nSüd,2,4\n".encode()


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return data.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "station,day,value / Nord,1,3.5 / Süd,2,4",
        "Nord,1,3.5 / Süd,2,4 / ",
        "Nord\t1\t3.5 / Süd\t2\t4",
        "Nord::1::3.5 / Süd::2::4",
        "Nord|1|3.5 / Süd|2|4",
        "  Nord   1 3.5  / Süd 2 4",
        "Nord 1 3,5 / Süd 2 4,0",
        "Nord;1;3,5 / Süd;2;4",
        'Nord,1,"3,5" / Süd,2,4',
        'station , day , value / "Nord", "1", 3.5  /  Süd ,\xa02,4',
        "\ufeffMessungen 2024\r\nstation;day;value\r\nNord;1;3,5\r\nSüd;2;4\r\n",
        "Readings, north and south /  / station,day,value / Nord,1,3.5 / Süd,2,4",
        "Site:,All, / Year:,2024, / ,, / station,day,value / Nord,1,3.5 / Süd,2,4",
        "sep=; / station;day;value / Nord;1;3,5 / Süd;2;4",
        " / station,day,value / ,, / Nord,1,3.5 /    / Süd,2,4 /  / ",
        "station,day,value, / Nord,1,3.5, / Süd,2,4,",
        "station,day,value / Nord,1,3.5, / Süd,2,4,",
        ",station,day,value / 0,Nord,1,3.5 / 1,Süd,2,4",
        "No,station,day,value / 1,Nord,1,3.5 / 2,Süd,2,4",
        '"station" "day" "value" / "1" "Nord" 1 3.5 / "2" "Süd" 2 4',
        "# note\n" * 500 + "Nord,1,3.5 / # a, b, c / Süd,2,4",
        "station,day,value / Nord,1,3.5 / \ufeffstation,day,value / Süd,2,4",
        "station,day,value / Nord,1,3.5 / Süd,2,4 / Total,,7.5",
        "station,day,value\rNord,1,3.5\rSüd,2,4\r",
        "station\tday\tvalue\r\nNord\t1\t3,5\r\nSüd\t2\t4\r\n".encode("utf-16"),
        gzip.compress(PLAIN, mtime=0),
        bz2.compress(PLAIN),
        lzma.compress(PLAIN),
        pa.compress(PLAIN, "zstd", asbytes=True),
        zipped({"data/": "", "data/t.csv": PLAIN, "__MACOSX/data/._t.csv": "\0"}),
        "Nord 1 0.35D+01 / Süd 2 4.0d+00",
        "station,day,value / ,,mm / Nord,1,3.5 / Süd,2,4",
        "station,day,value / name,no.,Rain / ,,Total / Nord,1,3.5 / Süd,2,4",
        "station,day,value / text,-,[°C] / Nord,1,3.5 / Süd,2,4",
        '{"s": "Nord", "d": 1, "value": 3.5} /  / {"value": "4", "d": "2", "s": "S\\u00fcd"}',
        '{"s":"Nord","d":1,"value":3.5} / {"s":"x","d":2} / {"s":"Süd","d":2,"value":4}',
        '[ / {"s": "Nord", "d": 1, "value": 3.5}, / {"s": "Süd", "d": 2, / "value": 4}]',
    ],
    ids=lambda content: ascii(content[-45:]),
)
def test_every_way_of_saving_gives_the_same_entries(read, content):
    assert read(content) == CLEAN


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("007,y,1 / 7,y,5 / 900,z,2", [("007", "y", 1), ("7", "y", 5), ("900", "z", 2)]),
        ("NA,x,1 / None,x,2", [("NA", "x", 1), ("None", "x", 2)]),
        ("North Gate,08:30,4", [("North Gate", "08:30", 4)]),
        ("1 1 1 4 / 2 1 2 6", [("1", "1", "1", 4), ("2", "1", "2", 6)]),
        ("0 0 0 4 / 1 0 1 6", [("0", "0", "0", 4), ("1", "0", "1", 6)]),
        ("1 1 1 4,5 / 2 1 2 6,5", [("1", "1", "1", 4.5), ("2", "1", "2", 6.5)]),
        ("1 1\t4 / 2 1\t6", [("1", "1", 4), ("2", "1", 6)]),
        ("Gate A 1,2,3 / Gate B 1,2,4", [("Gate A 1", "2", 3), ("Gate B 1", "2", 4)]),
        ("1, 1, 4.5 / 2, 1, 6", [("1", "1", 4.5), ("2", "1", 6)]),
        ("##ing\tx\t1 / #\tx\t2", [("##ing", "x", 1), ("#", "x", 2)]),
        ("a;b,x,1 / c;d,y,2", [("a;b", "x", 1), ("c;d", "y", 2)]),
        ("#tag,x,1 / #1,y,2", [("#tag", "x", 1), ("#1", "y", 2)]),
        ('5" disk,x,1 / "a ""b""\nc",y,2', [('5" disk', "x", 1), ('a "b"\nc', "y", 2)]),
        ("x9,a,5 / 7,a,3 / 8,b,1", [("x9", "a", 5), ("7", "a", 3), ("8", "b", 1)]),
        (f"-5,{10**30},1", [("-5", str(10**30), 1)]),
        ("a,x,1 / a,x,2", [("a", "x", 1), ("a", "x", 2)]),
        ("a,x,yes / b,x,FALSE", [("a", "x", 1), ("b", "x", 0)]),
    ],
)
def test_ids_come_back_as_written(read, content, expected):
    assert read(content) == expected


def test_missing_values_are_counted_and_zero_is_a_reading(write):
    rows = open_source(write("s1,d1,3 / s1,d2, / s2,d1,NA / s2,d2,0 / s3,d1,#N/A")).all_rows()
    assert (rows.value.tolist(), rows.skipped) == ([3, 0], 3)


def test_a_first_row_without_its_value_is_not_a_header(write):
    assert open_source(write("s1,d2,NA / s2,d2,1")).all_rows().skipped == 1


@pytest.mark.parametrize("missing", ["-999", "-999.0", "gap"])
def test_a_named_value_is_missing(read, missing):
    cell = "gap" if missing == "gap" else "-999"
    assert read(f"u,i,value / a,x,1 / b,x,{cell}", missing=missing) == [("a", "x", 1)]


def test_a_blank_id_is_remarked_on(read, caplog):
    with caplog.at_level(logging.INFO, "cptool"):
        assert read("a,x,1 / b,,2") == [("a", "x", 1), ("b", "", 2)]
    assert "line 2: an id is blank" in caplog.text


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1.234,5", "1 234,5", "1\xa0234"], [1234.5, 1234.5, 1234]),
        (["1,234,567", "1'234.5", "1,23,456"], [1234567, 1234.5, 123456]),
        (["0,234", "1,5E+03", "\u22122", "+3"], [0.234, 1500, -2, 3]),
    ],
)
def test_other_numbers_settle_the_decimal_mark(read, values, expected):
    assert [row[-1] for row in read("\n".join(f"a;x;{value}" for value in values))] == expected


@pytest.mark.parametrize(
    "content", ['a,x,7 / b,x,"1,234"', "a;x;7 / b;x;1,234", "a;x;7 / b;x;1.234"]
)
def test_an_ambiguous_number_is_refused_until_the_mark_is_named(read, content):
    with pytest.raises(CptoolError, match=r"line 2, column 3: '1.234' is ambiguous.*--decimal"):
        read(content)
    assert {read(content, decimal=mark)[1][2] for mark in ".,"} == {1234, 1.234}


def test_a_file_cannot_change_its_decimal_mark_far_down(read):
    with pytest.raises(CptoolError, match=r"line 200,001.*decimal mark"):
        read("a\tx\t1.234\n" * 200_000 + "a\tx\t3,5")


@pytest.mark.parametrize("cell", ["inf", "abc", "1e999", "1_000", "12%"])
def test_a_bad_value_far_down_is_located(write, cell):
    path = write("user,item,rating\n\n" + "a,x,1\n" * 899_997 + f"a,x,{cell}\nb,x,1")
    with pytest.raises(CptoolError, match=rf"table.csv, line 900,000, column rating: '{cell}'"):
        open_source(path).all_rows()


def test_lines_are_counted_past_cells_of_several_lines(read):
    with pytest.raises(CptoolError, match="line 5, column 3"):
        read('"a\nb",x,1 /  / c,x,2 / d,x,oops')


def test_a_text_id_after_many_numeric_ones(write):
    path = write("".join(f"{number},a,1\n" for number in range(400_000)) + "x9,a,2")
    assert open_source(path).all_rows().ids[0][-2:].to_pylist() == ["399999", "x9"]


@pytest.mark.parametrize("row", ["b,y", "b,y,1,234"])
def test_a_row_of_another_length_is_located(read, row):
    with pytest.raises(CptoolError, match=r"line 3: the row has . cell"):
        read(f"a,x,1 / a,y,2 / {row} / c,x,3")


@pytest.mark.parametrize("above", [0, 1, 5, 300_000])
@pytest.mark.parametrize("below", ["", "a,x,1\n" * 3, 'a,x,1\n"b",x,1\n'])
def test_an_unclosed_quote_is_located(read, above, below):
    with pytest.raises(CptoolError, match=f"line {above + 1:,}: a quote opens"):
        read("a,x,1\n" * above + '"b,x,1\n' + below)


def test_an_unclosed_quote_does_not_swallow_a_large_file(write):
    path = write("a,x,1\n" * 300 + 'b,"x,1\n' + "a,x,1\n" * 10_000_000)
    tracemalloc.start()
    with pytest.raises(CptoolError, match="line 301: a quote opens"):
        open_source(path).all_rows()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 2


def test_an_endless_line_is_refused(read):
    with pytest.raises(CptoolError, match="line 2: the line is longer than 1,048,576"):
        read("a,x,1\n" + "x" * 5_000_000)


def test_another_encoding_is_named_and_never_guessed(read):
    content = "Nord,1,3.5\nSüd,2,4\n".encode("cp1252")
    with pytest.raises(CptoolError, match=r"line 2: this is not utf-8 text.*--encoding"):
        read(content)
    assert read(content, encoding="cp1252") == CLEAN
    with pytest.raises(CptoolError, match="no encoding 'klingon'"):
        read(content, encoding="klingon")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no rows"),
        (b"\n# only a note\n", "no rows"),
        (b"a,x,1\0\n", "null byte"),
        (gzip.compress(b"a,x,1\n" * 99, mtime=0)[:-12], "cut short"),
        (gzip.compress(b"PAR1\x15", mtime=0), "only text"),
        (b"PK\x03\x04rest", "unpack it"),
        (lzma.compress(PLAIN * 99)[:-20], "cut short"),
        (b'{"a": 1, "b": 2, "value": 3}\n{"a": 1, "b"', "line 2: this is not JSON"),
        (b'{"a": 1, "b": 2, "value": 3}\n[1, 2, 3]', "line 2: a row must be an object"),
        (b'{"a": 1, "b": 2, "value": 3}\n\n{"value": "x"}', "line 3, column value"),
        (b"u,i,value\na,x,oops\nb,x,1", "line 2, column value"),
    ],
)
def test_what_is_not_a_table_is_refused(read, content, cause):
    with pytest.raises(CptoolError, match=cause):
        read(content)


def test_the_separator_and_header_can_be_named(read):
    assert read("a~~x~~1", sep="~~") == read("a\tx\t1", sep="tab") == [("a", "x", 1)]
    assert read("1,2,3 / 4,5,6", header=True, value="3") == [("4", "5", 6)]
    assert read("0,1,2 / a,5,6", value="2") == [("a", "5", 6)]
    with pytest.raises(CptoolError, match="line 1, column 3"):
        read("a,x,oops / b,x,1", header=False)


ASIDES = '# a "note", with, commas\n,,\n \n"","",""\n#bare\n\n'


def test_comments_and_empty_rows_throughout_are_left_out(read):
    text = "a,b,value\n" + "".join(f"#{n},y,{n}\n{ASIDES}" for n in range(300))
    assert read(text.encode()) == [(f"#{n}", "y", n) for n in range(300)]


def test_a_fault_among_comments_is_placed_on_its_line(read):
    with pytest.raises(CptoolError, match="line 2,102, column value"):
        read(("a,b,value\n" + f"x,y,1\n{ASIDES}" * 300 + "x,y,high\n").encode())


def test_a_line_of_a_quoted_cell_is_no_comment(read):
    assert read(b'a,b,value\nx,y,1\nx,"y\n# z",2\nx,"w",3\n')[1] == ("x", "y\n# z", 2)


def test_one_of_several_members_of_an_archive_is_named(read):
    archive = zipped({"README": "Hello", "data/t.csv": PLAIN})
    with pytest.raises(
        CptoolError, match=r"holds README, data/t\.csv; name one table with --member"
    ):
        read(archive)
    assert read(archive, part="t.csv") == CLEAN
