"""What a model chose about its values, in words."""

import numpy as np

from cptool.data.calendar.durations import period_name
from cptool.data.times import format_time
from cptool.entries import UNSEEN, Array
from cptool.model.model import Model


def remarks_on_values(model: Model) -> list[str]:
    """A sentence for each choice that changes what is learned, with the option that undoes it."""
    if model.events:
        return ["This is a log of events, so the model learns which ids occur together."]
    scaling, found = model.scaling, []
    root, yes_no, series = scaling.choices
    if yes_no:
        found.append("The values are 0 and 1, so they are taken as yes/no (or --noise gaussian).")
    if root > 1 and model.learner.settings.root is None:
        why = "Large values vary more" if model.method.timed else "A few values dwarf the rest"
        found.append(f"{why}, so the {scaling.name} is modelled (or --root 1).")
    if series is not None:
        name = model.encoder.modes[series]
        found.append(f"Sizes differ by {name}, so each has its own scale (or --scales shared).")
    if (count := scaling.outliers) and (ranges := scaling.ranges):
        named = [_entry(model, row) for row in ranges.named] + ["..."] * (count > len(ranges.named))
        found.append(
            f"Left out {count:,} gross outlier{'s' * (count > 1)} (or --outliers keep): "
            f"{'; '.join(named)}."
        )
    return found + remarks_on_periods(model)


def remarks_on_periods(model: Model) -> list[str]:
    if not (model.method.timed and (posterior := model.method.posterior)):
        return []
    names = [period_name(it, posterior.step or 1, model.schema.dates) for it in posterior.periods]
    listed = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
    if (asked := model.method.settings.period) is None:
        return [f"The series repeat after {listed} (or --period none)."] * bool(names)
    unused = (
        f"Of --period {asked}, the model uses {listed or 'none'}: a period needs long series, "
        "and a length from two steps to that of the series."
    )
    return [unused] * (len(names) < len(set(asked.split()) - {"none"}))


def limits_in_words(model: Model) -> str | None:
    """Those that hold for every variable."""
    if not (model.scaling.limited and model.scaling.ranges):
        return None
    floor, ceiling, *_ = model.scaling.ranges.limits(None)
    ends = (("from", floor), ("up to", ceiling))
    return " ".join(f"{word} {end:g}" for word, end in ends if np.isfinite(end)) or None


def _entry(model: Model, row: Array) -> str:
    *index, time, value = row.tolist()
    encoder = model.encoder
    # Of a variable's first reading, found out later, only the variable is still known.
    known = [(k, int(node)) for k, node in enumerate(index) if node != UNSEEN]
    ids = [f"{encoder.modes[k]}={encoder.labels(k)[node]}" for k, node in known]
    if encoder.timed and not np.isnan(time):
        ids.append(f"{encoder.time_name}={format_time(time, model.schema.dates)}")
    return f"{value:.10g} at {' '.join(ids)}"
