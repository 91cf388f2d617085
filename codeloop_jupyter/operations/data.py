"""Planning an insert, update, upsert or delete of the user's rows."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from ..errors import UsageError
from ..events import FileDiff
from ..safety.actions import Action
from ..safety.diffs import text_diff
from ..safety.gate import Gate
from ..salesforce import bulk, reads, saved_rows
from ..salesforce.cli import checked
from ..salesforce.rows import CLEAR, Rows
from ..salesforce.saved_rows import Field, field_for, key_of
from ..text import one_line, plural
from .writer import AUTOMATION, OrgWriter

if TYPE_CHECKING:
    from ..migration.reading import Table

PREVIEW_ROWS = 20
DELETION = "Child records go with their parents. The Recycle Bin holds them for 15 days at most."
_NUMBER = (re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"), "1234.5")
# Only these spellings mean the same in every org.
_SPELLINGS = {
    **dict.fromkeys(("int", "long", "double", "currency", "percent"), _NUMBER),
    "date": (re.compile(r"\d{4}-\d\d-\d\d(Z|[+-]\d\d:?\d\d|T.+)?"), "2026-01-31"),
    "datetime": (re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?)?"), "2026-01-31T09:00:00Z"),
    "boolean": (re.compile(r"(?i)true|false|[01]"), "true or false"),
    # A Python list would be stored as one new value.
    "multipicklist": (re.compile(r"""(?s)(?!\[["'\]]).+"""), "Red;Green"),
    "id": (saved_rows.RECORD_ID, "an id of 15 or 18 characters"),
}


def _read(source: Any) -> "Table":
    from ..migration.reading import read

    if isinstance(source, list | tuple):
        import pandas as pd

        if not all(isinstance(record, Mapping) for record in source):
            raise UsageError("A list of records holds one dict for each.")
        source = pd.DataFrame(list(source), dtype=object) if source else None
    if source is None or not ((table := read(source)).rows or table.rejects):
        raise UsageError("There are no rows to send.")
    if table.rejects:
        first, count = table.rejects[0], plural(len(table.rejects), "row")
        raise UsageError(f"{count} of {table.name} cannot be read, so none was sent. Line {first.line}: {first.reason}")
    return table


def _fields(described: dict[str, Any], operation: str, table: "Table", key: Field | None) -> dict[str, Field]:
    """By column, the field that it writes. A delete sends the ids alone."""
    columns = [name for name in table.columns if operation != "delete" or name.lower() == "id"]
    fields = {column: field_for(described, column) for column in columns}
    if key and not any(column.lower() == key["name"].lower() for column in fields):
        raise UsageError(f"{table.name} needs a column {key['name']}, to find its records by.")
    rights = {"insert": ("createable",), "update": ("updateable",)}.get(operation, ("createable", "updateable"))
    for column, field in fields.items():
        if field is not key and not any(field[right] for right in rights):
            raise UsageError(f"An {operation} cannot write {described['name']}.{field['name']}. Leave that column out.")
        if first := next((other for other in fields if fields[other] is field and other != column), None):
            raise UsageError(f"The columns {column} and {first} both write {field['name']}. Leave one out.")
    return fields


def _checked_rows(
    table: "Table", fields: dict[str, Field], key: Field | None, shares_data: bool
) -> Iterator[list[str]]:
    places = [table.columns.index(column) for column in fields]
    seen: dict[str, int] = {}
    for line, row in zip(table.stored.lines, (row for batch in table.batches() for row in batch), strict=True):
        # An org trims text, so a cell that only looks empty would clear its field.
        cells = [cell if (cell := row[place] or "").strip() else "" for place in places]
        for place, field in enumerate(fields.values()):
            text = cells[place].strip()
            if (spelling := _SPELLINGS.get(field["type"])) and (
                text := text.replace(" ", "T", field["type"] == "datetime")
            ):
                if text != CLEAR and not spelling[0].fullmatch(text):
                    value = f" {one_line(cells[place], 40)!r}" * shares_data
                    raise UsageError(
                        f"Line {line} of {table.name}: {field['name']}{value} is not written like {spelling[1]}. "
                        "`codeloop migrate prepare` converts other spellings."
                    )
                cells[place] = text
            if field is key and text and (earlier := seen.setdefault(key_of(field, text), line)) != line:
                raise UsageError(f"Lines {earlier} and {line} of {table.name} have the same {field['name']}.")
        yield cells


def rows_diff(
    sobject: str, total: int, pairs: Iterable[tuple[Mapping[str, str] | None, Mapping[str, str] | None]]
) -> FileDiff:
    """The first records before and after. As a diff they are shown on the card, and kept out of the audit log."""

    def text(records: Iterable[Mapping[str, str] | None]) -> str:
        lines = (
            " · ".join(f"{name}: {value or '∅'}" for name, value in record.items()) for record in records if record
        )
        return "".join(f"{one_line(line)}\n" for line in lines)

    shown = list(islice(pairs, PREVIEW_ROWS))
    note = f"The first {len(shown)} of {total:,} rows." if total > len(shown) else ""
    diff = text_diff(sobject, text(old for old, _ in shown), text(new for _, new in shown), note)
    return diff if diff.hunks else replace(diff, note=f"{note} They change no value.".strip())


def _preview(writer: OrgWriter, operation: str, sobject: str, rows: Rows, key: Field | None) -> FileDiff:
    first = Rows.of(rows.columns, islice(rows.values(), PREVIEW_ROWS))
    existing = {}
    if key:
        saved = saved_rows.overwritten(writer.cli, operation, sobject, first, key["name"])
        existing = {key_of(key, record[key["name"]]): record for record in saved}
    described = reads.describe(writer.cli, sobject)

    def pair(row: dict[str, str]) -> tuple[dict[str, str] | None, dict[str, str] | None]:
        old = existing.get(key_of(key, row[key["name"]])) if key else None
        if operation == "delete":
            return {name: value for name, value in (old or row).items() if value}, None
        new = {column: "" if value.strip() == CLEAR else value for column, value in row.items() if value}
        names = [field_for(described, column)["name"] for column in new]
        return old and {name: old.get(name, "") for name in names}, new

    return rows_diff(sobject, len(rows), map(pair, first))


def plan_rows(
    gate: Gate,
    operation: bulk.Operation,
    sobject: str,
    source: Any,
    *,
    external_id: str = "",
    backup: bool = True,
    target: str | None = None,
    quote_values: bool = True,
) -> Action:
    """Without `quote_values`, a message about a bad cell does not repeat it."""
    checked(sobject, "an object's API name")
    if (operation == "upsert") != bool(external_id):
        raise UsageError("An upsert, and nothing else, needs the name of an external id field.")
    table = _read(source)
    writer = OrgWriter(gate, target)
    described = reads.describe(writer.cli, sobject)
    sobject, key = described["name"], None if operation == "insert" else field_for(described, external_id or "Id")
    if key and not (key["idLookup"] or key["externalId"]):
        raise UsageError(f"{sobject}.{key['name']} is not an external id field.")
    fields = _fields(described, operation, table, key)
    header = [column if "." in column else field["name"] for column, field in fields.items()]
    rows = Rows.of(header, _checked_rows(table, fields, key, quote_values))
    bulk.check_size(rows)
    matched_by = key["name"] if key and external_id else ""

    literal = [f"{operation} {plural(len(rows), f'{sobject} row')} from {table.name}", f"Columns: {', '.join(header)}"]
    literal += [f"Matched by: {matched_by}"] * bool(matched_by) + [f"SHA-256: {hashlib.sha256(rows.data).hexdigest()}"]
    warnings = [AUTOMATION, *[DELETION] * (operation == "delete")]
    if operation == "delete" and not described.get("undeletable"):
        warnings[1] = f"{sobject} records skip the Recycle Bin, so this cannot be rolled back."
    # A spreadsheet's failed look-up is spelled the same way.
    cleared = Counter(name for row in rows for name, cell in row.items() if cell.strip() == CLEAR) if key else {}
    if cleared and operation != "delete":
        counts = ", ".join(f"{name} in {plural(count, 'row')}" for name, count in cleared.items())
        warnings.append(f"{CLEAR} clears {counts}.")
    warnings += ["No backup is saved, so the old values cannot be restored."] * bool(key and not backup)
    warnings += [f"Line {left.line} is not sent: {left.reason}" for left in table.skipped[:10]]
    explanation = "The rows' present values are saved first." if key and backup else ""
    explanation += f" An empty cell leaves a field as it is; {CLEAR} clears it." * (operation in ("update", "upsert"))
    return writer.action(
        f"{operation.capitalize()} {plural(len(rows), f'{sobject} row')}",
        lambda: bulk.job_report(writer.bulk(operation, sobject, rows.data, external_id=matched_by, backup=backup)),
        risk="destructive" if operation == "delete" else "org-write",
        literal="\n".join(literal),
        explanation=explanation.strip(),
        warnings=warnings,
        diffs=[_preview(writer, operation, sobject, rows, key)] if backup or not key else (),
    )
