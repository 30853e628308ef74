"""The claims of the BS-CP paper (Liu et al., 2024), each beside what the runs measured."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import pandas as pd

from cptool.bench.report import views
from cptool.bench.report.statistics import SIGNIFICANCE
from cptool.bench.report.tables import ReportTable

DATASETS = ("beijing-15k", "beijing-20k", "movielens-1m", "fitrecord")
PAIR = ("bscp1", "bscp2")
STATIC = ("cp-als", "tucker-als", "cp-wopt", "ct-cp")
BASELINES = (*STATIC, "post", "bass-tucker")
RANK = 3
TOLERANCE = 0.25
"""How far from proportional a time may be, and still count as proportional."""


class Evidence(NamedTuple):
    """One data set's scored rows, with the paper's settings."""

    rows: pd.DataFrame
    tests: pd.DataFrame

    def main(self, column: str, methods: tuple[str, ...]) -> pd.Series:
        """A column of the main table, by method."""
        rows = views.at(views.at_usual_nodes(self.rows), rank=RANK)
        return rows[rows["method"].isin(methods)].set_index("method")[column].dropna()

    def along(self, setting: str, method: str, column: str) -> pd.Series:
        """A column by rank or by nodes, if several were run."""
        rows = self.rows[self.rows["method"] == method]
        rows = views.at_usual_nodes(rows) if setting == "rank" else views.at(rows, rank=RANK)
        return rows.set_index(setting)[column].sort_index()[: len(rows) * (len(rows) > 1)]


Findings = Iterator[tuple[bool, str]]


def _lower_than_all(column: str, rivals: tuple[str, ...], evidence: Evidence) -> Findings:
    if len(theirs := evidence.main(column, rivals)):
        for method, ours in evidence.main(column, PAIR).items():
            beaten = f"below {(ours < theirs).sum()} of {len(theirs)}"
            best = f"lowest {theirs.idxmin()} {theirs.min():.3g}"
            yield ours < theirs.min(), f"{method} {ours:.3g}, {beaten} ({best})"


def _significant_wins(evidence: Evidence) -> Findings:
    tests = views.at(views.at_usual_nodes(evidence.tests), rank=RANK).dropna(subset="p")
    tests = tests[tests["method"].isin(PAIR) & tests["baseline"].isin({*BASELINES} - {"post"})]
    for method, rows in tests.groupby("method"):
        clear = rows["t"][rows["p"] < SIGNIFICANCE]
        wins, losses = (clear < 0).sum(), (clear > 0).sum()
        yield wins == len(rows), f"{method} wins {wins} and loses {losses} of {len(rows)}"


def _margin(claimed: float, evidence: Evidence) -> Findings:
    if len(rmse := evidence.main("rmse_mean", ("bscp1", "bass-tucker"))) == 2:
        gain = 1 - rmse["bscp1"] / rmse["bass-tucker"]
        yield gain >= claimed, f"{gain:.1%} ({rmse['bscp1']:.3f} against {rmse['bass-tucker']:.3f})"


def _second_against_first(column: str, lower: bool, evidence: Evidence) -> Findings:
    if len(pair := evidence.main(column, PAIR)) == 2:
        holds = (pair["bscp2"] < pair["bscp1"]) == lower
        yield holds, f"bscp2 {pair['bscp2']:.3g}, bscp1 {pair['bscp1']:.3g}"


def _time_falls_with_rank(evidence: Evidence) -> Findings:
    for method in PAIR:
        if len(seconds := evidence.along("rank", method, "seconds_mean")):
            yield seconds.is_monotonic_decreasing, f"{method} {_ends(seconds, 'rank', '.3g')}"


def _time_follows_nodes(evidence: Evidence) -> Findings:
    if len(seconds := evidence.along("nodes", "bscp2", "seconds_mean")):
        each = seconds / seconds.index
        yield abs(each.iloc[-1] / each.iloc[0] - 1) < TOLERANCE, _ends(seconds, "nodes", ".3g")


def _rmse_rises_with_nodes(evidence: Evidence) -> Findings:
    if len(rmse := evidence.along("nodes", "bscp2", "rmse_mean").round(4)):
        yield rmse.iloc[-1] > rmse.iloc[0], _ends(rmse, "nodes", ".4f")


def _ends(line: pd.Series, setting: str, spec: str) -> str:
    ends = line.iloc[[0, -1]].items()
    return ", ".join(f"{value:{spec}} at {setting} {place:.0f}" for place, value in ends)


def _best_fitrecord(evidence: Evidence) -> Findings:
    for rmse in evidence.rows.query("method == 'bscp2' and rank == 8 and nodes == 1")["rmse_mean"]:
        yield round(rmse, 2) <= 0.53, f"{rmse:.6f}"


class Claim(NamedTuple):
    text: str
    check: Callable[[Evidence], Findings]
    datasets: tuple[str, ...] = DATASETS


CLAIMS = (
    Claim("Both beat every static method (RMSE)", partial(_lower_than_all, "rmse_mean", STATIC)),
    Claim("Both beat every baseline but POST at p < 0.05", _significant_wins),
    Claim("BS-CP1 beats BASS-Tucker by 31.8%", partial(_margin, 0.318), ("movielens-1m",)),
    Claim("BS-CP1 beats BASS-Tucker by 33.3%", partial(_margin, 0.333), ("fitrecord",)),
    Claim(
        "Both vary less between repeats than the baselines (deviation of RMSE)",
        partial(_lower_than_all, "rmse_std", BASELINES),
    ),
    Claim("BS-CP2 varies less than BS-CP1", partial(_second_against_first, "rmse_std", True)),
    Claim("BS-CP2 is slower (seconds)", partial(_second_against_first, "seconds_mean", False)),
    Claim("Time falls as rank grows (seconds)", _time_falls_with_rank),
    Claim("BS-CP2's time is proportional to nodes (seconds)", _time_follows_nodes),
    Claim("BS-CP2's RMSE rises with nodes", _rmse_rises_with_nodes),
    Claim("The best RMSE is 0.529605, at rank 8 with one node", _best_fitrecord, ("fitrecord",)),
)


def claims_table(summary: pd.DataFrame, tests: pd.DataFrame) -> ReportTable | None:
    """None unless the paper's methods were scored on one of its data sets."""
    rows = views.at(summary, split="random", variant="")
    rows = rows[views.has_usual_ratio(rows) & (rows["repeats"] > 0)]
    tests = views.at(tests, split="random", method_variant="", baseline_variant="")
    evidence = {
        name: Evidence(part, views.at(tests, dataset=name, test_ratio=part["test_ratio"].iloc[0]))
        for name, part in rows.groupby("dataset")
        if name in DATASETS and part["method"].isin(PAIR).any()
    }
    if not evidence:
        return None
    lines = [_judge(claim, name, evidence) for claim in CLAIMS for name in _asked(claim, evidence)]
    note = f"At rank {RANK} and the usual test share and node count, unless a claim varies them."
    return ReportTable(
        "The paper's claims", ["claim", "data set", "verdict", "measured"], lines, note=note
    )


def _asked(claim: Claim, evidence: dict[str, Evidence]) -> list[str]:
    return [name for name in claim.datasets if name in evidence] or list(claim.datasets)


def _judge(claim: Claim, dataset: str, evidence: dict[str, Evidence]) -> list[str]:
    findings = list(claim.check(evidence[dataset])) if dataset in evidence else []
    verdict = "holds" if all(holds for holds, _ in findings) else "does not hold"
    measured = "; ".join(text for _, text in findings)
    return [claim.text, dataset, verdict if findings else "not tested", measured]
