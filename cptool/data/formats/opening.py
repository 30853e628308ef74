"""Which reader opens a file. Binary formats are known by their first bytes, whatever the name."""

from collections.abc import Collection
from pathlib import Path

from cptool.data.columns import Columns, plain_name
from cptool.data.formats.partitions import Partition, keys_in
from cptool.data.formats.table import TableFile

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def open_table(name: str, columns: Columns, partitions: Collection[str] = ()) -> TableFile:
    """A folder such as `place=home` adds a column if it is among `partitions`, or is asked for."""
    table = _open_file(name, columns)
    wanted = set(map(plain_name, (*partitions, *columns.index, *columns.time)))
    wanted -= set(map(plain_name, table.sample.schema.names))
    keys = {key: value for key, value in keys_in(name).items() if plain_name(key) in wanted}
    return Partition(table, keys) if keys else table


def _open_file(name: str, columns: Columns) -> TableFile:
    """Each reader is imported only when a file needs it."""
    start, lower = b"", name.lower()
    if name != "-" and Path(name).is_file():
        with Path(name).open("rb") as file:
            start = file.read(16)
    if start.startswith(b"PAR1\x15") or lower.endswith(".parquet"):
        from cptool.data.formats.parquet import ParquetTable

        return ParquetTable(name)
    if start.startswith(_OLD_OFFICE) or (start.startswith(b"PK") and lower.endswith(_WORKBOOKS)):
        from cptool.data.formats.workbook import Workbook

        return Workbook(name, columns)
    if start.startswith((b"\x93NUMPY", b"MATLAB ")) or lower.endswith(".mat"):
        from cptool.data.formats import tensor_files as files

        if start.startswith(b"\x93NUMPY"):
            return files.ArrayTable(name, files.read_npy(name), first=0)
        return files.ArrayTable(name, files.read_mat(name, columns.part), first=1)
    return _open_text(name, columns)


def _open_text(name: str, columns: Columns) -> TableFile:
    from cptool.data.formats.text.input import TextInput
    from cptool.data.formats.text.json_records import JsonTable, is_json
    from cptool.data.formats.text.table import TextTable

    text = TextInput(name, columns.encoding, columns.part)
    try:
        if text.start.startswith(b"%%MatrixMarket") or name.lower().endswith((".mtx", ".mtx.gz")):
            from cptool.data.formats.tensor_files import ArrayTable, read_matrix_market

            return ArrayTable(text.name, read_matrix_market(text), first=1)
        return JsonTable(text) if is_json(text.start) else TextTable(text, columns)
    except BaseException:
        text.close()
        raise
