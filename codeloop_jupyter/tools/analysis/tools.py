from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from ...errors import RefusedError, UsageError
from ...safety.actions import Action, Outcome
from ...safety.policy import Risk, is_likely_secret
from ...settings import home
from ..base import MAX_RESULT_BYTES, Tool, ToolContext

if TYPE_CHECKING:
    from ...analysis.markup import Result
    from ...analysis.sources import Scope

_PROJECT = "A folder of the Salesforce project, if the workspace holds several"


def scope_of(context: ToolContext) -> "Scope":
    """The workspace, without its likely secrets and CodeLoop's own folder."""
    from ...analysis.sources import Scope

    root, closed = context.workspace.root, Path(str(home()).casefold())

    def allows(location: Path) -> bool:
        if not location.is_relative_to(root) or Path(str(location).casefold()).is_relative_to(closed):
            return False
        return not is_likely_secret(context.workspace.relative(location))

    return Scope(root, allows, context.check_stop)


def _checked(context: ToolContext, path: str) -> str:
    _, relative = context.resolve(path)
    if is_likely_secret(path) or is_likely_secret(relative):
        raise RefusedError(f"{relative} is likely to hold secrets. file_read asks the user")
    return relative


def _reading(title: str, read: Callable[[], tuple[str, str]]) -> Action:
    """`read` gives a summary, and the text for the model."""

    def run() -> Outcome:
        try:
            summary, text = read()
        except UsageError as error:
            raise RefusedError(str(error)) from None
        kept = text.encode(errors="replace")[:MAX_RESULT_BYTES].decode(errors="ignore")
        is_whole = len(kept) == len(text)
        return Outcome(summary, text if is_whole else kept.rpartition("\n")[0] + "\n[Cut here.]", complete=is_whole)

    return Action("read", title, run)


def _told(result: "Result", limit: int) -> tuple[str, str]:
    return result.summary, "\n".join(line for line in result.text(limit).split("\n") if line != result.summary)


class ApexReview(Tool):
    """Statically review Apex and Lightning web components for governor limit, security and wiring faults.
    Follows calls through the whole project. Returns findings with their place, reason and fix."""

    name: ClassVar[str] = "apex_review"
    risk: ClassVar[Risk] = "read"

    paths: list[str] = Field(["."], max_length=500, description="Files or folders")
    severity: Literal["high", "medium", "low"] = Field("low", description="The least severe to report")

    def prepare(self, context: ToolContext) -> Action:
        from ...analysis import review

        paths = [_checked(context, path) for path in self.paths]
        return _reading(
            f"Review {', '.join(paths)}",
            lambda: _told(review(*paths, severity=self.severity, scope=scope_of(context)), 40),
        )


class ApexImpact(Tool):
    """Find what depends on Apex or metadata (code, components, flows, layouts, rules, permissions),
    and which Apex tests to run after changing it."""

    name: ClassVar[str] = "apex_impact"
    risk: ClassVar[Risk] = "read"

    names: list[str] = Field(
        min_length=1, max_length=500, description="Class, Class.method, Object, Object.Field or paths"
    )
    project: str | None = Field(None, description=_PROJECT)

    def prepare(self, context: ToolContext) -> Action:
        from ...analysis import impact

        names = [_checked(context, name) if "/" in name or "\\" in name else name for name in self.names]
        project = _checked(context, self.project) if self.project else None
        return _reading(
            f"Find what depends on {', '.join(names)}",
            lambda: _told(impact(*names, project=project, scope=scope_of(context)), 60),
        )


class ApexLog(Tool):
    """Summarise an Apex debug log of any size: exceptions with stacks, limits used, repeated queries, slow methods."""

    name: ClassVar[str] = "apex_log"
    risk: ClassVar[Risk] = "read"

    path: str

    def prepare(self, context: ToolContext) -> Action:
        from ...analysis import log

        path = _checked(context, self.path)

        def read() -> tuple[str, str]:
            result = log(path, scope=scope_of(context))
            return _told(result if context.shares_data else result.without_values(), 12)

        return _reading(f"Summarise the log {path}", read)


class ApexConventions(Tool):
    """Report how this project writes triggers and Apex tests: framework, naming, data factory, assertion style."""

    name: ClassVar[str] = "apex_conventions"
    risk: ClassVar[Risk] = "read"

    project: str = Field(".", description=_PROJECT)

    def prepare(self, context: ToolContext) -> Action:
        from ...analysis.conventions import conventions

        project = _checked(context, self.project)
        return _reading(
            "Read the project's conventions",
            lambda: (f"conventions of {project}", "\n".join(conventions(project, scope_of(context)))),
        )
