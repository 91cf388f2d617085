"""DuckDB, in memory that is capped, with the rest on disk."""

import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import TypeVar

import duckdb
import numpy as np
from numpy.typing import NDArray

from ...errors import UsageError
from ..errors import DataError
from ..progress import ProgressMeter, check_stop
from ..reading import Source, Table, read
from ..reading.table import BATCH_ROWS, StoredRows, TempFolder
from . import Engine, Rows, View

MEMORY_LIMIT = "1GB"
_MAX_THREADS = 6
# DuckDB's read buffers are 16 times the longest row that it is told to expect.
_USUAL_ROW_BYTES = 500_000
_POLL_SECONDS = 0.05
# Errors that are about the query's own words, and so quote no data.
_ABOUT_THE_QUERY = (duckdb.ParserException, duckdb.CatalogException, duckdb.BinderException, duckdb.PermissionException)
Result = TypeVar("Result")


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class DuckDB(Engine):
    def __init__(self) -> None:
        self.scratch, self._names = TempFolder(), itertools.count()
        self._connection = duckdb.connect(
            config={
                "memory_limit": MEMORY_LIMIT,
                "threads": min(os.cpu_count() or 1, _MAX_THREADS),
                "temp_directory": str(self.scratch.path / "spill"),
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
            }
        )
        self._connection.execute(
            "SET TimeZone='UTC'; SET enable_progress_bar=true; SET enable_progress_bar_print=false"
        )
        # Called while a query runs. It may raise, to end it.
        self.on_wait: Callable[[], None] = lambda: None

    def _stoppably(self, step: Callable[[], Result], label: str = "") -> Result:
        """Runs a step in a thread, so that this one can show progress and notice Stop."""
        check_stop()
        outcome: Future[Result] = Future()

        def work() -> None:
            try:
                outcome.set_result(step())
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        try:
            with ProgressMeter(label or "Querying", 100, "percent") as meter:
                while not wait([outcome], _POLL_SECONDS).done:
                    meter.reach(max(int(self._connection.query_progress()), 0))
                    self.on_wait()
            return outcome.result()
        except duckdb.OutOfMemoryException:
            raise UsageError(
                f"This needs over {MEMORY_LIMIT} of memory, or more room in the temporary folder."
            ) from None
        except _ABOUT_THE_QUERY as error:
            raise UsageError(" ".join(str(error).split("\n\nLINE")[0].split())) from None
        except duckdb.Error as error:
            raise DataError(f"The query failed with a {type(error).__name__}", str(error).partition("\n")[0]) from None
        finally:
            while not outcome.done():
                self._connection.interrupt()
                wait([outcome], _POLL_SECONDS)

    def run(self, sql: str, label: str = "") -> None:
        self._stoppably(lambda: self._connection.execute(sql), label)

    def batches(self, sql: str) -> Iterator[Rows]:
        self.run(sql)
        while batch := self._stoppably(lambda: self._connection.fetchmany(BATCH_ROWS)):
            yield batch

    def _csv(self, stored: StoredRows, path: Path | None = None) -> str:
        """`path` is a file of picked rows, each with its number in front."""
        stored.check_unchanged()
        columns = {"n": "BIGINT"} if path else {}
        columns |= {f"p{place}": "VARCHAR" for place in range(stored.width)}
        # Told to expect CRLF, DuckDB loses rows. Left alone, it takes the line end from the header, which is right.
        line_end = "" if stored.line_end == "\r\n" and not path else "new_line='\\n', "
        return (
            f"read_csv({self.literal(str(path or stored.path))}, auto_detect=false, columns={columns}, "
            f"header={not path and stored.offsets[0] > 0}, delim={self.literal(stored.separator)}, quote='\"', "
            f"escape='\"', comment='', {line_end}strict_mode=true, compression='none', "
            f"hive_partitioning=false, max_line_size={max(stored.longest_row + 100, _USUAL_ROW_BYTES)}, "
            # Threads begin in mid-file, where they must guess whether a line break is inside quotes.
            f"parallel={not stored.has_line_breaks})"
        )

    def _cells(self, table: Table) -> str:
        return ", ".join(f"p{place} AS c{number}" for number, place in enumerate(table.places.values()))

    def attach(self, source: Source) -> View:
        table = read(source)
        return View(
            f"(SELECT {self._cells(table)} FROM {self._csv(table.stored)})",
            table.name,
            table.columns,
            table.rows,
            table,
        )

    def rows_of(self, table: Table, limit: int | None) -> Iterator[Rows]:
        count = 0
        for batch in self.batches(f"FROM {self.attach(table).sql}" + (f" LIMIT {limit}" if limit else "")):
            count += len(batch)
            yield batch
        check_count(table.name, min(table.rows, limit or table.rows), count)

    def keep(self, sql: str, label: str = "") -> str:
        name = f"kept{next(self._names)}"
        self.run(f"CREATE TABLE {name} AS {sql}", label)
        return name

    def keep_each_row(self, view: View, expressions: str, label: str) -> str:
        # A table keeps the order of its file, so rowid numbers the rows without giving up threads.
        name = self.keep(f"SELECT {expressions} FROM {view.sql}", label)
        self.run(f"CREATE VIEW {name}_numbered AS SELECT rowid AS n, * FROM {name}")
        return f"{name}_numbered"

    def pick(self, view: View, numbers: str) -> str:
        # Seeks to each row, which costs far less than parsing the file again.
        assert view.table
        stored, path = view.table.stored, self.scratch.path / f"picked{next(self._names)}.csv"
        offsets, separator, line_end = stored.offsets, stored.separator.encode(), stored.line_end.encode()
        with stored.path.open("rb") as file, path.open("wb") as picked:
            for batch in self.batches(f"SELECT n FROM {numbers} ORDER BY n"):
                for (number,) in batch:
                    file.seek(offsets[number])
                    row = file.read(offsets[number + 1] - offsets[number]).removesuffix(line_end)
                    picked.write(b"%d%s%s\n" % (number, separator, row))
        return f"(SELECT n, {self._cells(view.table)} FROM {self._csv(stored, path)})"

    def numbers(self, values: NDArray[np.int64]) -> str:
        """Store them as the column `n`."""
        # As a file, since handing DuckDB an array makes it import pandas.
        path = self.scratch.path / "numbers.csv"
        with path.open("w") as file:
            for start in range(0, len(values), BATCH_ROWS):
                file.write("\n".join(map(str, values[start : start + BATCH_ROWS].tolist())) + "\n")
        return self.keep(
            f"FROM read_csv({self.literal(str(path))}, auto_detect=false, header=false, columns={{n: 'BIGINT'}})"
        )

    def release(self, *names: str) -> None:
        for name in names:
            self.run(f"DROP TABLE {name.removesuffix('_numbered')}")

    def literal(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def matches(self, value: str, pattern: str) -> str:
        return f"regexp_full_match({value}, {self.literal(pattern)})"

    def replace_all(self, value: str, pattern: str, replacement: str) -> str:
        return f"regexp_replace({value}, {self.literal(pattern)}, {self.literal(replacement)}, 'g')"

    def digest(self, value: str) -> str:
        # Not hash(): texts that differ only in their 8th and 16th characters often share one.
        return f"md5_number_lower({value})"

    def packed(self, values: Sequence[str]) -> str:
        # No stored value holds a NUL, which parts values at less cost than their lengths do.
        return f"concat({', chr(0), '.join(values)})"

    def sorted_parts(self, value: str, separator: str) -> str:
        return f"list_sort(string_split({value}, {self.literal(separator)}))"

    def utc_seconds(self, value: str) -> str:
        return f"CAST(epoch(try_strptime({value}, '%Y-%m-%d %H:%M:%S')) AS BIGINT)"

    def spread(self, choices: Sequence[tuple[str, dict[str, str]]]) -> str:
        structs = (
            f"CASE WHEN {condition} THEN struct_pack({', '.join(f'{k} := {v}' for k, v in parts.items())}) END"
            for condition, parts in choices
        )
        return f"unnest(list_filter([{', '.join(structs)}], lambda item: item IS NOT NULL))"


def check_count(name: str, expected: int, found: int) -> None:
    if expected != found:
        raise UsageError(f"{name} had {expected:,} rows when it was read, and now gives {found:,}. Read it again.")
