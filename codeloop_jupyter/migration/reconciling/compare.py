"""The comparison itself, in SQL for either engine.

Each side is read once, into a key and a digest for each row. Only the rows that are not plainly identical are read
again, and only their differing cells are tried against the tolerances.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...errors import UsageError
from ..engines import Engine, View
from .digests import Side, digest_sides
from .plan import Plan
from .tolerances import tolerance_of


class Difference(NamedTuple):
    # changed, missing, extra, duplicate_key or blank_key.
    kind: str
    key: tuple[str | None, ...]
    column: str | None
    source: str | None
    target: str | None
    source_line: int | None
    target_line: int | None


def _same(number: str, other: str) -> str:
    # Joined as integers, DuckDB would set aside room for a whole row at every number up to the highest.
    return f"CAST({number} AS STRING) = CAST({other} AS STRING)"


class Comparison:
    def __init__(self, engine: Engine, source: View, target: View, plan: Plan) -> None:
        self._engine, self.plan = engine, plan
        self.source, self.target = digest_sides(engine, source, target, plan)
        self._keys = ", ".join(f"k{n}" for n in range(len(plan.keys)))
        odd = self._odd_keys()
        ((self.duplicate_keys, self._pairs),) = engine.fetch(
            f"""SELECT count(CASE WHEN kind = 'duplicate_key' THEN 1 END), count(CASE WHEN kind = 'pair' THEN 1 END)
                FROM {odd}"""
        )
        (ours, self._source_rows), (theirs, self._target_rows) = (
            self._odd_rows(s, odd) for s in (self.source, self.target)
        )
        self._cells = self._differing_cells(odd, ours, theirs)
        engine.release(odd, self.source.digests, self.target.digests)

        self.source_kinds, self.target_kinds = self._kinds(self._source_rows), self._kinds(self._target_rows)
        ((self.changed,),) = engine.fetch(f"SELECT count(DISTINCT sn) FROM {self._cells} WHERE tolerance IS NULL")
        self.identical = source.rows - sum(self.source_kinds.values())
        self.matched = self.identical + self._pairs - self.changed
        paired = {kinds.get("pair", 0) for kinds in (self.source_kinds, self.target_kinds)}
        misplaced = "misplaced" in self.source_kinds | self.target_kinds
        if misplaced or paired != {self._pairs} or self.identical != target.rows - sum(self.target_kinds.values()):
            raise UsageError("The rows did not add up, so there is no result. Did a file change meanwhile?")

    def _kinds(self, rows: str) -> dict[str, int]:
        return dict(self._engine.fetch(f"SELECT kind, count(*) FROM {rows} GROUP BY kind"))

    def _odd_keys(self) -> str:
        """Every key that does not stand once on each side with the same row."""
        return self._engine.keep(
            f"""SELECT k, sn, tn, CASE WHEN ours > 1 OR found - ours > 1 THEN 'duplicate_key' WHEN found = 2 THEN 'pair'
                    WHEN ours = 1 THEN 'missing' ELSE 'extra' END AS kind
                FROM (SELECT k, count(*) AS found, count(sn) AS ours, max(sn) AS sn, max(tn) AS tn,
                        min(h) = max(h) AS same
                    FROM (SELECT k, h, n AS sn, CAST(NULL AS BIGINT) AS tn FROM {self.source.digests}
                        UNION ALL SELECT k, h, CAST(NULL AS BIGINT), n FROM {self.target.digests})
                    WHERE k IS NOT NULL GROUP BY k)
                WHERE NOT (found = 2 AND ours = 1 AND same)""",
            "Matching keys",
        )

    def _odd_rows(self, side: Side, odd: str) -> tuple[str, str]:
        """A side's rows that are not identical to another: whole, and as their kind and key."""
        numbers = self._engine.keep(
            f"""SELECT n, k, kind FROM {side.digests} JOIN {odd} USING (k)
                UNION ALL SELECT n, k, 'blank_key' FROM {side.digests} WHERE k IS NULL"""
        )
        rows = self._engine.pick(side.view, numbers)
        keys = ", ".join(f"{cell} AS k{n}" for n, cell in enumerate(side.cells[: len(self.plan.keys)]))
        # Working the key out again proves that the row that was picked is the row that was meant.
        kind = f"CASE WHEN k IS NOT DISTINCT FROM {side.key} THEN kind ELSE 'misplaced' END AS kind"
        return rows, self._engine.keep(f"SELECT n, {kind}, {keys} FROM {rows} JOIN {numbers} USING (n)")

    def _differing_cells(self, odd: str, ours: str, theirs: str) -> str:
        engine, plan = self._engine, self.plan
        cells = engine.spread(
            [
                (f"s.{a} IS DISTINCT FROM t.{b}", {"col": str(number), "a": f"s.{a}", "b": f"t.{b}"})
                for number, (a, b) in enumerate(zip(self.source.cells, self.target.cells, strict=True))
            ]
        )
        x, y = (f"coalesce(cell.{side}, '')" for side in "ab")
        x, y = (engine.trimmed(x), engine.trimmed(y)) if "space" in plan.tolerances else (x, y)
        # Keys that were joined are equal under their own tolerance.
        keys = "".join(f"WHEN col = {n} AND x <> y THEN '{join}' " for n, join in enumerate(plan.keys))
        return engine.keep(
            f"""SELECT sn, tn, col, a, b,
                    CASE {keys} ELSE {tolerance_of(engine, plan.types, plan.tolerances)} END AS tolerance
                FROM (SELECT sn, tn, cell.col AS col, cell.a AS a, cell.b AS b, {x} AS x, {y} AS y
                    FROM (SELECT sn, tn, {cells} AS cell
                        FROM {odd} JOIN {ours} s ON {_same("s.n", "sn")} JOIN {theirs} t ON {_same("t.n", "tn")}
                        WHERE kind = 'pair'))""",
            "Comparing values",
        )

    def cell_counts(self) -> list[tuple[str, str | None, int]]:
        """How many cells differ in each column under each tolerance. None is a real mismatch."""
        rows = self._engine.fetch(
            f"SELECT col, tolerance, count(*) FROM {self._cells} GROUP BY 1, 2 ORDER BY 1, 2 NULLS FIRST"
        )
        return [(self.plan.pairs[column][0], tolerance, count) for column, tolerance, count in rows]

    def _changes(self, cells: str) -> str:
        return f"SELECT col, a, b, sn, tn, {self._keys} FROM {cells} c JOIN {self._source_rows} r ON r.n = c.sn"

    def _change(self, row: tuple[Any, ...]) -> Difference:
        column, ours, theirs, source, target, *key = row
        lines = self.source.view.line(source), self.target.view.line(target)
        return Difference("changed", tuple(key), self.plan.pairs[column][0], ours, theirs, *lines)

    def examples(self, count: int) -> list[tuple[str | None, Difference]]:
        """The first differing cells of each column under each tolerance."""
        first = f"""(SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY col, tolerance ORDER BY sn) AS place
            FROM {self._cells}) WHERE place <= {count})"""
        sql = self._changes(first).replace("SELECT", "SELECT tolerance,", 1) + " ORDER BY col, sn"
        return [(tolerance, self._change(tuple(row))) for tolerance, *row in self._engine.fetch(sql)]

    def unpaired(self, kind: str, limit: int | None = None) -> Iterator[Difference]:
        sides = (
            (self.source, self._source_rows, self.source_kinds),
            (self.target, self._target_rows, self.target_kinds),
        )
        for side, rows, kinds in sides:
            order = f"{self._keys}, n" if kind == "duplicate_key" else "n"
            sql = f"SELECT n, {self._keys} FROM {rows} WHERE kind = '{kind}' ORDER BY {order}"
            for batch in self._engine.batches(f"{sql} LIMIT {limit}" if limit else sql) if kind in kinds else ():
                for number, *key in batch:
                    line = side.view.line(number)
                    lines = (line, None) if side is self.source else (None, line)
                    yield Difference(kind, tuple(key), None, None, None, *lines)

    def differences(self) -> Iterator[Difference]:
        for batch in self._engine.batches(f"{self._changes(self._cells)} WHERE tolerance IS NULL ORDER BY sn, col"):
            yield from map(self._change, batch)
        for kind in ("missing", "extra", "duplicate_key", "blank_key"):
            yield from self.unpaired(kind)
