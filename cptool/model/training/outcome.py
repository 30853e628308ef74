"""What a run of `stream` or `fit` reports."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from cptool.data.rows import Rows
from cptool.metrics.registry import RANKING_METRICS, Scorer
from cptool.model.factors.components import Findings
from cptool.model.model import Model
from cptool.model.queries.matching import Matches
from cptool.model.queries.scoring import HeldOutEvents

_LIST_SCORES = [f"{whose}{name}" for whose in ("", "popular_") for name in RANKING_METRICS]


@dataclass
class Outcome:
    """`entries` and `seconds` are those of this run. `scorer` is None without a test set."""

    model: Model
    entries: int = 0
    skipped: int = 0
    seconds: float = 0.0
    running_rmse: float | None = None
    scorer: Scorer | None = None
    events: HeldOutEvents = field(default_factory=HeldOutEvents)

    def test_on(self, test: Iterable[Rows]) -> None:
        self.scorer = self.scorer or Scorer()
        matches = Matches(self.model.encoder)
        for rows in test:
            cells = self.model.encoder.locate(rows)
            matches.count(rows.ids, cells.index)
            if self.model.events:
                self.scorer.count += len(cells)
                self.events.add(cells.index, tested=True)
            else:
                self.scorer.add(rows.value, self.model.forecast(cells))
        matches.remark("test entries")

    def summary(self) -> dict[str, Any]:
        fields = {
            "method": self.model.name,
            "rank": self.model.rank,
            "entries": self.entries,
            "total_entries": self.model.entries,
            "skipped": self.skipped,
            "outliers": self.model.scaling.outliers,
            "shape": list(self.model.encoder.shape),
            "seconds": self.seconds,
            "entries_per_second": self.entries / self.seconds if self.seconds else None,
            "running_rmse": self.running_rmse,
            **(
                Findings.of(self.model) if self.model.record and self.model.rank else Findings()
            )._asdict(),
            "test_entries": self.scorer.count if self.scorer else None,
            **(self.scorer or Scorer()).scores(),
            **dict.fromkeys(_LIST_SCORES) | self.events.scores(self.model),
        }
        return {
            name: None if isinstance(value, float) and not math.isfinite(value) else value
            for name, value in fields.items()
        }
