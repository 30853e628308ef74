"""The options of every command that reads a SOURCE."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from cptool.data.columns import Columns


def _option(text: str, metavar: str | None = None, *flags: str, **more: Any) -> Any:
    more.setdefault("rich_help_panel", "Columns")
    return typer.Option(*flags, help=text, metavar=metavar, show_default=False, **more)


@dataclass(kw_only=True)
class FormatOptions:
    """How a file is written, for the few that do not show it themselves."""

    sep: Annotated[str | None, _option("The separator, such as ';', tab or space.", "S")] = None
    encoding: Annotated[str | None, _option("Such as cp1252. Default: UTF-8.", "E")] = None
    missing: Annotated[
        list[str] | None,
        _option(
            "Values that mean missing, such as 0. With none, no code is looked for.", "CODE..."
        ),
    ] = None
    decimal: Annotated[str | None, _option("The decimal mark: '.' or ','.", "MARK")] = None
    date_order: Annotated[str | None, _option("How to read 01/02/2024.", "dmy|mdy")] = None
    header: Annotated[bool | None, _option("Whether the first row holds names.")] = None
    part: Annotated[
        str | None,
        _option(
            "The sheet of a workbook, array of a .mat file, or member of a zip archive.",
            *("NAME", "--sheet", "--array", "--member"),
        ),
    ] = None

    def columns(self) -> Columns:
        return Columns(**{name: getattr(self, name) for name in FormatOptions.__annotations__})


@dataclass(kw_only=True)
class TableOptions(FormatOptions):
    index: Annotated[
        list[str] | None, _option("The columns of ids, by name or position from 1.", "COL...")
    ] = None
    value: Annotated[
        list[str] | None, _option("The column of values. Several add a mode, `variable`.", "COL...")
    ] = None
    time: Annotated[
        list[str] | None, _option("A column of dates or numbers, or year, month, day...", "COL...")
    ] = None
    events: Annotated[
        bool,
        _option("Take each row as an event, such as a click, with no value.", None, "--events"),
    ] = False

    def columns(self) -> Columns:
        roles = {role: getattr(self, role) for role in TableOptions.__annotations__}
        return replace(super().columns(), **roles)


@dataclass(kw_only=True)
class ColumnOptions(TableOptions):
    log: Annotated[
        bool, _option("Model the logarithm, so predictions stay positive.", None, "--log")
    ] = False


@dataclass(kw_only=True)
class DataOptions:
    data_dir: Annotated[
        Path | None,
        _option(
            "Where data sets are kept. Default: your cache folder.",
            "DIR",
            envvar="CPTOOL_DATA",
            rich_help_panel="Data sets",
        ),
    ] = None
    mirror: Annotated[
        str | None,
        _option(
            "A folder or URL that holds the data sets' source files.",
            "DIR|URL",
            envvar="CPTOOL_MIRROR",
            rich_help_panel="Data sets",
        ),
    ] = None
