"""SQL that somebody else wrote: it may read the tables that it is given, and nothing more."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ...errors import UsageError
from ..reading import Table
from .duck import DuckDB, check_count, identifier

MAX_SQL_CHARACTERS = 20_000
_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_HARMLESS_TABLE_FUNCTIONS = {"range", "generate_series", "unnest"}


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


class ConfinedDuckDB(DuckDB):
    def tables_read_by(self, sql: str) -> list[str]:
        """The names in a query's FROM clauses. Raises unless it is one query, which only reads."""
        if len(sql) > MAX_SQL_CHARACTERS or "\0" in sql:
            raise UsageError(f"A query may have {MAX_SQL_CHARACTERS:,} characters, and no NUL.")
        ((text,),) = self.fetch(f"SELECT json_serialize_sql({self.literal(sql)})")
        try:
            tree = json.loads(text)
        except RecursionError:
            raise UsageError("The query is nested too deeply.") from None
        if tree.get("error_type") == "parser":
            raise UsageError(f"Parser Error: {tree['error_message']}")
        nodes = list(_nodes(tree))
        # A WITH clause can hold a DELETE, and the statement still calls itself a SELECT.
        kinds = {node["type"] for node in nodes if str(node.get("type")).endswith("_NODE")}
        if len(tree.get("statements", ())) != 1 or kinds - _READING_NODES:
            raise UsageError("Only one SELECT, DESCRIBE or SUMMARIZE may run.")
        for name in (node["function"]["function_name"] for node in nodes if node.get("type") == "TABLE_FUNCTION"):
            if name.lower() not in _HARMLESS_TABLE_FUNCTIONS:
                raise UsageError(f"{name}() is not allowed. Name a file as a table: FROM 'data/accounts.csv'.")
        own = {entry["key"].lower() for node in nodes for entry in node.get("cte_map", {}).get("map", ())}
        paths = [node["qualified_name"]["path"] for node in nodes if node.get("type") == "BASE_TABLE"]
        if dotted := next((path for path in paths if len(path) > 1), None):
            raise UsageError(f"Put a file's name in quotes: FROM '{'.'.join(dotted)}'.")
        return sorted({name for (name,) in paths if name.lower() not in own})

    def seal(self, tables: Mapping[str, Table]) -> None:
        """Load these tables, and then close every way out."""
        for name, table in tables.items():
            view = self.attach(table)
            columns = ", ".join(f"{view.cell(column)} AS {identifier(column)}" for column in view.columns)
            self.run(f"CREATE TABLE {identifier(name)} AS SELECT {columns} FROM {view.sql}", f"Loading {table.name}")
            check_count(table.name, table.rows, self.fetch(f"SELECT count(*) FROM {identifier(name)}")[0][0])
        self.run("SET enable_external_access=false; SET lock_configuration=true")
