"""The model's tools that change no org."""

from collections.abc import Callable
from typing import ClassVar

from pydantic import Field

from ...errors import RefusedError
from ...operations import fetch, jobs
from ...operations.backups import Backups
from ...operations.writer import connect, outcome_of
from ...safety.actions import Action, Outcome
from ...safety.policy import Risk
from ...salesforce import orgs, reads
from ...salesforce.cli import Cli
from ...salesforce.report import Report
from ..base import Tool, ToolContext
from .outcomes import for_model


class OrgTool(Tool):
    """A tool that works on the org which the user has set, or else on the one that the model names."""

    risk: ClassVar[Risk] = "read"

    org: str | None = Field(None, description="Only if the user names one")

    def target(self, context: ToolContext) -> str | None:
        if self.org and context.settings.target_org not in (None, self.org):
            raise RefusedError(f"the user has set the org to {context.settings.target_org}. Leave `org` out")
        return self.org

    def cli(self, context: ToolContext) -> Cli:
        return connect(context.gate, self.target(context))

    def reading(self, context: ToolContext, title: str, read: Callable[[Cli], Report], detail: str = "") -> Action:
        cli = self.cli(context)
        return _read_action(context, f"{title} in {cli.target_name}", lambda: outcome_of(read(cli)), detail)


def _read_action(context: ToolContext, title: str, run: Callable[[], Outcome], detail: str = "") -> Action:
    """`detail` goes on the card and into the audit log, after the title."""
    literal = f"{title}: {detail}" if detail else ""
    return for_model(Action("read", title, run, literal), context)


class OrgList(OrgTool):
    """List the Salesforce orgs that the user is logged in to. With `org`, ask that one what kind it is."""

    name: ClassVar[str] = "org_list"

    def prepare(self, context: ToolContext) -> Action:
        cli = self.cli(context)

        def run() -> Outcome:
            if self.org:
                return outcome_of(orgs.display_report(cli, context.settings.protected_orgs))
            return outcome_of(orgs.list_report(cli, context.settings.protected_orgs))

        return _read_action(context, "List orgs", run)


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
        def read(cli: Cli) -> Report:
            if self.id:
                return reads.log_report(cli, self.id)
            return reads.logs_report(cli)

        return self.reading(context, "Read debug logs", read)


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
        what = self.soql or self.log_id or ""

        def run() -> Outcome:
            if self.soql:
                return fetch.export(context.gate, cli, what, location, ordered=False)
            return fetch.save_log(context.gate, cli, what, location, ordered=False)

        # Fetching is a read. The file gets its own card, once there is something to show.
        return _read_action(context, f"Fetch {path} from {cli.target_name}", run, what)


class OrgRetrieve(OrgTool):
    """Fetch metadata from the org into the project's files. Give either `components` or `paths`."""

    name: ClassVar[str] = "org_retrieve"
    risk: ClassVar[Risk] = "local-write"

    components: list[str] = Field([], max_length=500, description="Such as ApexClass:Invoice, or Flow")
    paths: list[str] = Field([], max_length=500)

    def prepare(self, context: ToolContext) -> Action:
        target = self.target(context)
        paths = [context.resolve(path)[0] for path in self.paths]

        def run() -> Outcome:
            return fetch.retrieve(context.gate, self.components, paths, target, ordered=False)

        return _read_action(context, f"Retrieve {', '.join((*self.components, *self.paths))}", run)


TOOLS = (OrgList, OrgQuery, OrgDescribe, OrgLogs, OrgResume, OrgExport, OrgRetrieve)
