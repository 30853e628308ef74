"""Random tables, written in random dialects, must read back exactly."""

import csv
import gzip
import io
import random

import pytest

from cptool.data.formats.text import input as text_input

IDS = [
    "a",
    "Zoë",
    "007",
    "7",
    "-3",
    "NA",
    "North Gate",
    "08:30",
    "2024-01-02",
    "東京",
    "x,y",
    "p;q",
]
IDS += ['say "hi"', "two\nlines", "it's", "a|b", "50%", "#9", str(2**70)]


def spelled(number, mark, dice):
    text = dice.choice([f"{number}", f"{number:.2f}", f"{number:,.2f}", f"{number:.8e}"])
    return text.translate(str.maketrans(".,", ",.")) if mark == "," else text


def random_file(dice):
    order, separator = dice.randint(2, 5), dice.choice([",", ";", "\t", "|", " ", "::"])
    mark = dice.choice(".,")
    quoting = dice.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ids = IDS if separator not in (" ", "::") else IDS[:6]
    rows, expected = [], []
    for _ in range(dice.choice([3, 10, 300])):
        cell, number = dice.choices(ids, k=order), dice.randint(-(10**6), 10**6) / 4
        if len(rows) < 3 or dice.random() < 0.9:
            rows.append([*cell, spelled(number, mark, dice)])
            expected.append((*cell, number))
        else:
            rows.append([*cell, dice.choice(["NA", "nan", "NULL"] + [""] * (separator != " "))])
    if dice.random() < 0.5:
        rows.insert(0, [*(f"key{mode}" for mode in range(order)), dice.choice(["Value", "RATING"])])
    if dice.random() < 0.3 and separator != " ":
        rows = [[f"{cell} " if dice.random() < 0.3 else cell for cell in row] for row in rows]
    for _ in range(dice.choice([0, 0, 3])):
        rows.insert(dice.randint(0, len(rows)), dice.choice([[], [""] * (order + 1)]))
    if dice.random() < 0.3:
        rows.insert(0, ["Readings"])

    text = io.StringIO(newline="")
    delimiter = "\x1f" if separator == "::" else separator
    ending = dice.choice(["\n", "\r\n"])
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending).writerows(rows)
    data = (
        text.getvalue().replace("\x1f", "::").encode(dice.choice(["utf-8", "utf-8-sig", "utf-16"]))
    )
    return gzip.compress(data) if dice.random() < 0.2 else data, expected


@pytest.mark.parametrize("seed", range(300))
def test_a_random_table_reads_back(read, monkeypatch, seed):
    dice = random.Random(seed)
    monkeypatch.setattr(text_input, "PIECE_BYTES", dice.choice([101, 1000, 1 << 20]))
    data, expected = random_file(dice)
    assert read(data) == expected
