"""SQL that somebody else wrote: it may read the tables that it is given, and nothing more."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ..errors import UsageError
from .database import Database, identifier, literal, scan
from .reading import Table
from .storage import check_row_count

MAX_SQL_CHARACTERS = 20_000
_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_HARMLESS_TABLE_FUNCTIONS = {"range", "generate_series", "unnest"}

Node = dict[str, Any]


def _nodes(tree: Node) -> Iterator[Node]:
    waiting: list[Any] = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


def _check_only_reads(tree: Node) -> None:
    # A WITH clause can hold a DELETE, and the statement still calls itself a SELECT.
    kinds = {node["type"] for node in _nodes(tree) if str(node.get("type")).endswith("_NODE")}
    if len(tree.get("statements", ())) != 1 or not kinds <= _READING_NODES:
        raise UsageError("Only one SELECT, DESCRIBE or SUMMARIZE may run.")
    for node in _nodes(tree):
        if node.get("type") == "TABLE_FUNCTION":
            name = node["function"]["function_name"]
            if name.lower() not in _HARMLESS_TABLE_FUNCTIONS:
                raise UsageError(f"{name}() is not allowed. Name a file as a table: FROM 'data/accounts.csv'.")


def _table_names(tree: Node) -> list[str]:
    """Without those that a WITH clause defines."""
    defined: set[str] = set()
    names: set[str] = set()
    for node in _nodes(tree):
        for entry in node.get("cte_map", {}).get("map", ()):
            defined.add(entry["key"].lower())
        if node.get("type") == "BASE_TABLE":
            path = node["qualified_name"]["path"]
            if len(path) > 1:
                raise UsageError(f"Put a file's name in quotes: FROM '{'.'.join(path)}'.")
            names.add(path[0])
    return sorted(name for name in names if name.lower() not in defined)


class ConfinedDatabase(Database):
    """A database for a model's queries and a mapping's expressions."""

    def tables_read_by(self, sql: str) -> list[str]:
        """The names in a query's FROM clauses. Raises unless it is one query, which only reads."""
        tree = self._parse(sql)
        _check_only_reads(tree)
        return _table_names(tree)

    def seal(self, tables: Mapping[str, Table]) -> None:
        """Load these tables, and then close every way out."""
        for name, table in tables.items():
            columns = ", ".join(f"c{number} AS {identifier(column)}" for number, column in enumerate(table.columns))
            source = scan(table.stored, table.places.values())
            self.run(f"CREATE TABLE {identifier(name)} AS SELECT {columns} FROM {source}", f"Loading {table.name}")
            ((count,),) = self.fetch(f"SELECT count(*) FROM {identifier(name)}")
            check_row_count(table.name, table.rows, count)
        self.run("SET enable_external_access=false; SET lock_configuration=true")

    def _parse(self, sql: str) -> Node:
        if len(sql) > MAX_SQL_CHARACTERS or "\0" in sql:
            raise UsageError(f"A query may have {MAX_SQL_CHARACTERS:,} characters, and no NUL.")
        ((text,),) = self.fetch(f"SELECT json_serialize_sql({literal(sql)})")
        try:
            tree: Node = json.loads(text)
        except RecursionError:
            raise UsageError("The query is nested too deeply.") from None
        if tree.get("error_type") == "parser":
            raise UsageError(f"Parser Error: {tree['error_message']}")
        return tree
