"""Data Loader's .sdl files, which are Java properties: a source column on the left, its fields on the right."""

from pydantic import ValidationError

from ...errors import UsageError
from ...text import one_line
from ..describe import Describe, OrgField
from ..errors import first_problem
from .model import SOURCE_KEY, Lookup, Mapping, Rule, relationship
from .properties import property_line, read_properties


def _read_target(target: str, describe: Describe) -> tuple[OrgField, Lookup | None]:
    """Reads `Name`, `Parent:Ext__c` and `Parent:Account-Ext__c`."""
    name, colon, rest = target.partition(":")
    if not colon:
        return describe.field(name), None
    parent, _, by = rest.rpartition("-")
    for field in describe.fields:
        if field.usual_parent and relationship(field.name).lower() == name.lower():
            return field, Lookup(object=parent or field.usual_parent, by=by)
    raise UsageError(one_line(f"{describe.name} has no lookup called {name!r}."))


def _rule(source: str, field: OrgField, lookup: Lookup | None) -> Rule:
    """`source` is a column's name, or a constant in quotes."""
    if len(source) > 1 and source.startswith('"') and source.endswith('"'):
        return Rule(default=source[1:-1], type=field.type, required=field.required, lookup=lookup)
    return Rule(column=source, type=field.type, required=field.required, lookup=lookup)


def _read_rules(text: str, name: str, describe: Describe) -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    for source, targets in read_properties(text):
        for target in targets.split(","):
            if not target.strip():
                continue
            field, lookup = _read_target(target.strip(), describe)
            if field.name in rules:
                raise UsageError(f"{name} fills {field.name} twice.")
            rules[field.name] = _rule(source, field, lookup)
    return rules


def from_sdl(text: str, name: str, describe: Describe) -> Mapping:
    try:
        mapping = Mapping(object=describe.name, fields=_read_rules(text, name, describe))
    except ValidationError as error:
        raise UsageError(f"{name} is not a Data Loader mapping ({first_problem(error)}).") from None
    external_ids = [field for field in mapping.fields if describe.field(field).external_id]
    if "Id" in mapping.fields:
        mapping.operation = "update"
    elif external_ids:
        mapping.operation = "upsert"
        mapping.external_id = external_ids[0]
    else:
        mapping.operation = "insert"
    mapping.ask(f"An .sdl file names no operation or key. By its fields, this one is for an {mapping.action}.")
    return mapping


def _data_loader_can_follow(rule: Rule) -> bool:
    changes_values = rule.expression or rule.values or rule.split or rule.round is not None
    fills_blanks = rule.column and rule.default is not None
    uses_id_table = rule.lookup and rule.lookup.by == SOURCE_KEY
    return not (changes_values or fills_blanks or uses_id_table)


def to_sdl(mapping: Mapping) -> tuple[str, list[str]]:
    """With the fields whose rules Data Loader cannot follow, which are left out."""
    targets_by_source: dict[str, list[str]] = {}
    left_out = []
    for name, rule in mapping.fields.items():
        if not _data_loader_can_follow(rule):
            left_out.append(name)
            continue
        source = rule.column or f'"{rule.default}"'
        target = f"{relationship(name)}:{rule.lookup.object}-{rule.lookup.by}" if rule.lookup else name
        targets_by_source.setdefault(source, []).append(target)
    lines = [f"#Mapping to {mapping.object}"]
    lines += [f"#Left out, as Data Loader has no such rule: {name}" for name in left_out]
    lines += [property_line(source, ",".join(targets)) for source, targets in targets_by_source.items()]
    return "\n".join(lines) + "\n", left_out
