import numpy as np
import pyarrow as pa
import pytest

from cptool.data.values.missing_codes import CodeFinder

RANDOM = np.random.default_rng(0)
COUNT = 600
READINGS = {
    "warmth": RANDOM.normal(17, 2, COUNT).round(1),
    "frost": RANDOM.normal(0, 8, COUNT).round(1),
    "pressure": RANDOM.normal(101_300, 300, COUNT).round(),
    "wind": RANDOM.integers(360, size=COUNT),
    "stars": RANDOM.integers(1, 6, COUNT),
    "yes": RANDOM.integers(2, size=COUNT),
    "rain": (RANDOM.exponential(2, COUNT) * (RANDOM.random(COUNT) < 0.1)).round(1),
    "plays": RANDOM.lognormal(3, 1.5, COUNT).round(),
    "prices": RANDOM.choice([5, 10, 20], COUNT),
    "load": RANDOM.normal(8, 1, COUNT).round(1),
}
PLACES = np.arange(40, COUNT, 50)
SITES = [pa.array(np.arange(COUNT) % 7)]


def planted(name, *values):
    column = READINGS[name].astype(float)
    column[PLACES] = np.resize(values, len(PLACES))
    return column


def dropped(column, ids=SITES, missing=(), batch=COUNT):
    finder, starts = CodeFinder(["x"], missing), range(0, len(column), batch)
    parts = [
        finder.without_codes([column[at : at + batch]], [mode[at : at + batch] for mode in ids])[0]
        for at in starts
    ]
    return np.flatnonzero(np.isnan(np.concatenate(parts))).tolist()


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        *((name, [-999]) for name in READINGS),
        ("warmth", [-999, -9999, 9999]),
        ("warmth", [-200]),
        ("warmth", [4095]),
        ("warmth", [99.9]),
        ("frost", [-99]),
        ("frost", [np.float32(-999.9)]),
        ("frost", [-32768]),
        ("frost", [np.float32(9.96921e36)]),
        ("wind", [999]),
        ("stars", [99]),
        ("stars", [-100]),
        ("yes", [999]),
        ("rain", [999.9]),
        ("plays", [-99]),
    ],
)
def test_codes_are_found(name, codes):
    assert dropped(planted(name, *codes)) == PLACES.tolist()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, [0]) for name in READINGS),
        ("rain", [152.4]),
        ("plays", [50_000]),
        ("plays", [999]),
        ("prices", [99, 999]),
        ("load", [100]),
        ("yes", [-1]),
        ("warmth", [45]),
        ("warmth", [500, 510, 520]),
    ],
)
def test_zeros_and_peaks_stay_readings(name, values):
    assert dropped(planted(name, *values)) == []


def test_a_far_value_that_is_the_level_of_one_id_stays():
    column = np.where(np.arange(COUNT) % 7 == 3, 499, READINGS["warmth"])
    assert dropped(column) == []


@pytest.mark.parametrize("batch", [1, 64])
def test_small_batches_are_judged_by_those_before(batch):
    assert dropped(planted("warmth", 9999, -999), batch=batch) == PLACES.tolist()
    assert dropped(planted("warmth", 4095), batch=batch) == PLACES[1:].tolist()
    assert dropped(planted("plays", 999), batch=batch) == []


def test_the_search_can_be_turned_off():
    assert dropped(planted("warmth", -999), missing=["None"]) == []


def test_codes_and_empty_columns_are_named():
    finder = CodeFinder(["plays", "warmth", "dead"])
    columns = [planted("plays", -200), planted("warmth", -200), np.full(COUNT, np.nan)]
    finder.without_codes(columns, SITES)
    code, dead = finder.remarks() + finder.remarks_on_empty_columns()
    assert code.startswith("-200 lies far outside the readings of plays, warmth")
    assert "(24 in all)" in code
    assert dead == "There are no readings of dead."


def test_a_column_of_nothing_but_a_code_is_dead():
    assert len(dropped(np.full(COUNT, -9999.0))) == COUNT
    assert dropped(np.full(COUNT, 999.0)) == []
