"""What Salesforce does to a value without changing its meaning, as SQL that recognises it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase

from .. import patterns
from ..describe import NUMBER_TYPES
from ..engines import Engine

_SUFFIX_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"
_MOMENT = (
    rf"^({patterns.ISO_DATE})?(?:(?:^|[T ])([0-9]{{2}}:[0-9]{{2}})(:[0-9]{{2}})?(\.[0-9]{{1,9}})?"
    r" ?(?:Z|UTC|([-+])([0-9]{2}):?([0-9]{2})?)?)?$"
)


def id_suffix(record_id: str) -> str:
    """The last three characters of an 18-character id, which spell the letter case of the first 15."""
    chunks = (record_id[start : start + 5] for start in (0, 5, 10))
    return "".join(_SUFFIX_LETTERS[sum(c.isupper() << bit for bit, c in enumerate(chunk))] for chunk in chunks)


def _suffix(value: str) -> str:
    cases = f"translate({value}, '{ascii_uppercase}{ascii_lowercase}0123456789', '{'1' * 26}{'0' * 36}')"
    # Each pattern of five cases, with its letter behind it.
    table = "".join(f"{number:05b}"[::-1] + f":{letter}," for number, letter in enumerate(_SUFFIX_LETTERS))
    letters = (f"substr('{table}', instr('{table}', substr({cases}, {start}, 5)) + 6, 1)" for start in (1, 6, 11))
    return f"({' || '.join(letters)})"


def _id(value: str) -> str:
    """The same for every spelling of an id, and different for two 15-character ids that differ in case."""
    return f"upper(CASE WHEN length({value}) = 15 THEN {value} || {_suffix(value)} ELSE {value} END)"


def _number(sql: Engine, value: str) -> str:
    """Sign, digits and exponent, as text. A cast would round, and make unequal numbers equal."""
    mantissa = sql.group(value, "^-?([0-9.]+)")
    digits = f"replace({mantissa}, '.', '')"
    exponent = f"coalesce(TRY_CAST({sql.group(value, '[eE]([-+]?[0-9]+)')} AS INTEGER), 0)"
    decimals = f"length({sql.group(value, '[.]([0-9]+)')})"
    scale = f"length({sql.trimmed(digits, '0', 'LEADING')}) - {decimals} + {exponent}"
    return (
        f"CASE WHEN {sql.trimmed(digits, '0')} = '' THEN '0' ELSE {sql.group(value, '^(-?)')} || "
        f"{sql.trimmed(digits, '0')} || 'e' || CAST({scale} AS STRING) END"
    )


def _both(sql: Engine, pattern: str, condition: str) -> str:
    return f"CASE WHEN {sql.matches('x', pattern)} AND {sql.matches('y', pattern)} THEN {condition} END"


def _same_id(sql: Engine) -> str:
    # Two 18-character texts are ids only if one has the right suffix.
    proven = f"length(x) <> length(y) OR substr(x, 16) = {_suffix('x')} OR substr(y, 16) = {_suffix('y')}"
    return _both(sql, patterns.RECORD_ID, f"({proven}) AND {_id('x')} = {_id('y')}")


def _same_moment(sql: Engine) -> str:
    def part(value: str, number: int, missing: str) -> str:
        return f"coalesce(nullif({sql.group(value, _MOMENT, number)}, ''), '{missing}')"

    def seconds(v: str) -> str:
        local = f"{part(v, 1, '1970-01-01')} || ' ' || {part(v, 2, '00:00')} || {part(v, 3, ':00')}"
        offset = f"(CAST({part(v, 6, '0')} AS INTEGER) * 3600 + CAST({part(v, 7, '0')} AS INTEGER) * 60)"
        return f"{sql.utc_seconds(local)} - CASE WHEN {part(v, 5, '+')} = '-' THEN -1 ELSE 1 END * {offset}"

    x, y = (sql.trimmed(part(value, 4, "."), "0", "TRAILING") for value in "xy")
    dated = f"x <> '' AND y <> '' AND ({part('x', 1, '')} = '') = ({part('y', 1, '')} = '')"
    return _both(sql, _MOMENT, f"{dated} AND {seconds('x')} = {seconds('y')} AND ({x} = {y} OR {y} = '.')")


def _same_choices(sql: Engine) -> str:
    x, y = (sql.sorted_parts(sql.trimmed(sql.replace_all(value, " *; *", ";"), ";"), ";") for value in "xy")
    return f"CASE WHEN instr(x, ';') > 0 OR instr(y, ';') > 0 THEN {x} = {y} END"


def _same_truth(sql: Engine) -> str:
    pairs = (("true", patterns.TRUE_WORDS), ("false", patterns.FALSE_WORDS))
    return " OR ".join(
        f"(lower({one}) = '{word}' AND lower({other}) IN {words})"
        for word, words in pairs
        for one, other in ("xy", "yx")
    )


def _same_lines(sql: Engine) -> str:
    return "replace(x, chr(13) || chr(10), chr(10)) = replace(y, chr(13) || chr(10), chr(10))"


@dataclass(frozen=True)
class Tolerance:
    name: str
    meaning: str
    # Of the trimmed source and target values, x and y.
    holds: Callable[[Engine], str]
    # The field types that it applies to, where None is a column of unknown type. Empty for all.
    types: Sequence[str | None] = ()


TOLERANCES = (
    Tolerance("space", "Space at the ends is trimmed", lambda sql: "x = y"),
    Tolerance("line_ends", "CRLF and LF are one line break", _same_lines),
    Tolerance(
        "email",
        "Email addresses are lower-cased",
        lambda sql: f"CASE WHEN lower(x) = lower(y) THEN {sql.matches('x', patterns.EMAIL)} END",
        (None, "email"),
    ),
    Tolerance("id", "15- and 18-character forms of one id", _same_id, (None, "id", "reference")),
    Tolerance(
        "number",
        "One number, written two ways",
        lambda sql: _both(sql, patterns.PLAIN_NUMBER, f"{_number(sql, 'x')} = {_number(sql, 'y')}"),
        (None, "name", *NUMBER_TYPES),
    ),
    Tolerance(
        "time",
        "One moment, to the second; UTC where no zone is given",
        _same_moment,
        (None, "date", "datetime", "time"),
    ),
    Tolerance("boolean", "Yes, Y and 1 are true; No, N and 0 are false", _same_truth, (None, "boolean")),
    Tolerance("multi_select", "The same choices in another order", _same_choices, (None, "multipicklist")),
    Tolerance("unchecked", "A blank checkbox is false", lambda sql: "x = '' AND y = 'false'", ("boolean",)),
    Tolerance(
        "letter_case",
        "Picklist values and names of parents ignore letter case",
        lambda sql: "lower(x) = lower(y)",
        ("picklist", "multipicklist", "name"),
    ),
)
MEANINGS = {tolerance.name: tolerance.meaning for tolerance in TOLERANCES}


def tolerance_of(sql: Engine, types: Sequence[str | None], allowed: Sequence[str]) -> str:
    """Names the first tolerance under which x and y of the column numbered `col` are equal, or is NULL."""
    cases = []
    for tolerance in TOLERANCES:
        columns = [str(n) for n, kind in enumerate(types) if not tolerance.types or kind in tolerance.types]
        if columns and tolerance.name in allowed:
            applies = f"CASE WHEN col IN ({', '.join(columns)}) THEN {tolerance.holds(sql)} END"
            cases.append(f"WHEN {applies} THEN '{tolerance.name}'")
    return f"CASE {' '.join(cases)} END" if cases else "CAST(NULL AS STRING)"


def key_tolerance(kind: str | None, source: Sequence[str], target: Sequence[str]) -> str:
    """The tolerance that suits a key column, by its type or else by samples of its values."""
    if kind:
        return next((t.name for t in TOLERANCES if kind in t.types and t.name in ("email", "id", "number")), "space")
    values = [*source, *target]

    def mostly(pattern: str, among: Sequence[str] = values) -> bool:
        return sum(bool(re.fullmatch(pattern, value)) for value in among) > len(among) / 2

    if mostly(patterns.EMAIL):
        return "email"
    if mostly(patterns.RECORD_ID):
        long = [value for value in values if len(value) == 18]
        # By chance, one text in 32,768 has the right suffix.
        proven = sum(value[15:] == id_suffix(value) for value in long) > len(long) / 4
        return "id" if proven or len(long) <= 0.9 * len(values) else "space"
    # A number field's 7 comes back as 7.0. But where both sides have decimals, 1.1 and 1.10 may be two keys.
    whole = [mostly(patterns.INTEGER, side) for side in (source, target)]
    return "number" if mostly(patterns.PLAIN_NUMBER) and whole[0] != whole[1] else "space"


def canonical_key(sql: Engine, value: str, tolerance: str) -> str:
    """What rows are joined on. NULL where the key is blank."""
    if not tolerance:
        return f"CASE WHEN {sql.trimmed(value)} <> '' THEN {value} END"
    value = f"nullif({sql.trimmed(value)}, '')"
    forms = {
        "email": (patterns.EMAIL, f"lower({value})"),
        "id": (patterns.RECORD_ID, _id(value)),
        "number": (patterns.PLAIN_NUMBER, f"'#' || {_number(sql, value)}"),
    }
    if tolerance not in forms:
        return value
    return f"CASE WHEN {sql.matches(value, forms[tolerance][0])} THEN {forms[tolerance][1]} ELSE {value} END"
