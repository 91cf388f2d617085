"""Which fields a bulk write touches, and the values that the org has in them now."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from string import ascii_uppercase
from typing import Any

from ..errors import UsageError
from . import reads
from .cli import Cli, temp_folder
from .rows import CLEAR, Rows, read_csv

Field = dict[str, Any]
RECORD_ID = re.compile(r"[A-Za-z0-9]{15}(?:[A-Za-z0-9]{3})?")
_NUMBER = re.compile(r"-?\d+(\.\d*)?([eE][+-]?\d+)?")
# Beyond this many queries, one export of the whole object is quicker.
_MAX_QUERIES = 10
NUMBER_TYPES = ("int", "long", "double", "currency", "percent")
# The Bulk API cannot query these. The parts of an address or location are fields of their own.
_NOT_EXPORTED = ("address", "location", "base64")


def find_field(described: dict[str, Any], column: str) -> Field | None:
    """The field that a column writes. `Account.Ext__c` writes AccountId, and `User:Owner.Email` OwnerId."""
    relationship, dot, _ = column.rpartition(":")[2].partition(".")
    by = "relationshipName" if dot else "name"
    return next((field for field in described["fields"] if (field[by] or "").lower() == relationship.lower()), None)


def field_for(described: dict[str, Any], column: str) -> Field:
    field = find_field(described, column)
    if field:
        return field
    names = {name.lower(): field["name"] for field in described["fields"] for name in (field["label"], field["name"])}
    close = difflib.get_close_matches(column.lower(), names, 1)
    hint = f"`codeloop org describe {described['name']}` lists them."
    if close:
        hint = f"Did you mean {names[close[0]]}?"
    raise UsageError(f"{described['name']} has no field named {column!r}. {hint}")


def short_id(text: str) -> str:
    """The 15 characters whose case matters. An id of 18 may come all in one case, since its last three spell it."""
    if not (re.fullmatch(r"(?ai)[a-z0-9]{15}[a-z0-5]{3}", text) and (text.islower() or text.isupper())):
        return text[:15]
    # Each of the three is five bits, one for each of five characters: set for upper case.
    masks = [(ascii_uppercase + "012345").index(letter) for letter in text[15:].upper()]
    characters = []
    for position, character in enumerate(text[:15]):
        group, bit = divmod(position, 5)
        is_upper = masks[group] & (1 << bit)
        characters.append(character.upper() if is_upper else character.lower())
    return "".join(characters)


def key_of(field: Field, text: str) -> str:
    """Equal for values that the org takes for the same key."""
    text = text.strip()
    if field["type"] in ("id", "reference"):
        return short_id(text)
    if field["type"] in NUMBER_TYPES:
        if not _NUMBER.fullmatch(text):
            return ""
        return repr(float(text))
    if field.get("caseSensitive"):
        return text
    return text.lower()


def _literal(field: Field, text: str) -> str:
    """The value in SOQL. Empty for one that can match no record, and would fail the whole query."""
    if field["type"] == "id":
        if not RECORD_ID.fullmatch(text):
            return ""
        return f"'{short_id(text)}'"
    if field["type"] in NUMBER_TYPES:
        if not _NUMBER.fullmatch(text):
            return ""
        if "e" in text.lower():  # SOQL has no exponents.
            return f"{float(text):f}"
        return text
    escaped = re.sub(r"['\"\\]", r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r")
    return f"'{escaped}'"


def _queries(select: str, key: Field, values: Iterable[str]) -> list[str]:
    """Queries for the records with these keys, each within the length limit. Or one for all records."""
    room = reads.MAX_QUERY_LENGTH - len(select) - len(key["name"]) - 20
    groups: list[list[str]] = []
    used = 0
    for value in values:
        literal = _literal(key, value)
        if not literal:
            continue
        used += len(literal) + 1
        if not groups or used > room:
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
            with temp_folder() as folder:
                reads.export(cli, soql, folder / "rows.csv")
                with (folder / "rows.csv").open(encoding="utf-8", newline="") as file:
                    rows = read_csv(file)
                    next(rows, None)  # The header.
                    yield from (row for row in rows if row[place] and key_of(key, row[place]) in wanted)

    return Rows.of(columns, found())


def overwritten(cli: Cli, operation: str, sobject: str, rows: Rows, external_id: str = "") -> Rows:
    """What an update or upsert of these rows would replace, or all that a delete would remove."""
    described = reads.describe(cli, sobject)
    key = field_for(described, external_id or "Id")
    column = next((name for name in rows.columns if name.lower() == key["name"].lower()), None)
    if column is None:
        raise UsageError(f"The rows need a column {key['name']}, to find their records by.")
    if operation == "delete":
        fields = [field for field in described["fields"] if field["createable"] or field.get("nameField")]
    else:
        written = [field_for(described, name) for name in rows.columns]
        fields = [field for field in written if field["updateable"]]
    names = [field["name"] for field in fields if field["type"] not in _NOT_EXPORTED]
    return current(cli, described["name"], key, (row[column] for row in rows), names)
