"""DataFrames and Parquet files, whose values have types, as text that loses nothing."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any, cast

from ...errors import UsageError
from .header import column_names
from .table import Table, store

_MARKED = re.compile("[0-9][.,][0-9]")
_MAX_TEXTS_KEPT = 1000
_NUMBER_TYPES: dict[str, type] = {"FLOAT": float, "DOUBLE": float, "DECIMAL": Decimal}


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
    if isinstance(value, timedelta):
        hours, rest = divmod(abs(value), timedelta(hours=1))
        return f"{'-' * (value.days < 0)}{hours}{(datetime.min + rest).isoformat()[13:]}"
    if isinstance(value, bytes):
        return value.hex()
    if type(value).__name__ == "ndarray":  # Its own text leaves out the middle of a long one.
        return as_text(cast(Any, value).tolist())
    return json.dumps(value, default=str, ensure_ascii=False) if isinstance(value, list | dict) else str(value)


class Numbers:
    """Notes which columns have fractions that are numbers. Their point says nothing of the text cells beside them."""

    def __init__(self) -> None:
        self._places: set[int] = set()
        self._texts: dict[int, set[str]] = defaultdict(set)

    def note(self, values: Iterable[object], cells: Sequence[str]) -> None:
        for place, (value, cell) in enumerate(zip(values, cells, strict=True)):
            if "." not in cell and "," not in cell:
                continue
            if isinstance(value, str):
                if len(self._texts[place]) < _MAX_TEXTS_KEPT and _MARKED.search(cell, 0, 80):
                    self._texts[place].add(cell[:80].strip())
            elif isinstance(value, Real | Decimal):
                self._places.add(place)

    def by_name(self, places: dict[str, int]) -> dict[str, set[str]]:
        return {name: self._texts[place] for name, place in places.items() if place in self._places}


def table_of_rows(name: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> Table:
    """A row's number, from 1, serves as its line."""
    if not header:
        raise UsageError(f"{name} has no columns.")
    notes: list[str] = []
    places = {column: place for place, column in enumerate(column_names([as_text(cell) for cell in header], notes))}
    numbers = Numbers()

    def texts() -> Iterator[tuple[int, list[str]]]:
        for number, row in enumerate(rows, 1):
            numbers.note(row, cells := list(map(as_text, row)))
            yield number, cells

    return Table(name, places, store(name, len(places), texts()), notes=notes, numeric=numbers.by_name(places))


def read_frame(frame: Any, name: str) -> Table:
    # A float32 that is widened shows digits that were never there. So itertuples will not do, nor Polars' own cast.
    if hasattr(frame, "iter_rows"):  # Polars
        narrow = [column.cast(str).cast(float) for column in frame if str(column.dtype) == "Float32"]
        return table_of_rows(name, frame.columns, frame.with_columns(narrow).iter_rows())
    if any(level is not None for level in frame.index.names) or (len(frame) and frame.index.dtype.kind not in "iu"):
        frame = frame.reset_index(allow_duplicates=True)
    return table_of_rows(name, list(frame.columns), zip(*(column.array for _, column in frame.items()), strict=True))


def read_parquet(path: Path) -> Table:
    from ..engines.duck import DuckDB

    duck = DuckDB()
    exact = "".join(f"[{character}]" if character in "*?[" else character for character in str(path))
    source = f"read_parquet({duck.literal(exact)}, hive_partitioning=false)"
    try:
        described = duck.fetch(f"DESCRIBE FROM {source}")
        types = [_NUMBER_TYPES.get(kind.partition("(")[0], str) for _, kind, *_ in described]
        rows = (
            [cell and kind(cell) for cell, kind in zip(row, types, strict=True)]
            for batch in duck.batches(f"SELECT COLUMNS(*)::VARCHAR FROM {source}")
            for row in batch
        )
        return table_of_rows(path.name, [name for name, *_ in described], rows)
    except UsageError as error:
        raise UsageError(f"{path.name} cannot be read as Parquet: {error}") from None
