"""What a migration reads from an org."""

import functools
import re

from ..errors import UsageError
from ..salesforce import orgs, reads
from ..salesforce.cli import Cli, OrgError
from .describe import Describe, read_describe
from .reading import Table, read
from .reading.table import TempFolder
from .reading.typed import table_of_rows


def is_query(text: object) -> bool:
    return isinstance(text, str) and bool(re.match(r"\s*SELECT\s.*\sFROM\s", text, re.IGNORECASE | re.DOTALL))


class Org:
    def __init__(self, cli: Cli, login: orgs.Org | None = None) -> None:
        self.cli, self._login = cli, login

    @functools.cached_property
    def login(self) -> orgs.Org:
        return self._login or orgs.login(self.cli)

    def describe(self, sobject: str) -> Describe:
        return read_describe(reads.describe(self.cli, sobject))

    def target(self, sobject: str) -> Describe:
        """For a step that could also do without the org."""
        try:
            return self.describe(sobject)
        except OrgError as error:
            raise UsageError(
                f"{str(error).rstrip('.')}. Or give a saved describe, with describe (--describe)."
            ) from None

    def table(self, soql: str) -> Table:
        """Every row of a query."""
        name, scratch = f"org {self.cli.target}".strip(), TempFolder()
        if not reads.export(self.cli, soql, path := scratch.path / "export.csv"):
            selected = re.split(r"(?i)\s+FROM\s", soql.strip()[len("SELECT") :])[0].split(",")
            return table_of_rows(name, selected, [])
        table = read(path, separator=",", encoding="utf-8", header_line=1)
        table.name, table.origin, table.stored.scratch = name, None, table.stored.scratch or scratch
        return table
