"""DataFrames and Parquet files, whose values have types, as text that loses nothing."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

from ...errors import UsageError
from .header import column_names
from .table import Table, store


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool) or type(value).__name__ in ("bool", "bool_"):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, Decimal):
        return "" if value.is_nan() else f"{value:f}"
    if isinstance(value, Real):
        return "" if math.isnan(value) else f"{Decimal(str(value)):f}".removesuffix(".0")
    if type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, datetime | date | time):
        return value.isoformat().replace("T", " ")
    if isinstance(value, bytes):
        return value.hex()
    return json.dumps(value, default=str, ensure_ascii=False) if isinstance(value, list | dict) else str(value)


def table_of_rows(
    name: str, header: Sequence[object], rows: Iterable[Sequence[object]], numeric: Iterable[bool]
) -> Table:
    """A row's number, from 1, serves as its line."""
    if not header:
        raise UsageError(f"{name} has no columns.")
    notes: list[str] = []
    names = column_names([as_text(cell) for cell in header], notes)
    stored = store(name, len(names), ((number, list(map(as_text, row))) for number, row in enumerate(rows, 1)))
    numbers = frozenset(column for column, is_number in zip(names, numeric, strict=True) if is_number)
    return Table(name, {column: place for place, column in enumerate(names)}, stored, notes=notes, numeric=numbers)


def read_frame(frame: Any, name: str) -> Table:
    if hasattr(frame, "iter_rows"):  # Polars
        return table_of_rows(name, frame.columns, frame.iter_rows(), (kind.is_numeric() for kind in frame.dtypes))
    if any(level is not None for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    # Not itertuples, which widens a float32 and so shows digits that were never there.
    columns = [column.array for _, column in frame.items()]
    return table_of_rows(name, list(frame.columns), zip(*columns, strict=True), (t.kind in "iuf" for t in frame.dtypes))


def read_parquet(path: Path) -> Table:
    from ..engines.duck import Duck

    duck = Duck()
    exact = "".join(f"[{character}]" if character in "*?[" else character for character in str(path))
    source = f"read_parquet({duck.literal(exact)}, hive_partitioning=false)"
    try:
        described = duck.fetch(f"DESCRIBE FROM {source}")
        kinds = [kind for _, kind, *_ in described]

        def rows() -> Iterator[Sequence[object]]:
            floats = [kind in ("FLOAT", "DOUBLE") for kind in kinds]
            for batch in duck.batches(f"SELECT COLUMNS(*)::VARCHAR FROM {source}"):
                for row in batch:
                    yield [
                        float(cell) if cell and is_float else cell for cell, is_float in zip(row, floats, strict=True)
                    ]

        numeric = (kind.startswith(("FLOAT", "DOUBLE", "DECIMAL")) for kind in kinds)
        return table_of_rows(path.name, [name for name, *_ in described], rows(), numeric)
    except UsageError as error:
        raise UsageError(f"{path.name} cannot be read as Parquet: {error}") from None
