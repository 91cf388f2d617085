"""The one pass over each side, which leaves a key and a digest for each row, and the control totals."""

from concurrent.futures import Future
from decimal import Decimal, localcontext

import numpy as np

from ...errors import UsageError
from ..engines import Engine, View
from ..engines.duck import DuckDB
from .identical_rows import Numbers, find_identical_rows
from .plan import Plan
from .tolerances import canonical_key

# Python would round at 28, and the engines' sums have up to 38.
_SUM_DIGITS = 40


class Side:
    # The name of a stored result with each row's number `n`, key `k` and digest `h`.
    # It may leave out a row that is known to have a key of its own and an identical row on the other side.
    digests: str
    # For each summed column: its total, and how many of its values are not numbers.
    totals: list[tuple[Decimal, int]]

    def __init__(self, engine: Engine, view: View, columns: list[str], plan: Plan) -> None:
        self._engine, self._sums = engine, range(len(plan.totals))
        self.view, self.cells = view, [view.cell(column) for column in columns]
        parts = [canonical_key(engine, cell, join) for cell, join in zip(self.cells, plan.keys, strict=False)]
        whole = " AND ".join(f"{part} IS NOT NULL" for part in parts)
        self.key = parts[0] if len(parts) == 1 else f"CASE WHEN {whole} THEN {engine.packed(parts)} END"
        self.expressions = f"{self.key} AS k"
        for n, cell in enumerate(self.cells[number] for number in plan.totals):
            # DuckDB would read 1_000 as a number. Thirty digits leave room for the sum.
            amount = f"TRY_CAST(replace({cell}, '_', '?') AS DECIMAL(30, 9))"
            self.expressions += f", {amount} AS t{n}, {cell} IS NOT NULL AS f{n}"

    def read(self, more: str = "") -> str:
        return self._engine.keep_each_row(self.view, self.expressions + more, f"Comparing {self.view.name}")

    def sums(self, rows: str) -> list[Decimal]:
        """The number of rows, and then what `totals` holds."""
        sums = "".join(f", sum(t{n}), count(CASE WHEN f{n} THEN 1 END) - count(t{n})" for n in self._sums)
        return [Decimal(found or 0) for found in self._engine.fetch(f"SELECT count(*){sums} FROM {rows}")[0]]

    def finish(self, sums: list[Decimal], digests: str) -> None:
        count, *found = sums
        if count != self.view.rows:
            raise UsageError(f"{self.view.name} had {self.view.rows:,} rows when it was read, and now gives {count:,}.")
        self.totals = [(total, int(others)) for total, others in zip(found[::2], found[1::2], strict=True)]
        self.digests = self._engine.keep(digests)


def _without_twins(engine: DuckDB, source: Side, target: Side, found: Future[Numbers]) -> None:
    """Leaves out each pair of twins whose key no other row has."""

    def target_rows(numbers: Numbers) -> str:
        picked = engine.pick(target.view, engine.numbers(numbers))
        return engine.keep(f"SELECT n, {target.expressions} FROM {picked}")

    rows = source.read()
    repeated = engine.keep(f"SELECT k FROM {rows} GROUP BY k HAVING count(*) > 1", "Matching keys")
    twins, is_single = found.result(), np.ones(target.view.rows, np.bool_)
    is_single[twins[twins >= 0]] = False
    singles = target_rows(np.flatnonzero(is_single))
    ours = engine.keep(
        f"""SELECT * FROM {rows} WHERE k IS NULL OR n IN (FROM {engine.numbers(np.flatnonzero(twins < 0))})
            OR k IN (FROM {repeated} UNION SELECT k FROM {singles})"""
    )
    batches = engine.batches(f"SELECT n FROM {ours}")
    in_doubt = twins[np.fromiter((number for batch in batches for (number,) in batch), np.int64)]
    theirs = f"(FROM {singles} UNION ALL FROM {target_rows(in_doubt[in_doubt >= 0])})"

    whole = source.sums(rows)
    source.finish(whole, f"SELECT n, k, 0 AS h FROM {ours}")
    with localcontext(prec=_SUM_DIGITS):
        sums = [a - b + c for a, b, c in zip(whole, source.sums(ours), target.sums(theirs), strict=True)]
    target.finish(sums, f"SELECT n, k, 1 AS h FROM {theirs}")
    engine.release(rows, repeated, singles, ours)


def digest_sides(engine: Engine, source_view: View, target_view: View, plan: Plan) -> tuple[Side, Side]:
    """Rows with equal digests are identical. Rows with unequal ones may still be."""
    source = Side(engine, source_view, [ours for ours, _ in plan.pairs], plan)
    target = Side(engine, target_view, [theirs for _, theirs in plan.pairs], plan)
    files = (source_view.table, target_view.table) if source.cells == target.cells else (None, None)
    if isinstance(engine, DuckDB) and files[0] and files[1] and (twins := find_identical_rows(files[0], files[1])):
        _without_twins(engine, source, target, twins)
    else:
        for side in (source, target):
            rows = side.read(f", {engine.digest(engine.packed(side.cells))} AS h")
            side.finish(side.sums(rows), f"SELECT n, k, h FROM {rows}")
            engine.release(rows)
    return source, target
