"""The claims of the BS-CP paper (Liu et al., 2024), each judged under two protocols."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd
from scipy.stats import ttest_ind_from_stats

from cptool.bench.report import protocols, views
from cptool.bench.report.markup import ReportTable
from cptool.bench.report.protocols import BASELINES, PAIR
from cptool.bench.report.statistics import SIGNIFICANCE

DATASETS = ("beijing-15k", "beijing-20k", "movielens-1m", "fitrecord")
STATIC = ("CP-ALS", "Tucker-ALS", "CP-WOPT", "CT-CP")
HOLDS, FAILS, UNTESTED = "holds", "does not hold", "not tested"
TOLERANCE = 0.25
"""How far from proportional a time may be, and still count as proportional."""

NOTE = (
    "The paper's protocol: batches of 1, CP-ALS and Tucker-ALS reading unobserved cells as 0, and "
    "CP-WOPT and CT-CP untuned. The strongest baselines: each in whichever form scored best. "
    "A claim is judged at every rank, against the baselines that were run at that rank. "
    "The equations of BS-CP1 and BS-CP2 here are derived from the paper's prose, so a claim that "
    "fails may be failing on our account."
)


class Finding(NamedTuple):
    """`holds` is by rank. `partly` says what is left of the claim if it holds at none."""

    holds: pd.Series
    measured: str
    partly: str = ""

    @property
    def verdict(self) -> str:
        if not len(self.holds):
            return UNTESTED
        if self.holds.all():
            return HOLDS
        if self.holds.any():
            return f"in part: at rank {_listed(self.holds.index[self.holds], '.0f')}"
        return f"in part: {self.partly}" if self.partly else FAILS


def _listed(numbers: pd.Series | pd.Index, spec: str) -> str:
    return ", ".join(format(number, spec) for number in numbers)


def _by_rank(numbers: pd.Series, spec: str) -> str:
    return f"{_listed(numbers, spec)} at rank {_listed(numbers.index, '.0f')}"


def _pairs(rows: pd.DataFrame, ours: list[str], theirs: list[str]) -> pd.DataFrame:
    """A row for each two methods at one rank. The columns of the second end in `_rival`."""
    rows = views.at_usual_nodes(rows)
    first, second = (rows[rows["role"].isin(roles)] for roles in (ours, theirs))
    return first.merge(second, on=["dataset", "rank"], suffixes=("", "_rival")).sort_values("rank")


def _tally(pairs: pd.DataFrame, won: pd.Series) -> Finding:
    counts = won.groupby(pairs["role_rival"]).agg(["sum", "size"])
    text = ", ".join(f"{role} {wins}/{total}" for role, wins, total in counts.itertuples())
    beaten = ", ".join(counts.index[counts["sum"] == counts["size"]])
    holds = won.groupby(pairs["rank"]).all()
    return Finding(holds, f"wins against {text}", beaten and f"against {beaten}")


def _lower(column: str, rivals: tuple[str, ...], rows: pd.DataFrame) -> Finding:
    pairs = _pairs(rows.dropna(subset=column), [*PAIR], [*rivals])
    return _tally(pairs, pairs[column] < pairs[f"{column}_rival"])


def _significant_wins(rows: pd.DataFrame) -> Finding:
    pairs = _pairs(rows.dropna(subset="spread"), [*PAIR], [*BASELINES.keys() - {"POST"}])
    names = ("score", "spread", "repeats")
    samples = [pairs[name + side].to_numpy(float) for side in ("", "_rival") for name in names]
    t, p = ttest_ind_from_stats(*samples)
    return _tally(pairs, pd.Series((t < 0) & (p < SIGNIFICANCE), pairs.index))


def _ratio(rows: pd.DataFrame, column: str, first: str, second: str) -> pd.Series:
    pairs = _pairs(rows.dropna(subset=column), [first], [second]).set_index("rank")
    return pairs[column] / pairs[f"{column}_rival"]


def _margin(claimed: float, rows: pd.DataFrame) -> Finding:
    gain = 1 - _ratio(rows, "score", "BS-CP1", "BASS-Tucker")
    return Finding(
        gain >= claimed, f"by {_by_rank(gain, '.1%')}", "by less" if gain.min() > 0 else ""
    )


def _second_against_first(column: str, lower: bool, rows: pd.DataFrame) -> Finding:
    ratio = _ratio(rows, column, "BS-CP2", "BS-CP1")
    return Finding(ratio < 1 if lower else ratio > 1, f"BS-CP2 / BS-CP1: {_by_rank(ratio, '.2f')}")


def _time_falls_with_rank(rows: pd.DataFrame) -> Finding:
    rows = views.at_usual_nodes(rows[rows["role"].isin(PAIR)])
    seconds = rows.pivot_table("seconds_mean", "rank", "role")
    falls = pd.Series((seconds.diff()[1:] < 0).all(axis=None), seconds.index[1:])
    lines = [f"{role}: {_by_rank(1000 * seconds[role], '.3g')}" for role in seconds]
    return Finding(falls, f"milliseconds of {'; '.join(lines)}")


def _most_nodes_over_fewest(rows: pd.DataFrame, column: str) -> pd.Series:
    """By rank, for BS-CP2 at the ranks where it ran with several node counts."""
    ranks = rows[rows["role"] == "BS-CP2"].sort_values("nodes").groupby("rank")[column]
    return (ranks.last() / ranks.first())[ranks.size() > 1]


def _time_follows_nodes(rows: pd.DataFrame) -> Finding:
    seconds, nodes = (_most_nodes_over_fewest(rows, name) for name in ("seconds_mean", "nodes"))
    text = f"{nodes.max():g} times the nodes multiply the time by {_by_rank(seconds, '.2f')}"
    return Finding((seconds / nodes - 1).abs() < TOLERANCE, text)


def _rmse_rises_with_nodes(rows: pd.DataFrame) -> Finding:
    rise = (_most_nodes_over_fewest(rows, "score") - 1).round(4)
    return Finding(rise > 0, f"from the fewest nodes to the most: {_by_rank(rise, '+.2%')}")


def _best_fitrecord(rows: pd.DataFrame) -> Finding:
    rmse = rows.query("role == 'BS-CP2' and rank == 8 and nodes == 1").set_index("rank")["score"]
    return Finding(rmse.round(2) <= 0.53, _listed(rmse, ".6f"))


class Claim(NamedTuple):
    text: str
    check: Callable[[pd.DataFrame], Finding]
    datasets: tuple[str, ...] = DATASETS


CLAIMS = (
    Claim("Both beat every static method", partial(_lower, "score", STATIC)),
    Claim("Both beat every baseline but POST at p < 0.05", _significant_wins),
    Claim("BS-CP1 beats BASS-Tucker by 31.8%", partial(_margin, 0.318), ("movielens-1m",)),
    Claim("BS-CP1 beats BASS-Tucker by 33.3%", partial(_margin, 0.333), ("fitrecord",)),
    Claim(
        "Both vary less between repeats than the baselines",
        partial(_lower, "spread", (*BASELINES,)),
    ),
    Claim("BS-CP2 varies less than BS-CP1", partial(_second_against_first, "spread", True)),
    Claim("BS-CP2 is slower", partial(_second_against_first, "seconds_mean", False)),
    Claim("Time falls as rank grows", _time_falls_with_rank),
    Claim("BS-CP2's time is proportional to nodes", _time_follows_nodes),
    Claim("BS-CP2's RMSE rises with nodes", _rmse_rises_with_nodes),
    Claim("The best RMSE is 0.529605, at rank 8 with one node", _best_fitrecord, ("fitrecord",)),
)


def _evidence(summary: pd.DataFrame) -> dict[str, pd.DataFrame]:
    rows = views.at(summary[summary["dataset"].isin(DATASETS)], split="random")
    return protocols.by_protocol(views.scored_by(rows[views.has_usual_ratio(rows)], "rmse"))


def head_to_head(summary: pd.DataFrame) -> dict[str, pd.Series]:
    """By protocol: whether BS-CP has the lower RMSE, for each baseline, data set and rank."""
    pairs = {name: _pairs(rows, [*PAIR], [*BASELINES]) for name, rows in _evidence(summary).items()}
    return {name: it["score"] < it["score_rival"] for name, it in pairs.items() if len(it)}


def claims_table(summary: pd.DataFrame) -> ReportTable:
    """It has no rows unless the paper's methods were scored on one of its data sets."""
    evidence = _evidence(summary)
    run = set(evidence[protocols.PAPER].query("role in @PAIR")["dataset"])
    lines = [
        _judge(claim, name, evidence)
        for claim in (CLAIMS if run else ())
        for name in [name for name in claim.datasets if name in run] or claim.datasets
    ]
    header = ["claim", "data set", f"under {protocols.PAPER}", f"against {protocols.STRONGEST}"]
    return ReportTable("The paper's claims", [*header, "measured"], lines, note=NOTE)


def _judge(claim: Claim, dataset: str, evidence: dict[str, pd.DataFrame]) -> list[str]:
    found = {name: claim.check(views.at(rows, dataset=dataset)) for name, rows in evidence.items()}
    measured = {name: it.measured for name, it in found.items() if it.verdict != UNTESTED}
    if len(measured) == len(found) and len(set(measured.values())) == 1:
        text = measured[protocols.PAPER]
    else:
        text = ". ".join(f"{name.capitalize()}: {text}" for name, text in measured.items())
    return [claim.text, dataset, *(it.verdict for it in found.values()), text]
