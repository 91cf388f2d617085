"""The model's tools. Each answers with a bounded summary, and never with the data set."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from ...errors import RefusedError
from ...safety.actions import Action, Outcome
from ...safety.policy import Risk
from ..base import Tool, ToolContext
from .common import Step, data_file, data_table, guarded, out_folder, told

_SHEET = "A workbook's sheet is named as book.xlsx#Sheet"
_OUT = Field("migration", description="Folder for the files and the id tables")


class DataSql(Step):
    """Run one read-only DuckDB SELECT on CSV, TSV, xlsx or Parquet files, named as tables: FROM 'data/a.csv'.
    Every column is text, and blank is NULL. Up to 100 rows come back."""

    name: ClassVar[str] = "data_sql"

    sql: str = Field(description=_SHEET)

    def _title(self) -> str:
        return "Query data files"

    def _run(self, context: ToolContext) -> Outcome:
        from ...migration.querying import Query

        query = Query(self.sql)
        answer = query.run({name: data_table(context, name) for name in query.files}, values=context.shares_data)
        return Outcome(answer.summary, answer.text, complete=answer.complete)


class MigrateProfile(Step):
    """Profile a CSV, TSV, xlsx or Parquet file: types, blanks, keys, duplicates, damage and unreadable rows."""

    name: ClassVar[str] = "migrate_profile"

    path: str = Field(description=_SHEET)
    header_line: int | None = Field(None, ge=0, description="Only if the header is not found")

    def _title(self) -> str:
        return f"Profile {self.path}"

    def _run(self, context: ToolContext) -> Outcome:
        from ...migration import profile

        found = profile(data_table(context, self.path, header_line=self.header_line))
        return told(context, f"{self.path}: {found.summary()}", found.page)


class MigrateMap(Step):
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
        from ...operations import migrate

        out, name = context.resolve(self.out)
        if out.exists() and not self.overwrite:
            raise RefusedError(f"{name} exists. Change it with file_edit, or set overwrite to true")
        table = data_table(context, self.path, header_line=self.header_line)
        describe = (
            data_file(context, self.describe) if self.describe else migrate.org_of(context.gate).target(self.sobject)
        )
        mapping = propose(table, self.sobject, describe=describe, parents=[data_file(context, p) for p in self.parents])
        outcome = told(
            context, f"{name}: {len(mapping.fields)} fields, {len(mapping.questions)} to settle", mapping.page
        )
        migrate.save_mapping(
            context.gate, mapping, out_folder(context, self.name, Path(name).parent.as_posix()), out.name
        )
        return outcome


class MigratePrepare(Step):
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
        from ...operations import migrate

        source, mapping = data_file(context, self.path), data_file(context, self.mapping)
        describe = data_file(context, self.describe) if self.describe else None
        parents = {name: data_file(context, path) for name, path in self.parents.items()}
        found = migrate.prepare(
            context.gate, source, mapping, out_folder(context, self.name, self.out), describe, parents, None
        )
        return told(context, found.summary(), found.page)


class MigrateLoad(Tool):
    """Load a data file into the org through its mapping. Rows that were loaded before are not sent again."""

    name: ClassVar[str] = "migrate_load"
    risk: ClassVar[Risk] = "org-write"

    path: str
    mapping: str
    out: str = _OUT

    def prepare(self, context: ToolContext) -> Action:
        from ...operations import migrate

        with guarded(context):
            source, mapping = data_file(context, self.path), data_file(context, self.mapping)
            action = migrate.plan_load(
                context.gate, source, mapping, out_folder(context, self.name, self.out), None, resend=False
            )

        def run() -> Outcome:
            with guarded(context):
                outcome = action.run()
            assert isinstance(outcome, migrate.LoadOutcome)
            assert outcome.loaded
            return replace(told(context, outcome.summary, outcome.loaded.page), status=outcome.status)

        return replace(action, run=run)


class MigrateReconcile(Step):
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
        from ...migration.reconciling import ReconcileOptions, compare
        from ...operations import migrate

        if self.report and context.settings.mode == "ask":
            raise RefusedError("ask mode writes no files, so leave out report")
        mapping = read_mapping(data_file(context, self.mapping)) if self.mapping else None
        source = data_file(context, self.source) if mapping else data_table(context, self.source)
        target = data_table(context, self.target) if self.target and not is_query(self.target) else self.target or None
        terms = ReconcileOptions(self.key, mapping, self.ignore, ids=context.resolve(self.ids)[0])
        found = compare(source, target, terms, lambda: migrate.org_of(context.gate))
        outcome = told(context, found.summary(), found.page)
        if not self.report:
            return outcome
        paths = migrate.save_report(context.gate, found, out_folder(context, self.name, self.report))
        return Outcome(
            outcome.summary, f"{outcome.content}\nWrote {', '.join(map(context.workspace.relative, paths))}."
        )


TOOLS = (DataSql, MigrateProfile, MigrateMap, MigratePrepare, MigrateLoad, MigrateReconcile)
