"""What `cptool info MODEL` shows."""

from pathlib import Path

import numpy as np

from cptool.cli.console import show, show_facts, show_table
from cptool.data.times import format_time
from cptool.errors import listed
from cptool.model.factors.components import Findings
from cptool.model.model import Model
from cptool.model.storage import load_model
from cptool.model.values.remarks import limits_in_words, remarks_on_values

_FIRST_IDS = 3


def show_model(path: Path, method: str | None) -> None:
    model = load_model(path, method)
    show_facts(_facts(model))
    for remark in remarks_on_values(model):
        show(remark)
    rows = []
    for mode, name in enumerate(model.encoder.modes):
        counts = model.encoder.counts(mode)
        figures = (len(counts), *np.quantile(counts, (0, 0.5, 1), method="lower"))
        first = model.encoder.labels(mode)[:_FIRST_IDS].to_pylist()
        rows.append((name, *map(int, figures), ", ".join(id[:20] for id in first)))
    show()
    show_table(("mode", "nodes", "fewest", "median", "most", "first ids"), rows, "Entries per node")


def _facts(model: Model) -> dict[str, object]:
    schema, settings = model.schema, model.header()["settings"]
    scale = model.scaling.name
    facts: dict[str, object] = {"method": model.name}
    uses = ("seed", "batch_size") if model.events else model.method.uses
    facts |= {name: settings[name] for name in settings if name in uses}
    facts |= {"entries": model.entries, "shape": list(model.encoder.shape)}
    described = (
        f"{model.encoder.modes[k]} ({listed([*it.columns])})"
        for k, it in model.encoder.features.items()
    )
    facts["features"] = "; ".join(described) or None
    if model.events:
        return facts
    facts |= {name.replace("_", " "): fact for name, fact in Findings.of(model)._asdict().items()}
    facts["value"] = ", ".join(schema.value) + f" ({scale})" * (scale != "value")
    facts["range"] = limits_in_words(model)
    facts["time"] = ", ".join(schema.time) or None
    if (posterior := model.method.posterior) and posterior.span:
        times = sorted(set(posterior.span))
        facts["knows"] = " to ".join(format_time(time, schema.dates) for time in times)
    return facts
