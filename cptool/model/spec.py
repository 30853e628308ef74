"""What the user asked of a model, and how one is started or checked against it."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cptool.data.columns import Columns, Schema, find_column
from cptool.entries import Entries
from cptool.errors import CptoolError
from cptool.methods.contract import Method, StreamingMethod
from cptool.methods.registry import method_class
from cptool.methods.settings import Settings
from cptool.model.encoder import Encoder
from cptool.model.model import MACHINE_SETTINGS, Model

logger = logging.getLogger("cptool")

AUTO = "auto"
STREAMS_AS = {"bscp-fit": "bscp-plus", "bscp-time-fit": "bscp-time"}
"""The one-pass method that carries on from each of these fits."""


@dataclass(frozen=True)
class Spec:
    """`options` holds only the `Settings` that were asked for. Its rank may be "auto"."""

    method: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    log: bool = False

    def __post_init__(self) -> None:
        if self.method is not None:
            method_class(self.method)
        if self.settings().noise == "binary" and self.log:
            raise CptoolError("yes/no values have no logarithm; leave out --log")

    @property
    def kind(self) -> type[Method]:
        return method_class(self.method or "")

    @property
    def chooses_rank(self) -> bool:
        return self.options.get("rank") == AUTO

    def settings(self) -> Settings:
        options = dict(self.options)
        if self.chooses_rank:
            del options["rank"]
        return Settings(**options)

    def defaulting_to(self, method: str) -> "Spec":
        return replace(self, method=self.method or method)

    def encoder(self, schema: Schema) -> Encoder:
        if self.kind.timed and not schema.time:
            raise CptoolError(f"{self.method} needs a time column; name it with --time")
        return Encoder.suited_to(self.kind, self.settings().noise, schema, self.log)

    def start(self, encoder: Encoder, sample: Callable[[], Entries], more_to_come: bool) -> Model:
        """A model that has learned nothing. `sample` is called only to choose the rank."""
        kind, settings = self.kind, self.settings()
        if unused := sorted(set(self.options) - kind.uses - {"noise", "seed"}):
            logger.info(f"{self.method} has no use for {', '.join(map(_flag, unused))}.")
        if self.chooses_rank and "rank" in kind.uses:
            from cptool.methods.rank import choose_rank

            arguments = encoder.order, settings, encoder.variable_mode
            settings = replace(settings, rank=choose_rank(kind, *arguments, sample(), more_to_come))
            logger.info(f"Chose rank {settings.rank}.")
        return Model(
            str(self.method), kind(encoder.order, settings, encoder.variable_mode), encoder
        )

    def check_against(self, model: Model) -> None:
        """Refuse to carry on a model with options that it was not made with."""
        saved = vars(model.method.settings) | {"method": model.name}
        asked = {name: self.options[name] for name in self.options if name not in MACHINE_SETTINGS}
        if self.chooses_rank:
            del asked["rank"]
        if self.method not in (None, STREAMS_AS.get(model.name)):
            asked["method"] = self.method
        saved["batch_size"] = streaming(model).batch_size
        for name, value in asked.items():
            if value != saved[name]:
                raise CptoolError(
                    f"{_flag(name)} {value} contradicts the model, which has {saved[name]}; "
                    "leave the option out, or start a new model"
                )
        if self.log and not model.encoder.units.log:
            raise CptoolError("--log contradicts the model, which was made without it")


def columns_for(model: Model, asked: Columns) -> Columns:
    """What finds a model's columns in another file. Columns that are `asked` for must agree."""
    schema = model.schema
    names = schema.names if set(schema.value) <= set(schema.names) else schema.names + schema.value
    for role in ("index", "value", "time"):
        given, saved = getattr(asked, role), getattr(schema, role)
        places = [{find_column(names, name) for name in side} for side in (given, saved)]
        if given and (places[0] != places[1] or None in places[0]) and given != saved:
            raise CptoolError(
                f"--{role} {' '.join(given)} contradicts the model, which has "
                f"{' '.join(saved) or 'none'}; leave the option out, or start a new model"
            )
    return schema.columns(asked)


def streaming(model: Model) -> StreamingMethod:
    """The model's method, if it can learn from more entries."""
    if not isinstance(model.method, StreamingMethod):
        raise CptoolError(
            f"{model.name} needs all its entries at once; use fit, or a method such as bscp-plus"
        )
    return model.method


def _flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")
