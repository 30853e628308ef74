import numpy as np
import pandas as pd
import pytest

from cptool import BSCPTime

TIMES = pd.date_range("2024-01-01", periods=24 * 12, freq="h", name="time")
TIMES = TIMES[TIMES.hour > 5]


def wave(times):
    found = np.sin(times.hour.to_numpy() * np.pi / 9)
    return found - found.mean()


@pytest.fixture(scope="module")
def model():
    noise = np.random.default_rng(0).normal(0, 0.1, (len(TIMES), 2))
    table = pd.DataFrame((wave(TIMES)[:, None] + noise + 5) * [1, -100], TIMES, ["small", "large"])
    return BSCPTime(rank=2).fit(TIMES, table)


def test_a_profile_covers_the_open_hours_in_its_variables_units(model):
    profiles = model.seasons()
    assert set(profiles.period) == {"a day"}
    for name, scale in (("small", 1), ("large", -100)):
        own = profiles[profiles.variable == name]
        times = pd.DatetimeIndex(own.time)
        assert times.hour.tolist() == list(range(6, 24))
        assert (own.adds - own.adds.mean()).to_numpy() / scale == pytest.approx(
            wave(times), abs=0.15
        )


def test_explain_has_the_season_and_the_level_among_its_parts(model):
    peak, trough = (model.explain({"variable": "large", "time": TIMES[at]}) for at in (16, 7))
    assert peak.parts["season of a day"] - trough.parts["season of a day"] == pytest.approx(
        -197, abs=20
    )
    assert "level" in peak.parts and abs(peak.parts.get("adjustment", 0)) < 1
    assert peak.total == pytest.approx(peak.prediction["mean"], rel=1e-4)


def test_export_writes_the_profiles_and_draws_them(model, tmp_path):
    model.export(tmp_path)
    assert pd.read_csv(tmp_path / "seasons.csv").adds.tolist() == pytest.approx(
        model.seasons().adds.tolist()
    )
    assert list(pd.read_csv(tmp_path / "levels.csv")) == ["variable", "time", "level", "seasons"]
    assert (tmp_path / "seasons.png").exists()
