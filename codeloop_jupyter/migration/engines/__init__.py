"""Where the SQL of profile and reconcile runs. That SQL is written once; an engine spells the parts that differ."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...errors import UsageError
from ..patterns import SPACE
from ..reading import Source, Table

Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class View:
    """A source inside an engine, with its columns as text under the names c0, c1, … Blank is NULL."""

    sql: str
    name: str
    columns: list[str]
    rows: int
    # None for a Spark DataFrame, which has no file and no lines.
    table: Table | None

    def cell(self, column: str) -> str:
        return f"c{self.columns.index(column)}"

    def line(self, number: int | None) -> int | None:
        return self.table.stored.lines[number] if self.table and number is not None else None


class Engine(ABC):
    @abstractmethod
    def attach(self, source: Source) -> View: ...

    @abstractmethod
    def batches(self, sql: str) -> Iterator[Rows]: ...

    @abstractmethod
    def keep(self, sql: str, label: str = "") -> str:
        """Store a query's result, and return its name."""

    @abstractmethod
    def keep_each_row(self, view: View, expressions: str, label: str) -> str:
        """Store expressions of every row, beside the row's number `n`."""

    @abstractmethod
    def pick(self, view: View, numbers: str) -> str:
        """The rows whose `n` is in a stored result, with `n`."""

    @abstractmethod
    def release(self, *names: str) -> None: ...

    @abstractmethod
    def literal(self, text: str) -> str: ...

    @abstractmethod
    def matches(self, value: str, pattern: str) -> str:
        """Whether the whole value matches."""

    @abstractmethod
    def replace_all(self, value: str, pattern: str, replacement: str) -> str: ...

    @abstractmethod
    def digest(self, value: str) -> str: ...

    @abstractmethod
    def sorted_parts(self, value: str, separator: str) -> str: ...

    @abstractmethod
    def utc_seconds(self, value: str) -> str:
        """Of a text like 2024-01-31 10:00:00. NULL where there is no such time."""

    @abstractmethod
    def spread(self, choices: Sequence[tuple[str, dict[str, str]]]) -> str:
        """Makes a row of each set of named expressions whose condition holds, as one struct."""

    def fetch(self, sql: str) -> Rows:
        return [row for batch in self.batches(sql) for row in batch]

    def sample(self, view: View, count: int) -> Rows:
        return self.fetch(f"SELECT {', '.join(map(view.cell, view.columns))} FROM {view.sql} LIMIT {count}")

    def trimmed(self, value: str, characters: str = SPACE, side: str = "BOTH") -> str:
        return f"trim({side} {self.literal(characters)} FROM {value})"

    def group(self, value: str, pattern: str, number: int = 1) -> str:
        return f"regexp_extract({value}, {self.literal(pattern)}, {number})"

    def packed(self, values: Sequence[str]) -> str:
        """Several values as one text, which no other values give."""
        parts = (f"length(coalesce({value}, '')), coalesce({value}, '')" for value in values)
        return f"concat_ws(':', {', '.join(parts)})"


def open_engine(name: str, *sources: object) -> Engine:
    if name == "duckdb":
        from .duck import DuckDB

        return DuckDB()
    if name == "spark":
        from .spark import Spark

        return Spark(sources)
    raise UsageError(f'The engine is "duckdb" or "spark", and not {name!r}.')
