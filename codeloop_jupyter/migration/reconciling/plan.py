"""Decides what to compare with what: the pairs of columns, how keys are joined, and which columns are summed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .. import patterns
from ..describe import NUMBER_TYPES
from ..engines import Engine, View
from ..names import find_name, same_name
from .tolerances import MEANINGS, key_tolerance

_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Plan:
    # Pairs of a source and a target column, the keys first.
    pairs: list[tuple[str, str]]
    types: list[str | None]
    # For each key column, the tolerance under which it is joined. Empty for none.
    keys: list[str]
    # Numbers of the pairs that get a control total.
    totals: list[int]
    tolerances: list[str]
    source_only: list[str]
    target_only: list[str]


def _key_pair(word: str, source: View, target: View) -> tuple[str, str]:
    """`Id`, or `Legacy No=Ext__c` where the two sides name it differently."""
    ours, equals, theirs = word.partition("=")
    if not equals or same_name(word, source.columns):
        ours = theirs = word
    return find_name(ours, source.columns, source.name), find_name(theirs, target.columns, target.name)


def _pairs(source: View, target: View, keys: Sequence[str], ignore: Sequence[str]) -> list[tuple[str, str]]:
    pairs = list(dict.fromkeys(_key_pair(word, source, target) for word in keys))
    ours = [name for name in source.columns if name not in dict(pairs) and name not in ignore]
    theirs = [name for name in target.columns if name not in dict(pairs).values() and name not in ignore]
    found = {name: name for name in ours if name in theirs}
    for name in ours:
        if name not in found and (other := same_name(name, (n for n in theirs if n not in found.values()))):
            found[name] = other
    return pairs + [(name, found[name]) for name in ours if name in found]


def _samples(engine: Engine, view: View) -> dict[str, list[str]]:
    rows = view.table.head(_SAMPLE_ROWS) if view.table else engine.sample(view, _SAMPLE_ROWS)
    texts = ([text for row in rows if (text := (row[n] or "").strip(patterns.SPACE))] for n in range(len(view.columns)))
    return dict(zip(view.columns, texts, strict=True))


def _is_amount(name: str, values: Sequence[str]) -> bool:
    code = re.search(r"(?i:(?:\b|_)(?:id|no|code|key|year)(?:__c)?$|zip|postal|phone|fax|mobile)|[a-z]Id$", name)
    numbers = sum(bool(re.fullmatch(patterns.PLAIN_NUMBER, value)) for value in values)
    return not code and bool(values) and numbers >= 0.9 * len(values)


def make_plan(
    engine: Engine,
    source: View,
    target: View,
    keys: Sequence[str],
    ignore: Sequence[str],
    types: Mapping[str, str | None],
    strict: Sequence[str],
) -> Plan:
    ignored: list[str] = []
    for name in ignore:
        found = [match for view in (source, target) if (match := same_name(name, view.columns))]
        ignored += found or [find_name(name, source.columns, source.name)]
    off = set(MEANINGS) if "all" in strict else {find_name(n, MEANINGS, "reconcile", "tolerance") for n in strict}
    pairs = _pairs(source, target, keys, ignored)
    key_count = len({_key_pair(word, source, target) for word in keys})
    kinds = [types.get(ours) for ours, _ in pairs]
    left, right = _samples(engine, source), _samples(engine, target)
    joins = [key_tolerance(kinds[n], left[a], right[b]) for n, (a, b) in enumerate(pairs[:key_count])]
    return Plan(
        pairs,
        kinds,
        ["" if "space" in off else "space" if join in off else join for join in joins],
        [
            number
            for number, ((a, b), kind) in enumerate(zip(pairs, kinds, strict=True))
            if number >= key_count and (kind in NUMBER_TYPES if kind else _is_amount(a, left[a] + right[b]))
        ],
        [name for name in MEANINGS if name not in off],
        [name for name in source.columns if name not in dict(pairs)],
        [name for name in target.columns if name not in [theirs for _, theirs in pairs]],
    )
