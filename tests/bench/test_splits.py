"""Each kind of split, by what a baseline must score on it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def levels(workdir):
    """Twelve series of 80 days that drift a little each day."""
    levels = np.random.default_rng(0).normal(0, 0.1, (80, 12)).cumsum(axis=0) + 5
    day, site = np.indices(levels.shape).reshape(2, -1)
    pd.DataFrame({"site": site, "day": day, "value": levels.ravel()}).to_csv(
        "data.csv", index=False
    )
    return levels


def test_rolling_forecasts_each_block_from_all_that_came_before_it(bench, levels):
    runs = bench("--time day --split rolling rolling:4 --method last-value bscp-plus cp-als")
    runs = runs.groupby(["method", "split"]).first()
    for steps in (1, 4):
        error = levels[64:] - levels[63:-1:steps].repeat(steps, axis=0)
        found = runs.loc["last-value", f"rolling:{steps}"]
        assert found["rmse"] == pytest.approx(np.sqrt(np.mean(error**2)))
        assert found["mape"] == pytest.approx(100 * np.mean(abs(error) / levels[64:]))
    assert set(runs["status"]["bscp-plus"]) == {"ok"}
    assert runs["status"]["cp-als"].str.startswith("not applicable: it cannot go on").all()


def test_longer_outages_are_harder_to_fill(bench, levels):
    runs = bench("--time day --split outage:1 outage:10 --method interpolation")
    error = runs.groupby("split")["rmse"].mean()
    assert error["outage:10"] > 1.5 * error["outage:1"]


def test_given_test_entries_are_used_whole_and_their_runs_go_stale_with_them(bench):
    table = pd.read_csv("data.csv")
    bench("--method mean")
    for shift in (1, 2):
        test = table[:50].assign(value=table["value"].mean() + shift)
        test[["value", "day", "item", "site"]].to_csv("held.csv", index=False)
        runs = bench("--method mean --test held.csv")
        assert runs["split"].tolist() == ["random"] * 2 + ["test:held.csv"] * 2
        assert runs["rmse"][2:].tolist() == pytest.approx([shift] * 2)


def test_repeats_go_through_the_published_folds(bench, mirror):
    runs = bench("--split published --method mean --repeats 6", dataset="beijing-20k")
    assert set(zip(runs["split"], runs["test_ratio"], strict=True)) == {("published:folds", 0.2)}
    assert runs["rmse"].round(9).nunique() == 5


def test_interpolation_on_the_published_mask_of_aqi_36(bench, mirror):
    runs = bench("--split published --method interpolation --repeats 1", dataset="aqi-36")
    assert runs["mae"].item() == pytest.approx(14.68, abs=0.005)
    assert "| published: GRIN | **10.51** |" in Path("out/tables/mae.md").read_text()


def test_ranking_leaves_out_training_items_and_wants_only_liked_ones(bench):
    # Everyone has the ten hits, and likes them. Each also dislikes ten of 200 other items.
    rng = np.random.default_rng(0)
    rows = [
        (user, item, 5 if item < 10 else 1)
        for user in range(60)
        for item in [*range(10), *(10 + rng.choice(200, 10, replace=False))]
    ]
    pd.DataFrame(rows, columns=["user", "item", "stars"]).to_csv("data.csv", index=False)
    runs = bench("--split ranking:4 ranking --method most-popular biases mean")
    scores = runs.groupby(["split", "method"])[["ndcg10", "recall20"]].mean()
    assert scores.loc["ranking:4"].loc[["most-popular", "biases"]].to_numpy() == pytest.approx(1)
    assert scores["recall20"]["ranking", "most-popular"] < 0.65
    assert scores["recall20"]["ranking:4", "mean"] < 0.25  # ties are broken by chance
    assert "| most-popular | **1.000" in Path("out/tables/ndcg10.md").read_text()
