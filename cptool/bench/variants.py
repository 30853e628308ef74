"""`--set METHOD.NAME=VALUE`: a method's settings, and the plain attributes of its class."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from cptool.bench.contenders import contender
from cptool.errors import CptoolError
from cptool.methods.contract import Method, StreamingMethod
from cptool.methods.settings import VARIED, Settings
from cptool.model.spec import AUTO

DEFAULT = "default"
"""As a value, it leaves the method its own."""

_WORDS = {"true": True, "false": False, "none": None}


def parse_sets(words: Iterable[str]) -> dict[str, dict[str, list[Any]]]:
    """The checked values to try, by method and name."""
    found: dict[str, dict[str, list[Any]]] = {}
    for word in words:
        target, _, texts = word.partition("=")
        method, _, name = target.rpartition(".")
        if not method or not all(texts.split(",")) or len(word.split()) > 1:
            raise CptoolError(f"write --set like cp-als.ridge=0.1,1,10, not {word!r}")
        name, kind = name.replace("-", "_"), contender(method)
        if name not in (offer := [*settings_of(kind), *_attributes(kind)]):
            raise CptoolError(f"{method} has no {name} to set; it has {', '.join(offer)}")
        values = found.setdefault(method, {}).setdefault(name, [])
        values += [checked(name, _literal(text), kind) for text in texts.split(",")]
    return found


def settings_of(kind: type[Method]) -> list[str]:
    """Those that `bench` can vary and this method reads."""
    return [name for name in VARIED if name in {*kind.uses, "noise"}]


def _attributes(kind: type[Method]) -> list[str]:
    plain = bool | int | float | str | None
    return [
        name
        for name in dir(kind)
        if not (name.startswith("_") or hasattr(StreamingMethod, name))
        and isinstance(getattr(kind, name), plain)
    ]


def _literal(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return _WORDS.get(text.lower(), text)


def checked(name: str, value: Any, kind: type[Method]) -> Any:
    if value == DEFAULT or (name, value) == ("rank", AUTO):
        return value
    if name in settings_of(kind):
        return getattr(Settings(**{name: value}), name) if value is not None else DEFAULT
    usual = getattr(kind, name)
    if isinstance(usual, int | float) and not isinstance(value, int | float):
        raise CptoolError(f"{name} takes a value like {usual}, not {value!r}")
    return value


def as_text(attributes: Mapping[str, Any]) -> str | None:
    """As the column `settings` of runs.csv has them."""
    words = (f"{name}={_spelled(attributes[name])}" for name in sorted(attributes))
    return " ".join(words) or None


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else str(value).lower().removesuffix(".0")


def from_text(text: str | None) -> dict[str, Any]:
    pairs = (word.split("=", 1) for word in (text or "").split())
    return {name: _literal(value) for name, value in pairs}


def varied(kind: type[Method], attributes: Mapping[str, Any]) -> type[Method]:
    """A subclass with these attributes."""
    return type(kind.__name__, (kind,), dict(attributes)) if attributes else kind
