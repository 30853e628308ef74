"""The options of the commands that make or use a model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import GenericAlias
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from cptool.cli.options.parsing import option_in
from cptool.errors import CptoolError
from cptool.methods.settings import DECLARED, Settings

if TYPE_CHECKING:
    from cptool.model.spec import Spec

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE",
        help="Files, a data set's name, or - for standard input.",
        show_default=False,
    ),
]
ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A file that --save wrote.", show_default=False)
]
OwnMethod = Annotated[
    str | None,
    typer.Option(metavar="module:Class", help="Your own method, if the model was made with one."),
]
Save = Annotated[Path | None, typer.Option(metavar="MODEL", help="Where to write the model.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="F", help="A .csv or .parquet file. Default: standard output."),
]
FeatureFiles = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE...", help="Tables of one mode's ids, with what is known of them."),
]
Again = Annotated[
    bool, typer.Option("--again", help="Learn even from rows that the model or another file has.")
]
Level = Annotated[float, typer.Option(help="The chance that an interval holds a new reading.")]
Show = Annotated[
    list[str] | None,
    typer.Option(metavar="COL=ID...", help="The series to draw. Default: the first."),
]


_option = partial(option_in, "Model")


Group = TypeVar("Group", bound=type)


def with_settings(names: Iterable[str], panel: str, many: bool = False) -> Callable[[Group], Group]:
    """Give a class an option for each of these settings, which takes `many` values or one."""

    def add(group: Group) -> Group:
        for name in names:
            declared, default = DECLARED[name], getattr(Settings, name)
            each = int if declared.kind is bool else declared.kind  # a flag takes no values
            kind: Any = GenericAlias(list, each) if many else declared.kind
            text = declared.help + ("" if default is None else f" Default: {default}.")
            metavar = None if kind is bool else declared.metavar + "..." * many
            option = option_in(panel, text, metavar)
            group.__annotations__[name] = Annotated[kind | None, option]
            setattr(group, name, None)
        return group

    return add


def parse_rank(text: str) -> int | str:
    from cptool.model.spec import AUTO

    rank = text.strip().lower()
    if rank != AUTO and not rank.isdecimal():
        raise CptoolError(f"--rank is a whole number or {AUTO}, not {text!r}")
    return rank if rank == AUTO else int(rank)


_RANK = f"The number of components. The default fits choose it; others have {Settings.rank}."
_MACHINE = [name for name in DECLARED if DECLARED[name].machine]


@dataclass(kw_only=True)
@with_settings(["period"], "Model", many=True)
@with_settings([name for name in DECLARED if name not in ("rank", "period", *_MACHINE)], "Model")
class ModelOptions:
    """An option that was left out is None, so that it cannot contradict a resumed model."""

    method: Annotated[str | None, _option("From `cptool info`, or module:Class.", "M")] = None
    rank: Annotated[str | None, _option(_RANK, "R|auto")] = None

    def spec(self, log: bool) -> "Spec":
        from cptool.model.spec import Spec

        options = {name: value for name, value in vars(self).items() if value is not None}
        if self.rank is not None:
            options["rank"] = parse_rank(self.rank)
        return Spec(options.pop("method", None), options, log)


@dataclass(kw_only=True)
@with_settings(_MACHINE, "Machine")
class FitOptions(ModelOptions):
    """With the settings that say where a fit runs."""


@dataclass(kw_only=True)
class ScoreOptions:
    test: Annotated[str | None, option_in("Score", "Entries to test on.", "SOURCE")] = None
    holdout: Annotated[
        float | None, option_in("Score", "The share of cells to test on, such as 0.1.", "X")
    ] = None
    json: Annotated[bool, option_in("Score", "Print one JSON object.", None, "--json")] = False

    def __post_init__(self) -> None:
        if self.test is not None and self.holdout is not None:
            raise CptoolError("give --test or --holdout, not both")


def parse_ids(words: list[str] | None) -> dict[Any, list[str]]:
    """Words such as user=7, as the ids of each column."""
    ids: dict[Any, list[str]] = {}
    for word in words or ():
        column, equals, label = word.partition("=")
        if not equals:
            raise CptoolError(f"expected COL=ID, such as user=7, not {word!r}")
        ids.setdefault(column.strip(), []).append(label)
    return ids
