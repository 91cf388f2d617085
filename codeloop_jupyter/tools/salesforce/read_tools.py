"""The model's tools that change no org."""

from collections.abc import Callable
from typing import ClassVar

from pydantic import Field

from ...errors import RefusedError
from ...safety.actions import Action
from ...safety.policy import Risk
from ...salesforce import _orgs, _reads
from ...salesforce._cli import Cli
from ...salesforce._report import Report
from ..base import Tool, ToolContext
from . import fetching, jobs
from .backups import Backups
from .writer import connect, outcome_of


class OrgTool(Tool):
    risk: ClassVar[Risk] = "read"

    org: str | None = Field(None, description="Only if the user names one")

    def target(self, context: ToolContext) -> str | None:
        if self.org and context.settings.target_org not in (None, self.org):
            raise RefusedError(f"the user has set the org to {context.settings.target_org}. Leave `org` out")
        return self.org

    def cli(self, context: ToolContext) -> Cli:
        return connect(context, self.target(context))

    def reading(self, context: ToolContext, title: str, read: Callable[[Cli], Report], literal: str = "") -> Action:
        cli = self.cli(context)
        title = f"{title} in {cli.target or 'the default org'}"
        return Action("read", title, lambda: outcome_of(read(cli), context), literal and f"{title}: {literal}")


class OrgList(OrgTool):
    """List the Salesforce orgs that the user is logged in to. With `org`, ask that one what kind it is."""

    name: ClassVar[str] = "org_list"

    def prepare(self, context: ToolContext) -> Action:
        report, cli = _orgs.display_report if self.org else _orgs.list_report, self.cli(context)
        return Action("read", "List orgs", lambda: outcome_of(report(cli, context.settings.protected_orgs), context))


class OrgQuery(OrgTool):
    """Run a SOQL query. You see the first rows only, so use COUNT(), GROUP BY and LIMIT."""

    name: ClassVar[str] = "org_query"

    soql: str
    tooling: bool = Field(False, description="Use the Tooling API")

    def prepare(self, context: ToolContext) -> Action:
        return self.reading(
            context, "Query", lambda cli: _reads.query_report(cli, self.soql, tooling=self.tooling), self.soql
        )


class OrgDescribe(OrgTool):
    """An object's fields, picklist values, record types and child relationships."""

    name: ClassVar[str] = "org_describe"

    sobject: str
    match: str = Field("", description="Only fields whose name or label contains this")

    def prepare(self, context: ToolContext) -> Action:
        return self.reading(
            context, f"Describe {self.sobject}", lambda cli: _reads.describe_report(cli, self.sobject, self.match)
        )


class OrgLogs(OrgTool):
    """List the org's debug logs or, with `id`, read both ends of one."""

    name: ClassVar[str] = "org_logs"

    id: str | None = Field(None, description="A log's id, or `last`")

    def prepare(self, context: ToolContext) -> Action:
        return self.reading(
            context,
            "Read debug logs",
            lambda cli: _reads.log_report(cli, self.id) if self.id else _reads.logs_report(cli),
        )


class OrgResume(OrgTool):
    """Wait for a deploy, test run or bulk job that was started earlier, and get its result."""

    name: ClassVar[str] = "org_resume"

    job_id: str

    def prepare(self, context: ToolContext) -> Action:
        backups = Backups(context.gate)
        return self.reading(context, f"Wait for job {self.job_id}", lambda cli: jobs.resume(cli, self.job_id, backups))


class OrgExport(OrgTool):
    """Save to a file either all rows of a SOQL query, as CSV, or a whole debug log."""

    name: ClassVar[str] = "org_export"
    risk: ClassVar[Risk] = "local-write"

    path: str
    soql: str | None = None
    log_id: str | None = Field(None, description="A log's id, or `last`")

    def prepare(self, context: ToolContext) -> Action:
        if bool(self.soql) == bool(self.log_id):
            raise RefusedError("takes either `soql` or `log_id`")
        location, path = context.resolve(self.path)
        if not context.shares_data and not path.lower().endswith((".csv", ".log")):
            raise RefusedError("the path must end in .csv or .log, so that share_data=false covers the file")
        cli = self.cli(context)
        fetch, what = fetching.export if self.soql else fetching.save_log, self.soql or self.log_id or ""
        title = f"Fetch {path} from {cli.target or 'the default org'}"
        # Fetching is a read. The file gets its own card, once there is something to show.
        return Action("read", title, lambda: fetch(context, cli, what, location, ordered=False), f"{title}: {what}")


class OrgRetrieve(OrgTool):
    """Fetch metadata from the org into the project's files. Give either `components` or `paths`."""

    name: ClassVar[str] = "org_retrieve"
    risk: ClassVar[Risk] = "local-write"

    components: list[str] = Field([], max_length=500, description="Such as ApexClass:Invoice, or Flow")
    paths: list[str] = Field([], max_length=500)

    def prepare(self, context: ToolContext) -> Action:
        target, paths = self.target(context), [context.resolve(path)[0] for path in self.paths]
        title = f"Retrieve {', '.join((*self.components, *self.paths))}"
        return Action("read", title, lambda: fetching.retrieve(context, self.components, paths, target, ordered=False))


TOOLS = (OrgList, OrgQuery, OrgDescribe, OrgLogs, OrgResume, OrgExport, OrgRetrieve)
