"""Adds up the stored requests of earlier runs."""

from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path

from ...messages import Usage
from ...safety.store import Store
from .meter import ModelUsage
from .prices import price

_COUNTS = [field.name for field in fields(Usage)]
_CHOSEN = "FROM usage JOIN runs ON runs.id = usage.run WHERE usage.at >= ?1 AND (?2 IS NULL OR workspace = ?2)"
_SUMS = f"""provider, model, count(*), {", ".join(f"sum({name})" for name in _COUNTS)}, max(estimated),
    CASE WHEN count(cost) = count(*) THEN sum(cost) END, coalesce(max(priced_as), '')"""


@dataclass(frozen=True)
class Spending(ModelUsage):
    """A model's tokens, with their cost."""

    # In US dollars. None where no price is known.
    cost: float | None
    priced_as: str


def spending(
    store: Store, workspace: Path | None, since: str, latest_runs: int
) -> tuple[list[Spending], list[tuple[int, str, Spending]]]:
    """By model, and by model for each of the latest runs, with its number and time."""
    chosen = since, workspace and str(workspace)
    _fill_in_prices(store, chosen)
    models = store.rows(f"SELECT {_SUMS} {_CHOSEN} GROUP BY provider, model ORDER BY provider, model", *chosen)
    latest = f"SELECT DISTINCT run {_CHOSEN} ORDER BY run DESC LIMIT ?3"
    sql = f"SELECT run, runs.at, {_SUMS} {_CHOSEN} AND run IN ({latest}) GROUP BY run, provider, model ORDER BY run"
    runs = store.rows(sql, *chosen, latest_runs)
    return [_spending(*row) for row in models], [(run, at, _spending(*sums)) for run, at, *sums in runs]


def _spending(*sums: object) -> Spending:
    values = dict(zip((field.name for field in fields(Spending)), sums, strict=True))
    return Spending(**values | {"estimated": bool(values["estimated"])})  # type: ignore[arg-type]


def _fill_in_prices(store: Store, chosen: tuple[str, object]) -> None:
    """Request by request, as a price can depend on a prompt's length and the time of day. Each is priced once."""
    priced = []
    for row in store.rows(f"SELECT usage.* {_CHOSEN} AND cost IS NULL", *chosen):
        usage = Usage(*(row[name] for name in _COUNTS))
        found = price(row["provider"], row["model"], row["host"], usage, datetime.fromisoformat(row["at"]))
        if found:
            priced.append((found.dollars, found.priced_as, row["id"]))
    with store.transaction():
        for values in priced:
            store.rows("UPDATE usage SET cost = ?, priced_as = ? WHERE id = ?", *values)
