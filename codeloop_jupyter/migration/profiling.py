"""What is in a data set: one SQL text for either engine, and what its counts mean."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, field

from ..text import plural
from . import patterns as p
from .engines import Engine, View, open_engine
from .names import words_of
from .profiled import ColumnProfile, Profile
from .reading import Source

_TOP = 5
_MAX_KEY_PARTS_TRIED = 6
_TIME = f"(?:(?:T|,? ){p.CLOCK}(?:{p.ZONE})?)?"
_SMALL, _LARGE, _YEAR = "(?:0?[1-9]|1[0-2])", "(?:1[3-9]|2[0-9]|3[01])", "(?:[0-9]{4}|[0-9]{2})"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}[.]?"
_SIGN = rf"(?:-?[{p.CURRENCY_SIGNS}] ?-?|-|\([{p.CURRENCY_SIGNS}]?)?"
_UNIT = rf"(?: ?[{p.CURRENCY_SIGNS}%]|[)-])?"
# A value is of the first kind that it matches.
_KINDS = {
    "bit": "[01]",
    "integer": p.INTEGER,
    "zero_padded": "0[0-9]+",
    "excel_rounded": p.EXCEL_ROUNDED,
    "either_decimal": f"{_SIGN}[1-9][0-9]{{0,2}}[.,][0-9]{{3}}{_UNIT}",
    "point_decimal": f"{_SIGN}(?:{p.POINT_NUMBER}){_UNIT}|{p.PLAIN_NUMBER}",
    "comma_decimal": f"{_SIGN}(?:{p.COMMA_NUMBER}){_UNIT}",
    "email": p.EMAIL,
    "plain_date": f"(?:[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}|[0-9]{{1,2}}[- ]{_MONTH}[- ]{_YEAR}"
    f"|{_MONTH} [0-9]{{1,2}},? [0-9]{{4}}){_TIME}",
    "either_date": f"{_SMALL}[-/.]{_SMALL}[-/.]{_YEAR}{_TIME}",
    "day_first": f"{_LARGE}[-/.]{_SMALL}[-/.]{_YEAR}{_TIME}",
    "month_first": f"{_SMALL}[-/.]{_LARGE}[-/.]{_YEAR}{_TIME}",
    "truth": f"(?i:{'|'.join((*p.TRUE_WORDS, *p.FALSE_WORDS))})",
    "excel_error": p.EXCEL_ERROR,
    "null_word": p.NULL_WORD,
    "text_formula": p.TEXT_FORMULA,
    "excel_date": f"[0-9]{{1,2}}-{_MONTH}|{_MONTH}-[0-9]{{2}}",
    "id": "[a-zA-Z0-9]{5}[0-9][a-zA-Z0-9]0[a-zA-Z0-9]{7}(?:[a-zA-Z0-5]{3})?",
    "national_id": "[0-9]{3}-[0-9]{2}-[0-9]{4}|[0-9]{4}(?:[ -][0-9]{4}){3}|[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]){11,30}",
    "phone": p.PHONE,
    "url": p.URL,
}
_DATES = ("plain_date", "either_date", "day_first", "month_first")
_DECIMALS = ("either_decimal", "point_decimal", "comma_decimal")
# A column is of the first type whose kinds cover most of its values.
_TYPES = {
    "boolean": ("truth", "bit"),
    "integer": ("integer", "bit"),
    "number": (*_DECIMALS, "integer", "bit"),
    "date": _DATES,
    "email": ("email",),
    "id": ("id",),
    "phone": ("phone", "integer", "zero_padded"),
    "url": ("url",),
}
_PERSONAL_NAME = re.compile(
    r"(?:first|last|given|family|middle|maiden|full|contact|nick|sur|fore) ?name|e ?mail|phone|mobile|\bfax\b|street"
    r"|address|post(?:al)? ?code|\bzip|birth|\bdob\b|\bssn\b|social security|passport|national id|tax id|\biban\b"
    r"|card n|gender|\bsex\b|ethnic|religio|salary|diagnos|licen[cs]e n"
)


@dataclass
class _Counts:
    kinds: Counter[str] = field(default_factory=Counter)
    distinct: int = 0
    lengths: list[int] = field(default_factory=list)
    padded: int = 0
    garbled: int = 0
    timed: int = 0
    top: list[tuple[str, int]] = field(default_factory=list)
    shapes: list[tuple[str, int]] = field(default_factory=list)


def _count(engine: Engine, view: View) -> list[_Counts]:
    numbers = range(len(view.columns))
    cells = engine.spread([(f"c{n} IS NOT NULL", {"col": str(n), "v": f"c{n}"}) for n in numbers])
    grouped = f"""SELECT cell.col AS col, cell.v AS v, count(*) AS n
        FROM (SELECT {cells} AS cell FROM {view.sql}) GROUP BY 1, 2"""
    values = engine.keep(
        f"SELECT * FROM (SELECT *, {engine.trimmed('v')} AS t FROM ({grouped})) WHERE t <> ''", f"Profiling {view.name}"
    )
    kind = " ".join(f"WHEN {engine.matches('t', pattern)} THEN '{name}'" for name, pattern in _KINDS.items())
    shape = "substr(t, 1, 40)"
    for pattern, mark in ((r"[\p{L}\p{M}]+", "A"), (r"\p{N}", "9")):
        shape = engine.replace_all(shape, pattern, mark)
    flags = ("v <> t", f"{engine.group('t', f'({p.GARBLED})')} <> ''", "instr(t, ':') > 0")
    classes = engine.keep(
        f"""SELECT col, CASE {kind} ELSE 'text' END AS kind, {shape} AS shape, sum(n) AS n, count(*) AS different,
            min(length(v)) AS shortest, max(length(v)) AS longest,
            {", ".join(f"sum(CASE WHEN {flag} THEN n ELSE 0 END) AS f{n}" for n, flag in enumerate(flags))}
            FROM {values} GROUP BY 1, 2, 3""",
        "Finding types and patterns",
    )
    counts = [_Counts() for _ in numbers]
    for column, name, count, distinct, shortest, longest, padded, garbled, timed in engine.fetch(
        f"""SELECT col, kind, sum(n), sum(different), min(shortest), max(longest), sum(f0), sum(f1), sum(f2)
            FROM {classes} GROUP BY col, kind ORDER BY col, kind"""
    ):
        found = counts[column]
        found.kinds[name] = count
        found.distinct += distinct
        found.lengths += [shortest, longest]
        found.padded, found.garbled, found.timed = found.padded + padded, found.garbled + garbled, found.timed + timed
    shapes = f"(SELECT col, shape AS v, sum(n) AS n FROM {classes} GROUP BY col, shape)"
    for source, attribute in ((values, "top"), (shapes, "shapes")):
        ranked = f"SELECT col, v, n, row_number() OVER (PARTITION BY col ORDER BY n DESC, v) AS place FROM {source}"
        for column, value, count in engine.fetch(
            f"SELECT col, v, n FROM ({ranked}) WHERE place <= {_TOP} ORDER BY place"
        ):
            getattr(counts[column], attribute).append((value, count))
    engine.release(values, classes)
    return counts


def _likely_type(counts: _Counts) -> tuple[str, int]:
    """With the number of values that do not fit it."""
    kinds, filled = counts.kinds, counts.kinds.total()
    usable = filled - kinds["excel_error"] - kinds["null_word"]
    for name, members in _TYPES.items():
        fitting = sum(kinds[kind] for kind in members)
        spoilt = {
            "boolean": kinds["integer"] or not (kinds["truth"] or counts.distinct == 2 < filled),
            "integer": kinds["zero_padded"] or any(kinds[kind] for kind in _DECIMALS),
            "number": kinds["zero_padded"],
            "phone": kinds["phone"] < usable / 2,
        }
        if fitting and fitting >= 0.75 * usable and not spoilt.get(name):
            return "datetime" if name == "date" and counts.timed else name, filled - fitting
    return "text" if filled else "blank", 0


def _form(kinds: Counter[str], either: str, choices: dict[str, str]) -> str | None:
    proven = [form for kind, form in choices.items() if kinds[kind]]
    return "mixed" if len(proven) > 1 else proven[0] if proven else "ambiguous" if kinds[either] else None


def _damage(name: str, counts: _Counts, kind: str) -> list[str]:
    kinds, words = counts.kinds, words_of(name)
    found = [
        (kinds["excel_rounded"], "cut to scientific notation"),
        (kinds["excel_error"], "replaced by an Excel error"),
        (kinds["excel_date"] * (kinds["excel_date"] < kinds.total() / 2), "turned into a day and month"),
        (kinds["null_word"], "spelt as a word for none, such as NULL"),
        (kinds["text_formula"], 'wrapped as ="…"'),
        (counts.garbled, "with garbled characters"),
    ]
    digits = {len(shape): count for shape, count in counts.shapes if not shape.strip("9")}
    if digits and not kinds["zero_padded"] and re.search(r"\bzip|post(?:al)? ?code", words):
        found.append((sum(n for length, n in digits.items() if length < 5 <= max(digits)), "short of a leading zero"))
    if re.search(r"date|\bdob\b", words):
        found.append((digits.get(5, 0), "left as an Excel day number"))
    if kind == "integer" and counts.top and all(len(v) > 15 and not v[15:].strip("0") for v, _ in counts.top):
        found.append((kinds.total() * (counts.distinct > 2), "with zeros past the 15th digit"))
    return [f"{plural(count, 'value')} {what}" for count, what in found if count]


def _column(name: str, counts: _Counts, view: View) -> ColumnProfile:
    kinds, (kind, misfits) = counts.kinds, _likely_type(counts)
    personal = kinds["email"] + kinds["phone"] + kinds["national_id"] > kinds.total() / 4
    decimal = _form(kinds, "either_decimal", {"point_decimal": ".", "comma_decimal": ","})
    if view.table and (texts := view.table.numeric.get(name)) is not None:
        unproven = texts and all(re.fullmatch(_KINDS["either_decimal"], text) for text in texts)
        decimal = "mixed" if kinds["comma_decimal"] else "ambiguous" if unproven else "."
    return ColumnProfile(
        name=name,
        type=kind,
        misfits=misfits,
        blanks=view.rows - kinds.total(),
        distinct=counts.distinct,
        min_length=min(counts.lengths, default=0),
        max_length=max(counts.lengths, default=0),
        padded=counts.padded,
        top=counts.top,
        patterns=counts.shapes,
        date_order=_form(kinds, "either_date", {"day_first": "DMY", "month_first": "MDY"}) if "date" in kind else None,
        decimal=None if kind != "number" else decimal,
        damage=_damage(name, counts, kind),
        personal=personal or (kind not in ("boolean", "blank") and bool(_PERSONAL_NAME.search(words_of(name)))),
    )


def profile(source: Source, *, engine: str = "duckdb") -> Profile:
    """Each column's likely type, blanks, values, patterns and damage; the keys; and the duplicate rows."""
    sql = open_engine(engine, source)
    view = sql.attach(source)
    columns = [_column(name, counts, view) for name, counts in zip(view.columns, _count(sql, view), strict=True)]
    full = sorted((c for c in columns if not c.blanks and view.rows), key=lambda column: -column.distinct)
    keys = [[column.name] for column in full if column.distinct == view.rows]
    if keys:
        return Profile(view, columns, keys, 0)
    pairs = itertools.combinations(full[:_MAX_KEY_PARTS_TRIED], 2)
    groups = [view.columns, *([a.name, b.name] for a, b in pairs if a.distinct * b.distinct >= view.rows)]
    distinct = (f"count(DISTINCT {sql.digest(sql.packed(list(map(view.cell, group))))})" for group in groups)
    ((rows, *counts),) = sql.fetch(f"SELECT {', '.join(distinct)} FROM {view.sql}")
    return Profile(
        view, columns, [g for g, n in zip(groups[1:], counts, strict=True) if n == view.rows], view.rows - rows
    )
