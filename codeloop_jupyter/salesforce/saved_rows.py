"""Which fields a bulk write touches, and the values that the org has in them now."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from string import ascii_uppercase
from typing import Any

from ..errors import UsageError
from . import reads
from .cli import Cli, scratch
from .rows import CLEAR, Rows, read_csv

Field = dict[str, Any]
RECORD_ID = re.compile(r"[A-Za-z0-9]{15}(?:[A-Za-z0-9]{3})?")
# Beyond this many queries, one export of the whole object is quicker.
_MAX_QUERIES = 10
_NUMBERS = ("int", "long", "double", "currency", "percent")
# The Bulk API cannot query these. The parts of an address or location are fields of their own.
_NOT_EXPORTED = ("address", "location", "base64")


def find_field(described: dict[str, Any], column: str) -> Field | None:
    """The field that a column writes. `Account.Ext__c` writes AccountId, and `User:Owner.Email` OwnerId."""
    relationship, dot, _ = column.rpartition(":")[2].partition(".")
    by = "relationshipName" if dot else "name"
    return next((field for field in described["fields"] if (field[by] or "").lower() == relationship.lower()), None)


def field_for(described: dict[str, Any], column: str) -> Field:
    if field := find_field(described, column):
        return field
    names = {name.lower(): field["name"] for field in described["fields"] for name in (field["label"], field["name"])}
    close = difflib.get_close_matches(column.lower(), names, 1)
    hint = f"Did you mean {names[close[0]]}?" if close else f"`codeloop org describe {described['name']}` lists them."
    raise UsageError(f"{described['name']} has no field named {column!r}. {hint}")


def short_id(text: str) -> str:
    """The 15 characters whose case matters. An id of 18 may come all in one case, since its last three spell it."""
    if not (re.fullmatch(r"(?ai)[a-z0-9]{15}[a-z0-5]{3}", text) and (text.islower() or text.isupper())):
        return text[:15]
    cases = [(ascii_uppercase + "012345").index(letter) for letter in text[15:].upper()]
    return "".join(c.upper() if cases[n // 5] >> n % 5 & 1 else c.lower() for n, c in enumerate(text[:15]))


def key_of(field: Field, text: str) -> str:
    """Equal for values that the org takes for the same key."""
    text = text.strip()
    if field["type"] in ("id", "reference"):
        return short_id(text)
    if field["type"] in _NUMBERS:
        return repr(float(text)) if re.fullmatch(r"-?\d+(\.\d*)?([eE][+-]?\d+)?", text) else ""
    return text if field.get("caseSensitive") else text.lower()


def _literal(field: Field, text: str) -> str:
    """Empty for a value that can match no record, and would fail the whole query."""
    if field["type"] == "id":
        return f"'{short_id(text)}'" if RECORD_ID.fullmatch(text) else ""
    if field["type"] in _NUMBERS:
        return key_of(field, text) and (text if "e" not in text.lower() else f"{float(text):f}")
    return "'" + re.sub(r"['\"\\]", r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r") + "'"


def _queries(select: str, key: Field, values: Iterable[str]) -> list[str]:
    room = reads.MAX_QUERY_LENGTH - len(select) - len(key["name"]) - 20
    groups: list[list[str]] = []
    used = room
    for literal in filter(None, (_literal(key, value) for value in values)):
        if (used := used + len(literal) + 1) > room:
            if len(groups) == _MAX_QUERIES:
                return [select]
            groups.append([])
            used = len(literal)
        groups[-1].append(literal)
    return [f"{select} WHERE {key['name']} IN ({','.join(group)})" for group in groups]


def current(cli: Cli, sobject: str, key: Field, values: Iterable[str], names: Sequence[str]) -> Rows:
    """Id, the key and the named fields, of the records that have one of these keys."""
    wanted = {key_of(key, value): value.strip() for value in values if value.strip() not in ("", CLEAR)}
    columns = list(dict.fromkeys(("Id", key["name"], *names)))
    place = columns.index(key["name"])

    def found() -> Iterator[list[str]]:
        for soql in _queries(f"SELECT {', '.join(columns)} FROM {sobject}", key, wanted.values()):
            with scratch() as folder:
                reads.export(cli, soql, folder / "rows.csv")
                with (folder / "rows.csv").open(encoding="utf-8", newline="") as file:
                    next(rows := read_csv(file), None)
                    yield from (row for row in rows if row[place] and key_of(key, row[place]) in wanted)

    return Rows.of(columns, found())


def overwritten(cli: Cli, operation: str, sobject: str, rows: Rows, external_id: str = "") -> Rows:
    """What an update or upsert of these rows would replace, or all that a delete would remove."""
    described = reads.describe(cli, sobject)
    key = field_for(described, external_id or "Id")
    if (column := next((name for name in rows.columns if name.lower() == key["name"].lower()), None)) is None:
        raise UsageError(f"The rows need a column {key['name']}, to find their records by.")
    if operation == "delete":
        fields = [field for field in described["fields"] if field["createable"] or field.get("nameField")]
    else:
        fields = [field for name in rows.columns if (field := field_for(described, name))["updateable"]]
    names = [field["name"] for field in fields if field["type"] not in _NOT_EXPORTED]
    return current(cli, described["name"], key, (row[column] for row in rows), names)
