"""The options of every command that reads a SOURCE."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cptool import files
from cptool.cli.options.parsing import option_in
from cptool.data.columns import Columns

if TYPE_CHECKING:
    from cptool.data.reading.keyed import KeyedReader
    from cptool.data.reading.source import Source


_option = partial(option_in, "Columns")


@dataclass(kw_only=True)
class FormatOptions:
    """How a file is written, for the few that do not show it themselves."""

    sep: Annotated[str | None, _option("The separator, such as ';', tab or space.", "S")] = None
    encoding: Annotated[str | None, _option("Such as cp1252. Default: UTF-8.", "E")] = None
    missing: Annotated[
        list[str] | None,
        _option("Values that mean missing, such as 0. `none` keeps -999 and its like.", "CODE..."),
    ] = None
    decimal: Annotated[str | None, _option("The decimal mark: '.' or ','.", "MARK")] = None
    date_order: Annotated[str | None, _option("How to read 01/02/2024.", "dmy|mdy")] = None
    header: Annotated[bool | None, _option("Whether the first row holds names.")] = None
    part: Annotated[
        str | None,
        _option(
            "The sheet of a workbook, array of a .mat file, or member of a zip archive.",
            "NAME",
            "--sheet",
            "--array",
            "--member",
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


_data_option = partial(option_in, "Data sets")


@dataclass(kw_only=True)
class DataOptions:
    """Where the named data sets are, which any SOURCE may be one of."""

    data_dir: Annotated[
        Path | None,
        _data_option(
            "Where they are kept. Default: your cache folder.", "DIR", envvar="CPTOOL_DATA"
        ),
    ] = None
    mirror: Annotated[
        str | None,
        _data_option("A folder or URL with their source files.", "DIR|URL", envvar="CPTOOL_MIRROR"),
    ] = None

    def open(self, names: str | Sequence[str], columns: Columns, by_time: bool = False) -> "Source":
        from cptool.data.reading.source import open_source

        return open_source(names, columns, self.data_dir, self.mirror, by_time)

    def keyed_reader(self, modes: Sequence[str], columns: Columns) -> "KeyedReader":
        from cptool.data.reading.keyed import KeyedReader

        return KeyedReader(modes, columns, self.data_dir, self.mirror)

    def check_outputs(
        self, inputs: Iterable[str | Path | None], *outputs: Path | None, save: Path | None = None
    ) -> None:
        """As `files.check_outputs` does, with a data set's name standing for its prepared file."""
        from cptool.data.datasets.catalogue import find_dataset

        names = [str(name) for name in inputs if name]
        datasets = (
            find_dataset(name) for name in names if name != "-" and not Path(name).is_file()
        )
        prepared = [dataset.path(self.data_dir) for dataset in datasets if dataset]
        files.check_outputs([*names, *prepared], *outputs, model=save)
