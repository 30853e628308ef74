"""`stream --alerts`: its options, its file and its figure."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cptool.cli.console import remark
from cptool.cli.options.parsing import option_in
from cptool.cli.options.source import DataOptions

if TYPE_CHECKING:
    from cptool.model.training.streaming import Stream


_option = partial(option_in, "Alerts")


@dataclass(kw_only=True)
class AlertOptions:
    alerts: Annotated[
        Path | None, _option("Write each entry that is far from its prediction, as it comes.", "F")
    ] = None
    alert_score: Annotated[float | None, _option("How far, in deviations. Default: 5.", "Z")] = None
    figure: Annotated[Path | None, _option("Draw when and where the alerts were.", "F.png")] = None

    def check(
        self, inputs: Sequence[str | Path | None], data: DataOptions, save: Path | None
    ) -> None:
        if self.alerts or self.figure:
            data.check_outputs(inputs, self.alerts, self.figure)
            data.check_outputs([], self.alerts, self.figure, save=save)
        if self.figure:
            from cptool.plotting import require_picture_suffix

            require_picture_suffix(self.figure)


@contextmanager
def alerting(run: "Stream", asked: AlertOptions, carry_on: bool) -> Iterator[None]:
    """Watches a run, if that was asked for. One that is to `carry_on` adds to the same file."""
    if asked == AlertOptions():
        yield
        return
    from cptool.data.writing.tables import LiveTable
    from cptool.model.faults.alerts import SCORE, Alerts

    write = LiveTable(asked.alerts, carry_on).write if asked.alerts else lambda _: None
    alerts = Alerts(run.model, write, SCORE if asked.alert_score is None else asked.alert_score)
    run.inspect = alerts.check
    yield
    remark(f"Raised {alerts.count:,} alert{'s' * (alerts.count != 1)}.")
    if asked.figure:
        from cptool.model.faults.figures import draw_alerts

        draw_alerts(alerts, asked.figure)
