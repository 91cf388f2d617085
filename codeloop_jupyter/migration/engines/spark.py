"""Spark. A DataFrame stays on its cluster; a file is read here, by the same reader as ever, and sent over."""

import uuid
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from ...errors import UsageError
from ...installing import install_command
from ..errors import DataError
from ..progress import check_stop
from ..reading import Source, Table, read
from ..reading.header import column_names
from ..reading.table import BATCH_ROWS
from . import Engine, Rows, View
from .duck import DuckDB


def _session(sources: Sequence[Any]) -> Any:
    try:
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession
    except ImportError:
        raise UsageError(f"The Spark engine needs PySpark. Run `{install_command('pyspark>=4.3')}`.") from None
    try:
        own = (source.sparkSession for source in sources if hasattr(type(source), "sparkSession"))
        return next(own, None) or SparkSession.builder.getOrCreate()
    except PySparkException as error:
        raise UsageError(f"Spark did not start. It needs Java 17 or later. {error}".partition("\n")[0]) from None


def _drop(session: Any, frames: dict[str, Any], names: Sequence[str] = ()) -> None:
    for name in names or list(frames):
        with suppress(Exception):  # The session may have ended first.
            frames.pop(name)
            session.catalog.dropTempView(name)


class Spark(Engine):
    def __init__(self, sources: Sequence[Any]) -> None:
        self._session = _session(sources)
        self._frames: dict[str, Any] = {}
        self._copies: list[DuckDB] = []
        weakref.finalize(self, _drop, self._session, self._frames).atexit = False

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        from py4j.protocol import Py4JError  # type: ignore[import-untyped]
        from pyspark.errors import PySparkException

        check_stop()
        try:
            yield
        except (PySparkException, Py4JError) as error:
            raise DataError(f"Spark failed with a {type(error).__name__}", str(error)) from None

    def _hold(self, frame: Any) -> str:
        name = f"codeloop_{uuid.uuid4().hex}"
        self._frames[name] = frame.persist()
        frame.createTempView(name)
        return name

    def _sent(self, table: Table) -> Any:
        if self._session.conf.get("spark.master", "").startswith("local"):
            self._copies.append(duck := DuckDB())
            path = duck.scratch.path / "rows.parquet"
            duck.run(f"COPY {duck.keep_each_row(duck.attach(table), '*', 'Copying')} TO {duck.literal(str(path))}")
            return self._session.read.parquet(path.as_uri())
        rows = [(number, *row) for number, row in enumerate(row for batch in table.batches() for row in batch)]
        return self._session.createDataFrame(
            rows, "n long" + "".join(f", c{n} string" for n in range(len(table.places)))
        )

    def attach(self, source: Source) -> View:
        given: Any = source
        with self._plain_errors():
            if not hasattr(type(source), "sparkSession"):
                table = read(source)
                return View(self._hold(self._sent(table)), table.name, table.columns, table.rows, table)
            cells = [f"c{number}" for number in range(len(given.columns))]
            texts = (f"nullif(CAST({cell} AS STRING), '') AS {cell}" for cell in cells)
            frame = given.toDF(*cells).selectExpr("monotonically_increasing_id() AS n", *texts)
            # A checkpoint, since rows that were computed again might be numbered otherwise.
            frame = frame.localCheckpoint()
            return View(self._hold(frame), "Spark DataFrame", column_names(given.columns, []), frame.count(), None)

    def batches(self, sql: str) -> Iterator[Rows]:
        with self._plain_errors():
            rows = map(tuple, self._session.sql(sql).toLocalIterator())
            while batch := list(islice(rows, BATCH_ROWS)):
                yield batch

    def fetch(self, sql: str) -> Rows:
        with self._plain_errors():
            return list(map(tuple, self._session.sql(sql).collect()))

    def keep(self, sql: str, label: str = "") -> str:
        with self._plain_errors():
            return self._hold(self._session.sql(sql).localCheckpoint())

    def keep_each_row(self, view: View, expressions: str, label: str) -> str:
        return self.keep(f"SELECT n, {expressions} FROM {view.sql}")

    def pick(self, view: View, numbers: str) -> str:
        return f"(SELECT * FROM {view.sql} WHERE n IN (SELECT n FROM {numbers}))"

    def release(self, *names: str) -> None:
        _drop(self._session, self._frames, names)

    def literal(self, text: str) -> str:
        # Spark expands ${...} even inside quotes, so the dollar sign is escaped too.
        return "'" + "".join(f"\\u{ord(c):04x}" if c in "'\\$" or c < " " else c for c in text) + "'"

    def matches(self, value: str, pattern: str) -> str:
        whole = self.literal(rf"\A(?:{pattern})\z")
        return f"({value} RLIKE {whole})"

    def replace_all(self, value: str, pattern: str, replacement: str) -> str:
        return f"regexp_replace({value}, {self.literal(pattern)}, {self.literal(replacement)})"

    def digest(self, value: str) -> str:
        return f"md5({value})"

    def sorted_parts(self, value: str, separator: str) -> str:
        return f"array_sort(split({value}, {self.literal(separator)}))"

    def utc_seconds(self, value: str) -> str:
        return f"unix_seconds(TRY_CAST({value} || 'Z' AS TIMESTAMP_LTZ))"

    def spread(self, choices: Sequence[tuple[str, dict[str, str]]]) -> str:
        structs = (
            f"CASE WHEN {condition} THEN struct({', '.join(f'{v} AS {k}' for k, v in parts.items())}) END"
            for condition, parts in choices
        )
        return f"explode(array_compact(array({', '.join(structs)})))"
