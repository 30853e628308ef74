"""The methods of the BS-CP paper's tables, in the form that each of two protocols gives them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cptool.methods.settings import VARIED, Settings


class Form(NamedTuple):
    """A method with its batch size, and any other values that it must have in runs.csv."""

    method: str
    batch_size: int | None = None
    changed: Mapping[str, Any] = {}

    def among(self, rows: pd.DataFrame) -> pd.DataFrame:
        wanted = {name: getattr(Settings, name) for name in VARIED if name not in ("rank", "nodes")}
        wanted |= {"method": self.method, "batch_size": self.batch_size, "settings": None}
        kept = np.ones(len(rows), bool)
        for name, value in {**wanted, **self.changed}.items():
            column = rows[name].to_numpy(object)
            ignored = (pd.isna(column) | (column == "")) & (name not in self.changed)
            kept &= (column == value) | ignored
        return rows[kept]


class Role(NamedTuple):
    """A baseline as the paper ran it, as cptool runs it, and any other methods of its model."""

    paper: Form
    strong: Form
    others: tuple[str, ...] = ()


PAIR = {"BS-CP1": Form("bscp1", 1), "BS-CP2": Form("bscp2", 1)}
BASELINES = {
    "POST": Role(Form("post", 1), Form("post", 512)),
    "BASS-Tucker": Role(Form("bass-tucker", 1), Form("bass-tucker", 512), ("bass-tucker-adf",)),
    "CP-ALS": Role(Form("cp-als-zero"), Form("cp-als")),
    "Tucker-ALS": Role(Form("tucker-als-zero"), Form("tucker-als")),
    "CP-WOPT": Role(Form("cp-wopt"), Form("cp-wopt")),
    "CT-CP": Role(
        Form("ct-cp", None, {"ridge": 1, "settings": "fixed_intervals=100"}), Form("ct-cp")
    ),
}
PAPER, STRONGEST = "the paper's protocol", "the strongest baselines"


def by_protocol(summary: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows that count under each protocol, with their `role`. They must have a `loss`."""
    rows = summary.dropna(subset=["loss", "rank"])
    pair = [form.among(rows).assign(role=name) for name, form in PAIR.items()]
    paper = [role.paper.among(rows).assign(role=name) for name, role in BASELINES.items()]
    strongest = [_strongest(rows, role).assign(role=name) for name, role in BASELINES.items()]
    return {PAPER: pd.concat(pair + paper), STRONGEST: pd.concat(pair + strongest)}


def _strongest(rows: pd.DataFrame, role: Role) -> pd.DataFrame:
    """At each rank, whichever form scored best. A weak form that was run alone does not count."""
    forms = rows[rows["method"].isin([role.paper.method, role.strong.method, *role.others])]
    forms = forms[forms["dataset"].isin(role.strong.among(rows)["dataset"])]
    return forms.sort_values("loss").drop_duplicates(["dataset", "rank"]).sort_index()
