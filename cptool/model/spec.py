"""What the user asked of a model, and how one is started or checked against it."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cptool.data.columns import Columns, Schema, find_column
from cptool.entries import Entries
from cptool.errors import CptoolError
from cptool.methods.contract import Method
from cptool.methods.registry import DEFAULT_FIT, DEFAULT_STREAM, method_class
from cptool.methods.settings import AUTO, Settings
from cptool.model.encoder import Encoder
from cptool.model.learner import Learner
from cptool.model.model import Model
from cptool.model.training.rank import choose_rank

logger = logging.getLogger("cptool")


@dataclass(frozen=True)
class Spec:
    """`options` holds only the `Settings` that were asked for. Its rank may be "auto"."""

    method: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    log: bool = False

    def __post_init__(self) -> None:
        self.settings()
        if self.method is not None:
            method_class(self.method)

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
        if schema.events and self.method not in (DEFAULT_FIT, DEFAULT_STREAM):
            raise CptoolError(
                f"{self.method} learns values, and a log of events has none; leave out --method"
            )
        if self.kind.timed and not schema.time:
            raise CptoolError(f"{self.method} needs a time column; name it with --time")
        return Encoder(schema, self.kind.timed)

    def learner(self, encoder: Encoder, **changed: Any) -> Learner:
        settings = replace(self.settings(), **changed)
        return Learner(self.kind(encoder.order, settings, encoder.variable_mode), self.log)

    def start(self, encoder: Encoder, sample: Callable[[], Entries], more_to_come: bool) -> Model:
        """A model that has learned nothing. `sample` is called only to choose the rank."""
        if encoder.schema.events:
            return Model.blank(str(self.method), self.learner(encoder), encoder)
        if unused := sorted(set(self.options) - self.kind.uses - {"noise", "seed"}):
            logger.info(f"{self.method} has no use for {', '.join(map(_flag, unused))}.")
        rank = self.settings().rank
        if "rank" in self.kind.uses and (chosen := self._rank(encoder, sample, more_to_come)):
            logger.info(f"Chose rank {(rank := chosen)}.")
        return Model.blank(str(self.method), self.learner(encoder, rank=rank), encoder)

    def _rank(self, encoder: Encoder, sample: Callable[[], Entries], more: bool) -> int | None:
        """Unasked, a rank is chosen only for data at rest, and only if that needs no search."""
        if not self.chooses_rank and (more or "rank" in self.options):
            return None
        own = self.learner(encoder).method.own_rank(encoder.shape, encoder.entries, sample)
        if own or not self.chooses_rank:
            return own
        return choose_rank(lambda rank: self.learner(encoder, rank=rank), sample(), more)

    def check_against(self, model: Model) -> None:
        """Refuse to carry on a model with options that it was not made with."""
        online = model.learner.online
        saved = online.settings.saved() | {"method": model.name, "batch_size": online.batch_size}
        asked = {name: getattr(self.settings(), name) for name in self.options if name in saved}
        if self.chooses_rank:
            del asked["rank"]
        if self.method and self.kind is not type(online):
            asked["method"] = self.method
        for name, value in asked.items():
            if value not in (saved[name], *model.learner.also_fitting(name)):
                raise CptoolError(
                    f"{_flag(name)} {value} contradicts the model, which has {saved[name]}; "
                    "leave the option out, or start a new model"
                )
        if self.log and not model.log:
            raise CptoolError("--log contradicts the model, which was made without it")


def columns_for(model: Model, asked: Columns) -> Columns:
    """What finds a model's columns in another file. Columns that are `asked` for must agree."""
    schema = model.schema
    if asked.events and not model.events:
        raise CptoolError("--events contradicts the model, which has learned values")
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


def _flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")
