"""The inputs of the sweep, and a row of its table."""

from dataclasses import dataclass

from benchmarks.harness import Bench, Row
from benchmarks.inputs import Input
from cptool.methods.registry import method_class

SWEEPS = 2


def usual(bench: Bench, order: int = 3) -> Input:
    return Input("usual", (5_000, 2_000, 50, 20, 10)[:order], bench.scale(1_000_000, 20_000))


def sizes(bench: Bench) -> list[Input]:
    shape, count = bench.scale(((900_000, 100_000, 50), 50_000_000), ((9_000, 1_000, 50), 100_000))
    small = Input("small", (200, 100, 20), bench.scale(10_000, 2_000))
    return [small, usual(bench), Input("large", shape, count, skew=2)]


def fixed_work(method: str) -> dict[str, float]:
    """Settings that stop a method from tuning itself or running to convergence."""
    uses = method_class(method).uses
    return {name: value for name, value in {"sweeps": SWEEPS, "ridge": 1}.items() if name in uses}


@dataclass(frozen=True)
class Case:
    what: str
    method: str
    data: Input
    rank: int = 10

    def row(self, entries: int | None, seconds: float, floor: str, theirs: float) -> Row:
        return self.skipped("") | {
            "entries": entries,
            "seconds": seconds,
            "entries/s": entries and entries / seconds,
            "peer or floor": floor,
            "its seconds": theirs,
            "ratio": seconds / theirs,
            "note": "",
        }

    def skipped(self, reason: str) -> Row:
        setting = {"what": self.what, "method": self.method, "input": self.data.name}
        measured = ("entries", "seconds", "entries/s", "peer or floor", "its seconds", "ratio")
        return {
            **setting,
            "order": len(self.data.shape),
            "rank": self.rank,
            **dict.fromkeys(measured),
            "note": f"skipped: {reason}",
        }
