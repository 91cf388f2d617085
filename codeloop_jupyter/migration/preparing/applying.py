"""Runs a mapping over every row of its source."""

import operator
from collections.abc import Collection, Iterator

from ...errors import UsageError
from ..describe import NUMBER_TYPES, Describe
from ..engines.confined import ConfinedDuckDB
from ..engines.duck import check_count, identifier
from ..errors import DataError
from ..id_table import packed_key
from ..mappings.model import Mapping
from ..patterns import SPACE
from ..reading import Table
from .values import Converter, Value


class MappedRows:
    def __init__(self, table: Table, mapping: Mapping, describe: Describe | None) -> None:
        self._table, self._mapping, self._sql = table, mapping, ConfinedDuckDB()
        self.converters = {
            name: Converter(mapping, name, describe.field(name) if describe else None) for name in mapping.fields
        }
        self._keys = [identifier(table.column(name)) for name in mapping.key]
        self._sql.seal({"source": table})
        self._inputs = {name: self._input(name) for name in mapping.fields}
        settled = (converter.settle(self._distinct(n), self._texts(n)) for n, converter in self.converters.items())
        self.notes = list(filter(None, settled))

    def _texts(self, name: str) -> Collection[str] | None:
        """A field's values that may be text, where others are numbers and so have a decimal point."""
        rule, numeric = self._mapping.fields[name], self._table.numeric
        if not rule.expression or self.converters[name].type not in NUMBER_TYPES:
            return numeric.get(self._table.column(rule.column)) if rule.column else None
        ((_, kind, *_),) = self._sql.fetch(f"DESCRIBE SELECT (\n{rule.expression}\n) FROM source")
        if kind != "VARCHAR":
            return ()
        uses_numbers = any(column.casefold() in rule.expression.casefold() for column in numeric)
        return [value for value in self._distinct(name) if "." in value or "," in value] if uses_numbers else None

    def _input(self, name: str) -> str:
        rule = self._mapping.fields[name]
        if not rule.expression:
            return identifier(self._table.column(rule.column)) if rule.column else "NULL"
        expression = f"CAST((\n{rule.expression}\n) AS VARCHAR)"
        try:
            # In a WHERE clause, an aggregate, a window or an unnest is an error, so each row gives one value.
            if self._sql.tables_read_by(f"SELECT {expression}"):
                raise UsageError("It may use the row's columns, and no table.")
            self._sql.fetch(f"SELECT count(*) FROM source WHERE {expression} <> ''")
        except DataError as error:
            raise DataError(f"The expression of {name} fails on a row", error.quoted) from None
        except UsageError as error:
            raise UsageError(f"The expression of {name} cannot run. {error}") from None
        return expression

    def _distinct(self, name: str) -> Iterator[str]:
        for batch in self._sql.batches(f"SELECT DISTINCT {self._inputs[name]} AS v FROM source ORDER BY 1"):
            yield from (value for (value,) in batch if value)

    def unused_columns(self) -> list[str]:
        rules = self._mapping.fields.values()
        used = {self._table.column(name) for name in (*self._mapping.key, *(r.column for r in rules if r.column))}
        expressions = " ".join(rule.expression or "" for rule in rules).casefold()
        return [name for name in self._table.columns if name not in used and name.casefold() not in expressions]

    def rows(self) -> Iterator[tuple[str, list[Value]]]:
        """Each row's source key, which is empty where a part of it is, and its fields' values. In the file's order."""
        converts = [converter.convert for converter in self.converters.values()]
        match = self._mapping.match_field
        fallback = list(self.converters).index(match) if match and not self._keys else None
        done = 0
        for batch in self._sql.batches(f"SELECT {', '.join([*self._inputs.values(), *self._keys])} FROM source"):
            done += len(batch)
            for row in batch:
                values = list(map(operator.call, converts, row))
                cells = row[len(converts) :] if fallback is None else [values[fallback].text]
                yield packed_key([(cell or "").strip(SPACE) for cell in cells]), values
        check_count(self._table.name, self._table.rows, done)
