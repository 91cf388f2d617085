"""Queries, describes, exports and debug logs."""

import re
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..redaction import redact
from ..text import byte_size, plural
from .cli import MAX_QUERY_ROWS, Cli, OrgError, checked, scratch
from .report import Report, Table
from .rows import read_csv

MAX_QUERY_LENGTH = 100_000
_EXPORT_MINUTES = 240


def _query_file(soql: str, folder: Path) -> Path:
    """A query goes in a file: an argument has a length limit, and shows in the process list."""
    if not isinstance(soql, str) or not re.match(r"\s*\[?\s*SELECT\b", soql, re.IGNORECASE):
        raise UsageError("A SOQL query starts with SELECT.")
    if len(soql) > MAX_QUERY_LENGTH:
        raise UsageError(f"A SOQL query may have {MAX_QUERY_LENGTH:,} characters.")
    # As pasted from Apex or from a SQL console.
    (file := folder / "query.soql").write_bytes(soql.strip("[]; \t\r\n").encode(errors="replace"))
    return file


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict) and "records" in value:
            if len(value["records"]) < value.get("totalSize", 0):
                raise OrgError(f"The org sent only some of the {name} of a record. Query that object by itself.")
            flat[prefix + name] = list(map(_flat, value["records"]))
        elif name != "attributes":
            flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _columns(soql: str, rows: list[dict[str, Any]]) -> list[str]:
    """An empty lookup comes back as `Account: null`, and an empty result with no names, so the query is read too."""
    found = {name.lower(): name for row in rows for name in row}
    selected = re.match(r"(?is)\W*SELECT\s+([\w.]+(?:\s*,\s*[\w.]+)*)\s+FROM\b", soql)
    paths = {path.lower(): path for path in re.findall(r"[\w.]+", selected[1])} if selected else {}
    parents = {key[: dot.start()] for key in (*paths, *found) for dot in re.finditer(r"\.", key)}
    asked = {
        key: found.get(key, path)
        for key, path in paths.items()
        if not rows or key in found or any(key.startswith(f"{parent}.") for parent in parents & found.keys())
    }
    return [name for key, name in (asked | found).items() if key not in parents]


def query_table(cli: Cli, soql: str, *, tooling: bool = False) -> Table:
    with scratch() as folder:
        flags = [f"--file={_query_file(soql, folder)}", *["--use-tooling-api"] * tooling]
        result = cli.run("data query", *flags, note="Running the query")
    rows, total = list(map(_flat, result["records"])), result["totalSize"]
    if not rows and re.match(r"(?i)\W*SELECT\s+COUNT\(\s*\)", soql):
        return Table(("count",), [(total,)])
    # The CLI reports a result that it has cut as done.
    if len(rows) < total:
        raise OrgError(f"The query matches {total:,} rows, and may return {MAX_QUERY_ROWS:,}. Add LIMIT, or export it.")
    columns = tuple(_columns(soql, rows))
    return Table(columns, [tuple(map(row.get, columns)) for row in rows], private=columns)


def records(cli: Cli, soql: str, *, tooling: bool = False) -> list[dict[str, Any]]:
    table = query_table(cli, soql, tooling=tooling)
    return [dict(zip(table.columns, row, strict=True)) for row in table.rows]


def query_report(cli: Cli, soql: str, *, tooling: bool = False) -> Report:
    table = query_table(cli, soql, tooling=tooling)
    summary = f"{plural(len(table.rows), 'row')} from {cli.target or 'the default org'}"
    return Report(summary, facts={"rows": len(table.rows)}, tables={"records": table})


def export(cli: Cli, soql: str, path: Path) -> int:
    with scratch() as folder:
        flags = [f"--query-file={_query_file(soql, folder)}", f"--output-file={path.absolute()}"]
        result = cli.run(
            "data export bulk", *flags, f"--wait={_EXPORT_MINUTES}", seconds=_EXPORT_MINUTES * 60, note="Exporting"
        )
    with path.open(encoding="utf-8", newline="") as file:
        count = max(sum(1 for _ in read_csv(file)) - 1, 0)
    if count != result["totalSize"]:
        raise OrgError(f"The org found {result['totalSize']:,} rows, but {count:,} arrived. Export them again.")
    return count


def describe(cli: Cli, sobject: str) -> dict[str, Any]:
    name = checked(sobject, "an object's API name")
    if name.lower() not in cli.described:
        try:
            cli.described[name.lower()] = cli.run("sobject describe", f"--sobject={name}")
        except OrgError as error:
            if error.code != "NOT_FOUND":
                raise
            raise OrgError(f"The org has no object named {name} that this user may see.") from None
    return cli.described[name.lower()]


def _field_row(field: dict[str, Any]) -> tuple[object, ...]:
    size = f"({field['precision']},{field['scale']})" if field.get("precision") else f"({field.get('length')})"
    sized = field["type"] in ("string", "textarea", "double", "currency", "percent")
    traits = {
        "required": field["createable"] and not field["nillable"] and not field["defaultedOnCreate"],
        "read-only": not (field["createable"] or field["updateable"]),
        "unique": field.get("unique"),
        "external id": field.get("externalId"),
        "restricted": field.get("restrictedPicklist"),
    }
    values = field.get("referenceTo") or [item["value"] for item in field.get("picklistValues") or () if item["active"]]
    marks = ", ".join(trait for trait, holds in traits.items() if holds)
    return field["name"], field["label"], field["type"] + size * sized, marks, ", ".join(values)


def describe_report(cli: Cli, sobject: str, match: str = "") -> Report:
    raw = describe(cli, sobject)
    types = [(t["name"], t.get("developerName"), t["recordTypeId"]) for t in raw["recordTypeInfos"] if not t["master"]]
    children = [
        (child["childSObject"], child["field"], child["relationshipName"], child["cascadeDelete"])
        for child in raw["childRelationships"]
        if child["relationshipName"]
    ]
    fields = [
        _field_row(field) for field in raw["fields"] if match.lower() in f"{field['name']} {field['label']}".lower()
    ]
    tables = {
        "fields": Table(("name", "label", "type", "traits", "values"), fields, shown_rows=1000),
        "record_types": Table(("name", "developer_name", "id"), types),
        "children": Table(("object", "field", "relationship", "cascade_delete"), children),
    }
    return Report(f"{raw['name']} has {plural(len(raw['fields']), 'field')}", tables=tables, raw=raw)


def logs_report(cli: Cli) -> Report:
    names = {"id": "Id", "started": "StartTime", "user": "LogUser.Name", "operation": "Operation", "status": "Status"}
    names |= {"ms": "DurationMilliseconds", "bytes": "LogLength"}
    logs = sorted(map(_flat, cli.run("apex list log")), key=lambda log: log["StartTime"], reverse=True)
    table = Table(tuple(names), [tuple(map(log.get, names.values())) for log in logs], private=("user", "status"))
    hint = () if logs else ("An org keeps logs only for users with a trace flag (Setup, Debug Logs).",)
    return Report(plural(len(logs), "debug log"), tables={"logs": table}, notes=hint)


def log_report(cli: Cli, log_id: str = "last") -> Report:
    newest = log_id.lower() == "last"
    which = "--number=1" if newest else "--log-id=" + checked(log_id, "a debug log's id", r"07L\w{12}(\w{3})?")
    if not (logs := cli.run("apex get log", which, note="Fetching the log")):
        raise OrgError("The org has no debug logs. It keeps them only for users with a trace flag (Setup, Debug Logs).")
    text = redact(logs[0]["log"])
    return Report(f"{'The newest debug log' if newest else log_id}, {byte_size(len(text.encode()))}", text=text)
