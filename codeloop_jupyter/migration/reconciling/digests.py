"""The one pass over each side, which leaves a key and a digest for each row, and the control totals."""

from decimal import Decimal

from ...errors import UsageError
from ..engines import Engine, View
from .plan import Plan
from .tolerances import canonical_key


class Side:
    # The name of a stored result with each row's number `n`, key `k` and digest `h`.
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

    def sum_up(self, rows: str, digest: str = "h") -> None:
        sums = "".join(f", sum(t{n}), count(CASE WHEN f{n} THEN 1 END) - count(t{n})" for n in self._sums)
        ((count, *found),) = self._engine.fetch(f"SELECT count(*){sums} FROM {rows}")
        if count != self.view.rows:
            raise UsageError(f"{self.view.name} had {self.view.rows:,} rows when it was read, and now gives {count:,}.")
        self.totals = [(total or Decimal(0), others) for total, others in zip(found[::2], found[1::2], strict=True)]
        self.digests = self._engine.keep(f"SELECT n, k, {digest} AS h FROM {rows}")


def digest_sides(engine: Engine, source_view: View, target_view: View, plan: Plan) -> tuple[Side, Side]:
    """Rows with equal digests are identical. Rows with unequal ones may still be."""
    source = Side(engine, source_view, [ours for ours, _ in plan.pairs], plan)
    target = Side(engine, target_view, [theirs for _, theirs in plan.pairs], plan)
    if source.cells == target.cells and (twins := engine.twins(source_view, target_view)):
        # A source row's number serves as the digest of that row and of its twins.
        source.sum_up(rows := source.read(), "n")
        others = engine.pick(target_view, f"(SELECT n FROM {twins} WHERE twin < 0)")
        amounts = "".join(f", t{n}, f{n}" for n in range(len(plan.totals)))
        copied = engine.keep(
            f"""SELECT t.n AS n, twin AS h, k{amounts} FROM {twins} t JOIN {rows} s ON s.n = twin
                UNION ALL SELECT n, -1, {target.expressions} FROM {others}"""
        )
        engine.release(rows, twins)
        target.sum_up(copied)
        engine.release(copied)
    else:
        for side in (source, target):
            side.sum_up(rows := side.read(f", {engine.digest(engine.packed(side.cells))} AS h"))
            engine.release(rows)
    return source, target
