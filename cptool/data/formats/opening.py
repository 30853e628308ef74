"""Which reader opens a file. Binary formats are known by their first bytes, whatever the name."""

from pathlib import Path

from cptool.data.columns import Columns
from cptool.data.formats.table import TableFile
from cptool.errors import CptoolError

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ARCHIVES = (b"PK\x03\x04", b"BZh91", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"\xd0\xcf\x11\xe0")


def open_table(name: str, columns: Columns) -> TableFile:
    """Each reader is imported only when a file needs it."""
    start, lower = b"", name.lower()
    if name != "-" and Path(name).is_file():
        with Path(name).open("rb") as file:
            start = file.read(16)
    if start.startswith(b"PAR1\x15") or lower.endswith(".parquet"):
        from cptool.data.formats.parquet import ParquetTable

        return ParquetTable(name)
    if start.startswith(_ARCHIVES):
        if not lower.endswith(_WORKBOOKS):
            raise CptoolError(f"{name} is an archive; unpack it first (gzip is read as it is)")
        from cptool.data.formats.workbook import Workbook

        return Workbook(name, columns)
    if table := _open_array(name, start, columns):
        return table
    from cptool.data.formats.text.table import TextTable

    return TextTable(name, columns)


def _open_array(name: str, start: bytes, columns: Columns) -> TableFile | None:
    from cptool.data.formats import tensor_files as files

    if start.startswith(b"\x93NUMPY"):
        return files.ArrayTable(name, files.read_npy(name), first=0)
    if start.startswith(b"MATLAB ") or name.lower().endswith(".mat"):
        return files.ArrayTable(name, files.read_mat(name, columns.part), first=1)
    if start.startswith(b"%%MatrixMarket") or name.lower().endswith((".mtx", ".mtx.gz")):
        return files.ArrayTable(name, files.read_matrix_market(name), first=1)
    return None
