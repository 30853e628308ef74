"""Small tables with planted structure, as users would bring them."""

import numpy as np
import pandas as pd

from cptool.library.classes import class_for
from cptool.methods.registry import METHODS, method_class
from tests.planted import planted

MODES = ["user", "item", "place"]


def ratings(count=3000, shape=(30, 20, 4), seed=0):
    """Text, integer and text ids, and a column `rating`."""
    entries = planted(shape, count=count, seed=seed)
    user, item, place = entries.index.T
    return pd.DataFrame(
        {
            "user": [f"u{number}" for number in user],
            "item": item * 7,
            "place": [f"p{number}" for number in place],
            "rating": entries.value.round(4),
        }
    )


def sensors(hours=120, stations=5, seed=0):
    """A wide, complete table in time order, whose positive variables differ widely in scale."""
    rng = np.random.default_rng(seed)
    hour, station = np.divmod(np.arange(hours * stations), stations)
    signal = np.sin(hour / 9) * (1 + station / 5) + station / 4
    table = pd.DataFrame({"station": [f"s{number}" for number in station]})
    table["time"] = pd.Timestamp("2024-01-30") + pd.to_timedelta(hour, "h")
    for name, scale, slope in (("dust", 1000, 1), ("ozone", 0.01, -0.7), ("damp", 30, 0.5)):
        table[name] = scale * (5 + slope * signal + 0.05 * rng.normal(size=len(hour)))
    return table


def fitted(method, **parameters):
    """A small fitted estimator of any method, and the X and y that it learned from."""
    table, kind = ratings(1500, (12, 9, 3)), method_class(method)
    X = table[MODES].assign(time=np.arange(len(table)) // 50) if kind.timed else table[MODES]
    options = {name: 3 for name in ("rank", "sweeps") if name in class_for(method)().get_params()}
    return class_for(method)(**options | parameters).fit(X, table.rating), X, table.rating


EVERY_METHOD = list(METHODS)


def same_state(first, second):
    """Whether two Models hold the same arrays, bit for bit, however their inputs were cut up."""
    a, b = (
        {name: array for name, array in it.state().items() if "sketch/runs" not in name}
        for it in (first, second)
    )
    return a.keys() == b.keys() and all(a[name].tobytes() == b[name].tobytes() for name in a)


def clicks(count=6000, users=300, items=120, contexts=0, seed=0):
    """Each user chooses among a quarter of the items. Each context, `c0` on, moves that by one."""
    rng = np.random.default_rng(seed)
    user, context = rng.integers(users, size=count), rng.integers(contexts or 1, size=count)
    item = 4 * rng.integers(items // 4, size=count) + (user + context) % 4
    table = pd.DataFrame({"user": user, "item": item})
    return table.assign(when=[f"c{it}" for it in context]) if contexts else table
