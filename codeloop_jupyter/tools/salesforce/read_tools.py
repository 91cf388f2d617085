"""The model's tools that change no org."""

from collections.abc import Callable
from typing import ClassVar

from pydantic import Field

from ...errors import RefusedError
from ...operations import fetch, jobs
from ...operations.backups import Backups
from ...operations.writer import connect, outcome_of
from ...safety.actions import Action
from ...safety.policy import Risk
from ...salesforce import orgs, reads
from ...salesforce.cli import Cli
from ...salesforce.report import Report
from ..base import Tool, ToolContext
from .outcomes import for_model


class OrgTool(Tool):
    risk: ClassVar[Risk] = "read"

    org: str | None = Field(None, description="Only if the user names one")

    def target(self, context: ToolContext) -> str | None:
        if self.org and context.settings.target_org not in (None, self.org):
            raise RefusedError(f"the user has set the org to {context.settings.target_org}. Leave `org` out")
        return self.org

    def cli(self, context: ToolContext) -> Cli:
        return connect(context.gate, self.target(context))

    def reading(self, context: ToolContext, title: str, read: Callable[[Cli], Report], literal: str = "") -> Action:
        cli = self.cli(context)
        title = f"{title} in {cli.target or 'the default org'}"
        action = Action("read", title, lambda: outcome_of(read(cli)), literal and f"{title}: {literal}")
        return for_model(action, context)


class OrgList(OrgTool):
    """List the Salesforce orgs that the user is logged in to. With `org`, ask that one what kind it is."""

    name: ClassVar[str] = "org_list"

    def prepare(self, context: ToolContext) -> Action:
        report, cli = orgs.display_report if self.org else orgs.list_report, self.cli(context)
        action = Action("read", "List orgs", lambda: outcome_of(report(cli, context.settings.protected_orgs)))
        return for_model(action, context)


class OrgQuery(OrgTool):
    """Run a SOQL query. You see the first rows only, so use COUNT(), GROUP BY and LIMIT."""

    name: ClassVar[str] = "org_query"

    soql: str
    tooling: bool = Field(False, description="Use the Tooling API")

    def prepare(self, context: ToolContext) -> Action:
        return self.reading(
            context, "Query", lambda cli: reads.query_report(cli, self.soql, tooling=self.tooling), self.soql
        )


class OrgDescribe(OrgTool):
    """An object's fields, picklist values, record types and child relationships."""

    name: ClassVar[str] = "org_describe"

    sobject: str
    match: str = Field("", description="Only fields whose name or label contains this")

    def prepare(self, context: ToolContext) -> Action:
        return self.reading(
            context, f"Describe {self.sobject}", lambda cli: reads.describe_report(cli, self.sobject, self.match)
        )


class OrgLogs(OrgTool):
    """List the org's debug logs or, with `id`, read both ends of one."""

    name: ClassVar[str] = "org_logs"

    id: str | None = Field(None, description="A log's id, or `last`")

    def prepare(self, context: ToolContext) -> Action:
        return self.reading(
            context,
            "Read debug logs",
            lambda cli: reads.log_report(cli, self.id) if self.id else reads.logs_report(cli),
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
        save, what = fetch.export if self.soql else fetch.save_log, self.soql or self.log_id or ""
        title = f"Fetch {path} from {cli.target or 'the default org'}"
        # Fetching is a read. The file gets its own card, once there is something to show.
        action = Action(
            "read", title, lambda: save(context.gate, cli, what, location, ordered=False), f"{title}: {what}"
        )
        return for_model(action, context)


class OrgRetrieve(OrgTool):
    """Fetch metadata from the org into the project's files. Give either `components` or `paths`."""

    name: ClassVar[str] = "org_retrieve"
    risk: ClassVar[Risk] = "local-write"

    components: list[str] = Field([], max_length=500, description="Such as ApexClass:Invoice, or Flow")
    paths: list[str] = Field([], max_length=500)

    def prepare(self, context: ToolContext) -> Action:
        target, paths = self.target(context), [context.resolve(path)[0] for path in self.paths]
        title = f"Retrieve {', '.join((*self.components, *self.paths))}"
        action = Action(
            "read", title, lambda: fetch.retrieve(context.gate, self.components, paths, target, ordered=False)
        )
        return for_model(action, context)


TOOLS = (OrgList, OrgQuery, OrgDescribe, OrgLogs, OrgResume, OrgExport, OrgRetrieve)
