import numpy as np
import pytest
from scipy import stats

from cptool.bench.report.statistics import holm, summarise, t_tests
from tests.bench.made_up import repeats, saved


@pytest.mark.parametrize("seed", range(5))
def test_tests_equal_scipy(tmp_path, seed):
    a, b = np.random.default_rng(seed).normal([[0.5], [0.52]], 0.02, (2, 5))
    (test,) = t_tests(saved(repeats("bscp1", a) + repeats("post", b), tmp_path)).itertuples()
    assert (test.t, test.p) == pytest.approx(tuple(stats.ttest_ind(a, b)))
    assert (test.paired_t, test.paired_p) == pytest.approx(tuple(stats.ttest_rel(a, b)))


def test_failed_cells_are_left_out_and_pairs_follow_the_repeat(tmp_path):
    rows = repeats("bscp1", [None, 0.5, 0.6, 0.4]) + repeats("post", [0.9, 0.7, 0.65, None])
    runs = saved(rows + repeats("cp-als", [None] * 4), tmp_path)
    (test,) = t_tests(runs).itertuples()
    assert test.p == pytest.approx(stats.ttest_ind([0.5, 0.6, 0.4], [0.9, 0.7, 0.65]).pvalue)
    assert test.paired_p == pytest.approx(stats.ttest_rel([0.5, 0.6], [0.7, 0.65]).pvalue)
    summary = summarise(runs)
    assert summary[["repeats", "failed"]].to_numpy().tolist() == [[3, 1], [3, 1], [0, 4]]
    np.testing.assert_allclose(summary.loc[0, ["rmse_mean", "rmse_std"]].tolist(), [0.5, 0.1])


@pytest.mark.parametrize(
    ("ours", "theirs", "t", "p"),
    [
        ([0.1], [0.2], np.nan, np.nan),
        ([0.1] * 3, [0.1] * 5, np.nan, np.nan),
        ([0.1] * 3, [0.2] * 3, -np.inf, 0),
    ],
)
def test_one_repeat_and_zero_variance(tmp_path, ours, theirs, t, p):
    tests = t_tests(saved(repeats("bscp1", ours) + repeats("post", theirs), tmp_path))
    found = tests.loc[0, ["t", "p", "paired_t", "paired_p", "p_holm"]].tolist()
    np.testing.assert_equal(found, [t, p, t, p, p])


def test_holm_steps_down_and_skips_blanks():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.6])


def test_who_is_tested_against_whom(tmp_path):
    scores = [0.5, 0.6]
    rows = [
        *repeats("bscp2", scores, nodes=1),
        *repeats("bscp2", scores, rank=5),
        *repeats("bscp-fit", scores),
        *repeats("post", scores),
        *repeats("biases", scores, rank=None),
        *repeats("my:Own", scores, rank=5),
        *repeats("cp-als", scores, test_ratio=0.1),
        *repeats("cp-als", scores, split="time"),
    ]
    tests = t_tests(saved(rows, tmp_path))
    assert set(zip(tests["method"], tests["baseline"], tests["rank"], strict=True)) == {
        *(("bscp2", "post", 3), ("bscp2", "biases", 3), ("bscp2", "biases", 5)),
        *(("bscp-fit", "post", 3), ("bscp-fit", "biases", 3)),
        *(("my:Own", "bscp2", 5), ("my:Own", "biases", 5)),
    }


def test_variants_are_never_pooled(tmp_path):
    rows = [
        *repeats("post", [0.5], batch_size=64),
        *repeats("post", [0.6], batch_size=1),
        *repeats("bscp2", [0.7], quadrature="tabulated"),
        *repeats("bscp2", [0.8], quadrature="generalised"),
    ]
    labels = ["post (batch 64)", "post (batch 1)", "bscp2 (tabulated)", "bscp2"]
    assert summarise(saved(rows, tmp_path))["label"].tolist() == labels


def test_a_negative_t_favours_the_method_where_higher_is_better(tmp_path):
    rows = [
        row | {"rmse": None, "ndcg10": row["rmse"], "split": "ranking"}
        for row in repeats("bscp1", [0.4, 0.41]) + repeats("post", [0.2, 0.21])
    ]
    (test,) = t_tests(saved(rows, tmp_path)).itertuples()
    assert (test.metric, test.method_mean) == ("ndcg10", pytest.approx(0.405))
    assert test.t == pytest.approx(-stats.ttest_ind([0.4, 0.41], [0.2, 0.21]).statistic)
