"""The options of the commands that make or use a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cptool.errors import CptoolError

if TYPE_CHECKING:
    from cptool.model.spec import Spec

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...",
        help="Files, a data set's name, or - for standard input.",
        show_default=False,
    ),
]
ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A file that --save wrote.", show_default=False)
]
Save = Annotated[Path | None, typer.Option(metavar="MODEL", help="Where to write the model.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="F", help="A .csv or .parquet file. Default: standard output."),
]
Level = Annotated[float, typer.Option(help="The chance that an interval holds a new reading.")]


def _option(text: str, metavar: str | None = None, panel: str = "Model") -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False, rich_help_panel=panel)


@dataclass(kw_only=True)
class ModelOptions:
    """None is what the user left out, which a resumed model must not be taken to contradict."""

    method: Annotated[str | None, _option("`cptool info` lists them.", "M")] = None
    rank: Annotated[str | None, _option("The number of components. Default: 10.", "R|auto")] = None
    noise: Annotated[str | None, _option("gaussian (default), robust or binary.", "KIND")] = None
    seed: Annotated[int | None, _option("Default: 0.", "N")] = None
    batch_size: Annotated[int | None, _option("Entries learned from at once.", "N")] = None
    sweeps: Annotated[int | None, _option("The most sweeps. Default: until converged.", "N")] = None
    nodes: Annotated[int | None, _option("bscp2's quadrature nodes. Default: 5.", "N")] = None
    quadrature: Annotated[str | None, _option("bscp2: generalised or tabulated.", "RULE")] = None
    noise_prior: Annotated[float | None, _option("bscp2's Gamma shape and rate.", "X")] = None
    ridge: Annotated[float | None, _option("Of least squares. Default: chosen.", "X")] = None

    def spec(self, log: bool) -> "Spec":
        from cptool.model.spec import AUTO, Spec

        options = {name: value for name, value in vars(self).items() if value is not None}
        if self.rank is not None:
            rank = self.rank.strip().lower()
            if rank != AUTO and not rank.isdecimal():
                raise CptoolError(f"--rank is a whole number or {AUTO}, not {self.rank!r}")
            options["rank"] = rank if rank == AUTO else int(rank)
        return Spec(options.pop("method", None), options, log)


@dataclass(kw_only=True)
class FitOptions(ModelOptions):
    threads: Annotated[int | None, _option("Default: all cores.", "N", "Machine")] = None
    device: Annotated[str | None, _option("A torch device, such as cuda.", "D", "Machine")] = None
    scheduler: Annotated[str | None, _option("A Dask scheduler.", "ADDRESS", "Machine")] = None


@dataclass(kw_only=True)
class ScoreOptions:
    test: Annotated[str | None, _option("Entries to test on.", "SOURCE", "Score")] = None
    holdout: Annotated[
        float | None, _option("The share of entries to test on, such as 0.1.", "X", "Score")
    ] = None
    json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object.", rich_help_panel="Score")
    ] = False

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


def refuse_to_overwrite(out: Path | None, *inputs: str | Path | None) -> None:
    for name in filter(None, inputs):
        if out and out.is_file() and Path(name).is_file() and out.samefile(name):
            raise CptoolError(f"--out would replace {name}, which is being read; name another file")
