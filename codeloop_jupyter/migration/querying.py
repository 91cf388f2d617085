"""One read-only query over files, with a bounded result."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from ..errors import UsageError
from ..text import one_line, plural
from .engines.confined import ConfinedDuckDB
from .outputs import csv_line
from .reading import Table

MAX_ROWS = 100
MAX_SECONDS = 120
_MAX_CELL = 300
_MAX_CHARACTERS = 20_000


@dataclass(frozen=True)
class Answer:
    summary: str
    text: str
    complete: bool = True


class Query:
    def __init__(self, sql: str) -> None:
        self._sql, self._engine = sql, ConfinedDuckDB()
        self.files = self._engine.tables_read_by(sql)

    def run(self, tables: Mapping[str, Table], *, values: bool) -> Answer:
        engine = self._engine
        engine.seal(tables)
        deadline = time.monotonic() + MAX_SECONDS

        def check_time() -> None:
            if time.monotonic() > deadline:
                raise UsageError(f"The query was ended after {MAX_SECONDS} seconds.")

        engine.on_wait = check_time
        # Through query(), the text is one statement whatever it ends with.
        source = f"query({engine.literal(self._sql)})"
        columns = [(name, kind) for name, kind, *_ in engine.fetch(f"DESCRIBE FROM {source}")]
        notes = [f"{name}: {plural(t.rejected, 'unreadable row')} left out." for name, t in tables.items() if t.rejects]
        if not values:
            ((count,),) = engine.fetch(f"SELECT count(*) FROM {source}")
            listed = ", ".join(f"{name} {kind}" for name, kind in columns)[:_MAX_CHARACTERS]
            return Answer(
                plural(count, "row"), "\n".join([*notes, f"Columns: {listed}", "share_data is off: no values."])
            )
        rows = engine.fetch(f"SELECT left(COLUMNS(*)::VARCHAR, {_MAX_CELL + 1}) FROM {source} LIMIT {MAX_ROWS + 1}")
        lines, room = [], _MAX_CHARACTERS
        for row in ([name for name, _ in columns], *rows[:MAX_ROWS]):
            lines.append(csv_line(one_line(cell or "", _MAX_CELL) for cell in row).decode()[:-1][:room])
            if (room := room - len(lines[-1])) <= 0:
                break
        shown = len(lines) - 1
        if complete := shown == len(rows) and room > 0:
            return Answer(plural(shown, "row"), "\n".join([*notes, *lines]), complete)
        cut = "[Cut. Aggregate, filter, or select fewer columns.]"
        return Answer(f"the first {plural(shown, 'row')}", "\n".join([*notes, *lines, cut]), False)
