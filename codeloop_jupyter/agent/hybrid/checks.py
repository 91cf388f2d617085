"""Stage 6: syntax, and the project's own tests. Another check is one function and a place in CHECKS."""

from collections.abc import Callable, Iterator, Sequence

from ...errors import RefusedError
from ...events import Notice
from ...text import plural
from ...tools import ToolContext
from ...tools.syntax import introduced_error
from ...tools.textfile import TextFile
from ..context import outline
from ..context.workspace_map import Project
from ..run import Run
from ..testing import call_for_tests, command_for_tests, why_tests_cannot_run
from . import apex, changes
from .record import Check

_PARSED_EXACTLY = ("py", "pyi", "json", "toml", "yaml", "yml", "xml")


def _text(context: ToolContext, path: str) -> str:
    try:
        return TextFile(context, path).text
    except (RefusedError, OSError):
        return ""


def _syntax_error(path: str, text: str) -> str | None:
    """None where there is no parser."""
    if outline.ending_of(path) in _PARSED_EXACTLY:
        return introduced_error(path, None, text).removeprefix("This introduces a syntax error: ")
    return outline.syntax_doubt(path, text)


def _had_syntax_error(run: Run, path: str) -> bool:
    old = changes.text_before(run.gate, path)
    return bool(old and _syntax_error(path, old))


def syntax(run: Run, project: Project, changed: Sequence[str]) -> Iterator[Check]:
    """Reads the files as they are now, since the user may have edited a proposal."""
    errors = []
    gaps = []
    for path in changed:
        error = _syntax_error(path, _text(run.context, path))
        if error is None:
            gaps.append(f"no parser for {path}")
        elif error and not path.endswith(".py") and _had_syntax_error(run, path):
            gaps.append(f"{path} did not parse before either ({error})")  # Perhaps a template, or a newer dialect.
        elif error:
            errors.append(f"{path}: {error}")
    parsed = len(changed) - len(gaps)
    if errors:
        yield Check("Syntax", "failed", "; ".join(errors))
    elif parsed:
        yield Check("Syntax", "passed", "; ".join([plural(parsed, "file"), *gaps]))
    else:
        yield Check("Syntax", "not run", "; ".join(gaps))


def tests(run: Run, project: Project, changed: Sequence[str]) -> Iterator[Check]:
    command = command_for_tests(run.context, project.files, changed)
    if not command:
        if not any(map(apex.is_apex, changed)):
            yield Check("Tests", "not run", "no test command was found; the setting test_command names one")
        return
    reason = why_tests_cannot_run(run.context)
    if reason:
        yield Check("Tests", "not run", reason)
        return
    (outcome,) = run.execute([call_for_tests(command)])
    if run.last_test and run.last_test.verdict == "found no tests":
        yield Check("Tests", "not run", f"{command} found none")
    else:
        yield Check.of("Tests", outcome, command)


CHECKS: tuple[Callable[[Run, Project, Sequence[str]], Iterator[Check]], ...] = (
    syntax,
    apex.static_review,
    tests,
    apex.impacted_tests,
)


def run_checks(run: Run, project: Project, changed: Sequence[str]) -> Iterator[Check]:
    for check in (result for step in CHECKS for result in step(run, project, changed)):
        text = f"{check.name} {check.status}: {check.summary}"
        run.trace.show(Notice(text, "error" if check.status == "failed" else "info"))
        yield check
