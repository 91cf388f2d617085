"""The model's tools. Each answers with a bounded summary, and never with the data set."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from ...errors import RefusedError
from ...events import Display
from ...safety.actions import Action, Outcome
from ...safety.policy import Risk, is_likely_secret
from ..base import Tool, ToolContext
from ..textfile import no_such_file

if TYPE_CHECKING:
    from ...migration import Table
    from ...migration.page import Page
    from .saving import Folder

_MAX_CHARACTERS = 12_000
_SHEET = "A workbook's sheet is named as book.xlsx#Sheet"
_OUT = Field("migration", description="Folder for the files and the id tables")


def _file(context: ToolContext, path: str) -> Path:
    location, name = context.resolve(path)
    if is_likely_secret(path) or is_likely_secret(name):
        raise RefusedError(f"{name} is likely to hold secrets, so it is not read as data")
    if not location.is_file():
        raise no_such_file(location, name)
    return location


def _table(context: ToolContext, path: str, header_line: int | None = None) -> "Table":
    from ...migration import read

    name, mark, sheet = path.rpartition("#")
    if not (mark and name.lower().endswith((".xlsx", ".xlsm"))):
        name, sheet = path, ""
    return read(_file(context, name), sheet=sheet or None, header_line=header_line)


def _folder(context: ToolContext, tool: str, path: str) -> "Folder":
    from .saving import Folder

    return Folder(context, tool, context.resolve(path)[0], ordered=False)


@contextmanager
def _guarded(context: ToolContext) -> Iterator[None]:
    from ...migration.problems import DataError
    from ...migration.watch import watched_by

    try:
        with watched_by(context.gate.front_end):
            yield
    except DataError as error:
        raise RefusedError(str(error) if context.shares_data else error.without_values) from None


def _bounded(text: str) -> str:
    cut = text[:_MAX_CHARACTERS].rpartition("\n")[0] + "\n[Cut. Ask data_sql for the rest.]"
    return text if len(text) <= _MAX_CHARACTERS else cut


def _told(context: ToolContext, summary: str, page: "Callable[[bool], Page]") -> Outcome:
    """The user sees the whole page, whatever the model may see."""
    context.gate.front_end.show(Display("", page(True).html()))
    return Outcome(summary, _bounded(page(context.shares_data).text()))


class _Step(Tool):
    """Works when the gate lets it read, after the turn's earlier writes. Its own files get their own card."""

    risk: ClassVar[Risk] = "read"

    def _title(self) -> str:
        raise NotImplementedError

    def _run(self, context: ToolContext) -> Outcome:
        raise NotImplementedError

    def prepare(self, context: ToolContext) -> Action:
        from .saving import DeniedError

        def run() -> Outcome:
            try:
                with _guarded(context):
                    return self._run(context)
            except DeniedError as error:
                return Outcome(str(error), status="denied")

        return Action("read", self._title(), run, getattr(self, "sql", ""))


class DataSql(_Step):
    """Run one read-only DuckDB SELECT on CSV, TSV, xlsx or Parquet files, named as tables: FROM 'data/a.csv'.
    Every column is text, and blank is NULL. Up to 100 rows come back."""

    name: ClassVar[str] = "data_sql"

    sql: str = Field(description=_SHEET)

    def _title(self) -> str:
        return "Query data files"

    def _run(self, context: ToolContext) -> Outcome:
        from ...migration.querying import Query

        query = Query(self.sql)
        answer = query.run({name: _table(context, name) for name in query.files}, values=context.shares_data)
        return Outcome(answer.summary, answer.text, complete=answer.complete)


class MigrateProfile(_Step):
    """Profile a CSV, TSV, xlsx or Parquet file: types, blanks, keys, duplicates, damage and unreadable rows."""

    name: ClassVar[str] = "migrate_profile"

    path: str = Field(description=_SHEET)
    header_line: int | None = Field(None, ge=0, description="Only if the header is not found")

    def _title(self) -> str:
        return f"Profile {self.path}"

    def _run(self, context: ToolContext) -> Outcome:
        from ...migration import profile

        found = profile(_table(context, self.path, header_line=self.header_line))
        return _told(context, f"{self.path}: {found.summary()}", found.page)


class MigrateMap(_Step):
    """Propose a mapping from a data file to a Salesforce object, and write it as YAML that you can then edit."""

    name: ClassVar[str] = "migrate_map"
    risk: ClassVar[Risk] = "local-write"

    path: str = Field(description=_SHEET)
    sobject: str
    out: str = Field(description="The mapping's file, such as accounts.yaml")
    describe: str | None = Field(None, description="A saved describe's JSON file. Unset: ask the org")
    parents: list[str] = Field([], description="Mappings of the objects that this one looks up")
    header_line: int | None = Field(None, ge=0)
    overwrite: bool = False

    def _title(self) -> str:
        return f"Read {self.path}, to map it"

    def _run(self, context: ToolContext) -> Outcome:
        from ...migration import propose
        from . import steps

        out, name = context.resolve(self.out)
        if out.exists() and not self.overwrite:
            raise RefusedError(f"{name} exists. Change it with file_edit, or set overwrite to true")
        table = _table(context, self.path, header_line=self.header_line)
        describe = _file(context, self.describe) if self.describe else steps.org_of(context).target(self.sobject)
        mapping = propose(table, self.sobject, describe=describe, parents=[_file(context, p) for p in self.parents])
        told = _told(context, f"{name}: {len(mapping.fields)} fields, {len(mapping.questions)} to settle", mapping.page)
        steps.save_mapping(context, mapping, _folder(context, self.name, Path(name).parent.as_posix()), out.name)
        return told


class MigratePrepare(_Step):
    """Apply a mapping, check every row as the org will, and write load files and a rejects file. Changes no org."""

    name: ClassVar[str] = "migrate_prepare"
    risk: ClassVar[Risk] = "local-write"

    path: str
    mapping: str
    describe: str | None = Field(None, description="A saved describe's JSON file. Unset: ask the org")
    parents: dict[str, str] = Field({}, description="By object, the load file of parents that are not in the org yet")
    out: str = _OUT

    def _title(self) -> str:
        return f"Read {self.path}, to prepare it"

    def _run(self, context: ToolContext) -> Outcome:
        from . import steps

        source, mapping = _file(context, self.path), _file(context, self.mapping)
        describe = _file(context, self.describe) if self.describe else None
        parents = {name: _file(context, path) for name, path in self.parents.items()}
        found = steps.prepare(context, source, mapping, _folder(context, self.name, self.out), describe, parents, None)
        return _told(context, found.summary(), found.page)


class MigrateLoad(Tool):
    """Load a data file into the org through its mapping. Rows that were loaded before are not sent again."""

    name: ClassVar[str] = "migrate_load"
    risk: ClassVar[Risk] = "org-write"

    path: str
    mapping: str
    out: str = _OUT

    def prepare(self, context: ToolContext) -> Action:
        from . import steps

        with _guarded(context):
            source, mapping = _file(context, self.path), _file(context, self.mapping)
            action = steps.plan_load(
                context, source, mapping, _folder(context, self.name, self.out), None, resend=False
            )

        def run() -> Outcome:
            with _guarded(context):
                outcome = action.run()
            assert isinstance(outcome, steps.LoadOutcome)
            assert outcome.loaded
            return replace(_told(context, outcome.summary, outcome.loaded.page), status=outcome.status)

        return replace(action, run=run)


class MigrateReconcile(_Step):
    """Compare a source with a target by key, allowing for what Salesforce does to values."""

    name: ClassVar[str] = "migrate_reconcile"

    source: str
    target: str | None = Field(
        None, description="A file, or a SOQL query. Unset, with a mapping: its object in the org"
    )
    key: list[str] = Field([], description="Columns; A=B where the names differ. Unset: the mapping's")
    mapping: str | None = None
    ignore: list[str] = Field([], description="Columns not to compare")
    report: str | None = Field(None, description="Folder to write the sign-off report and all differences to")
    ids: str = Field("migration", description="The folder that migrate_load used")

    def _title(self) -> str:
        return f"Reconcile {self.source} with {self.target or 'the org'}"

    def _run(self, context: ToolContext) -> Outcome:
        from ...migration import read_mapping
        from ...migration.org import is_query
        from ...migration.reconciling import Terms, compare
        from . import steps

        if self.report and context.settings.mode == "ask":
            raise RefusedError("ask mode writes no files, so leave out report")
        mapping = read_mapping(_file(context, self.mapping)) if self.mapping else None
        source = _file(context, self.source) if mapping else _table(context, self.source)
        target = _table(context, self.target) if self.target and not is_query(self.target) else self.target or None
        terms = Terms(self.key, mapping, self.ignore, ids=context.resolve(self.ids)[0])
        found = compare(source, target, terms, lambda: steps.org_of(context))
        told = _told(context, found.summary(), found.page)
        if not self.report:
            return told
        paths = steps.save_report(context, found, _folder(context, self.name, self.report))
        return Outcome(told.summary, f"{told.content}\nWrote {', '.join(map(context.workspace.relative, paths))}.")


TOOLS = (DataSql, MigrateProfile, MigrateMap, MigratePrepare, MigrateLoad, MigrateReconcile)
