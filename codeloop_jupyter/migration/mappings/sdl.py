"""Data Loader's .sdl files, which are Java properties: a source column on the left, its fields on the right."""

import re
from collections.abc import Iterator

from pydantic import ValidationError

from ...errors import UsageError
from ...text import one_line
from ..describe import Describe, first_problem
from .model import SOURCE_KEY, Lookup, Mapping, Rule, relationship

_PROPERTY = re.compile(r"((?:\\.|[^\\=:\s])*)\s*[=:]?\s*(.*)")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


def _unescaped(text: str) -> str:
    plain = re.sub(
        r"\\u([0-9a-fA-F]{4})|\\(.)", lambda m: chr(int(m[1], 16)) if m[1] else _ESCAPES.get(m[2], m[2]), text
    )
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _escaped(text: str) -> str:
    units = memoryview(re.sub(r"[\\ =:#!]", r"\\\g<0>", text).encode("utf-16")).cast("H")[1:]
    return "".join(chr(unit) if 32 <= unit < 127 else f"\\u{unit:04X}" for unit in units)


def _properties(text: str) -> Iterator[tuple[str, str]]:
    pending = ""
    for line in [*re.split(r"\r\n|[\r\n]", text), ""]:
        line = pending + line.lstrip()
        if not line or (not pending and line[0] in "#!"):
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            pending = line[:-1]
        elif match := _PROPERTY.fullmatch(line):
            pending = ""
            # People who edit by hand leave the spaces in a column's name unescaped.
            name, value = (re.fullmatch(r"((?:\\.|[^\\=])*?)\s*=(.*)", line) or match).groups()
            yield _unescaped(name), _unescaped(value)


def _field(target: str, describe: Describe) -> tuple[str, Lookup | None]:
    """Reads `Name`, `Parent:Ext__c` and `Parent:Account-Ext__c`."""
    name, colon, rest = target.partition(":")
    if not colon:
        return describe.field(name).name, None
    field = next((f for f in describe.fields if f.reference_to and relationship(f.name).lower() == name.lower()), None)
    if not field or not field.reference_to:
        raise UsageError(one_line(f"{describe.name} has no lookup called {name!r}."))
    parent, _, by = rest.rpartition("-")
    return field.name, Lookup(
        object=parent or ("User" if "User" in field.reference_to else field.reference_to[0]), by=by
    )


def from_sdl(text: str, name: str, describe: Describe) -> Mapping:
    rules: dict[str, Rule] = {}
    try:
        for column, targets in _properties(text):
            for target in filter(None, map(str.strip, targets.split(","))):
                field, lookup = _field(target, describe)
                if field in rules:
                    raise UsageError(f"{name} fills {field} twice.")
                constant = re.fullmatch(r'"(.*)"', column, re.DOTALL)
                rules[field] = Rule(
                    column=None if constant else column,
                    default=constant[1] if constant else None,
                    type=describe.field(field).type,
                    required=describe.field(field).required,
                    lookup=lookup,
                )
        external = next((field for field in rules if describe.field(field).external_id), None)
        mapping = Mapping(object=describe.name, fields=rules, external_id=None if "Id" in rules else external)
    except ValidationError as error:
        raise UsageError(f"{name} is not a Data Loader mapping ({first_problem(error)}).") from None
    mapping.operation = "update" if "Id" in rules else "upsert" if external else "insert"
    mapping.ask(f"An .sdl file names no operation or key. By its fields, this one is for an {mapping.action}.")
    return mapping


def to_sdl(mapping: Mapping) -> tuple[str, list[str]]:
    """With the fields whose rules Data Loader cannot follow, which are left out."""
    targets: dict[str, list[str]] = {}
    left_out = []
    for name, rule in mapping.fields.items():
        lookup = rule.lookup
        changes = rule.expression or rule.values or rule.split or rule.round is not None
        if changes or (rule.column and rule.default is not None) or (lookup and lookup.by == SOURCE_KEY):
            left_out.append(name)
        else:
            target = f"{relationship(name)}:{lookup.object}-{lookup.by}" if lookup else name
            targets.setdefault(rule.column or f'"{rule.default}"', []).append(target)
    lines = [f"#Mapping to {mapping.object}", *(f"#Left out, as Data Loader has no such rule: {n}" for n in left_out)]
    lines += [f"{_escaped(column)}={_escaped(','.join(fields))}" for column, fields in targets.items()]
    return "\n".join([*lines, ""]), left_out
