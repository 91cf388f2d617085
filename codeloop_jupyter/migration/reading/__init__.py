"""Reads files as people save them. No row is dropped without a word, and no value is changed."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ...errors import UsageError
from .records import Options
from .table import Table, stamp

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Source", "Table", "read"]

Source: TypeAlias = "str | os.PathLike[str] | Table | pd.DataFrame"


def existing_file(given: "str | os.PathLike[str]") -> Path:
    path = Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111 - never raises
    if not os.path.isfile(path):  # noqa: PTH113 - never raises
        raise UsageError(f"{given} is not a file." if os.path.lexists(path) else f"{given} does not exist.")
    if not os.access(path, os.R_OK):
        raise UsageError(f"You have no permission to read {given}.")
    return path


def _read_file(path: Path, options: Options) -> Table:
    from . import delimited, typed

    with path.open("rb") as file:
        start = file.read(512)
    if start.startswith(b"PK\x03\x04"):
        from .workbook import read_workbook

        return read_workbook(path, options)
    if start.startswith(b"PAR1\x15") or path.suffix.lower() == ".parquet":
        return typed.read_parquet(path)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise UsageError(f"{path.name} is an old .xls workbook, or has a password. Save it as xlsx, without one.")
    if start.lstrip(b"\xef\xbb\xbf \r\n").lower().startswith((b"<!doctype", b"<html", b"<head", b"<?xml", b"<table")):
        raise UsageError(f"{path.name} is HTML or XML. Open it in Excel, and save it as xlsx or CSV.")
    if path.suffix.lower() in (".json", ".jsonl", ".gz"):
        raise UsageError(f"{path.name} is not CSV, TSV, xlsx or Parquet.")
    return delimited.read_delimited(path, options)


def read(
    source: Source,
    *,
    sheet: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header_line: int | None = None,
    pad_short_rows: bool = False,
) -> Table:
    """Read a CSV, TSV, xlsx or Parquet file, or a pandas or Polars DataFrame, as text.

    The options settle what the file leaves open. `header_line=0` means that there is no header.
    """
    given: Any = source
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        options = Options(sheet, separator, encoding, header_line, pad_short_rows)
        as_found = stamp(path := existing_file(source))
        table = _read_file(path, options)
        table.origin, table.origin_stamp = path, as_found
        table.options = {name: value for name, value in asdict(options).items() if value not in (None, False)}
        table.options |= {"header_line": 0} if header_line == 0 else {}
        return table
    if hasattr(given, "iter_rows") or (hasattr(given, "itertuples") and hasattr(given, "index")):
        from .typed import read_frame

        return read_frame(given, "DataFrame")
    if hasattr(given, "sparkSession"):
        raise UsageError('Only profile and reconcile take a Spark DataFrame, with engine="spark".')
    raise UsageError(f"A source is a file's path or a DataFrame, and not a {type(source).__name__}.")
