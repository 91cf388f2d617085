"""Proves that every record of a source is in a target, intact."""

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...errors import UsageError
from ..engines import open_engine
from ..id_table import DEFAULT_FOLDER
from ..mappings import Mapping, read_for
from ..org import Org, is_query
from ..reading import Source
from .compare import Comparison
from .plan import make_plan
from .result import Reconciliation
from .sides import Mapped, typed

__all__ = ["ReconcileOptions", "Reconciliation", "compare"]


@dataclass(frozen=True)
class ReconcileOptions:
    key: Sequence[str] = ()
    mapping: Mapping | None = None
    ignore: Sequence[str] = ()
    strict: Sequence[str] = ()
    engine: str = "duckdb"
    ids: "str | os.PathLike[str]" = DEFAULT_FOLDER


def compare(
    source: Source, target: "Source | None", terms: ReconcileOptions, connect: Callable[[], Org]
) -> Reconciliation:
    """With no target, it is the mapping's object in the org."""
    org, keys, notes = functools.cache(connect), list(terms.key), []
    types: dict[str, str | None] = {}
    if target is None and not terms.mapping:
        raise UsageError("Name a target: a file, or a SOQL query. With a mapping, the target may be left to the org.")
    if not (keys or terms.mapping):
        raise UsageError("Name the column or columns that identify a record, with key (--key).")
    in_org = target is None or is_query(target)
    engine = open_engine(terms.engine, source, target)
    if isinstance(target, str) and is_query(target):
        notes.append(f"The target is this query: {' '.join(target.split())}")
        target = org().table(target)
    if terms.mapping:
        table = read_for(terms.mapping, source)
        mapped = Mapped(table, typed(terms.mapping, org()) if in_org else terms.mapping, org, terms.ids)
        keys = mapped.keys(keys)
        source, types, remarks = mapped.source(with_ids=not keys)
        notes += remarks
        if target is None:
            target = mapped.from_org(keys)
            which = f"that have a value in {keys[0]}" if keys else "in the id table"
            notes.append(f"The target is the {terms.mapping.object} records {which}, in {org().login.username}.")
    assert target is not None
    ours, theirs = engine.attach(source), engine.attach(target)
    plan = make_plan(engine, ours, theirs, keys or ["Id"], terms.ignore, types, terms.strict)
    return Reconciliation(Comparison(engine, ours, theirs, plan), notes)
