"""Stage 6: syntax, and the project's own tests. Another check is one function and a place in CHECKS."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec

from ...errors import RefusedError
from ...events import Notice
from ...messages import ToolCall
from ...text import plural
from ...tools import ToolContext, find, why_off
from ...tools.bash import MAX_TIMEOUT
from ...tools.syntax import introduced_error
from ...tools.textfile import TextFile
from ..context import outline
from ..run import Run
from ..turn import Turn
from . import apex, changes
from .discovery import Project
from .record import Check

_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_NO_TESTS = re.compile(r"^(Ran 0 tests|no tests ran) in ", re.MULTILINE)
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


def syntax(run: Run, project: Project, changed: Sequence[str]) -> Iterator[Check]:
    """Reads the files as they are now, since the user may have edited a proposal."""
    errors, gaps = [], []
    for path in changed:
        error = _syntax_error(path, _text(run.context, path))
        if error is None:
            gaps.append(f"no parser for {path}")
        elif (
            error
            and not path.endswith(".py")
            and (old := changes.text_before(run.gate, path))
            and _syntax_error(path, old)
        ):
            gaps.append(f"{path} did not parse before either ({error})")  # Perhaps a template, or a newer dialect.
        elif error:
            errors.append(f"{path}: {error}")
    parsed = len(changed) - len(gaps)
    summary = "; ".join(errors or [plural(parsed, "file")] * bool(parsed) + gaps)
    yield Check("Syntax", "failed" if errors else "passed" if parsed else "not run", summary)


def _npm(context: ToolContext, files: set[str]) -> str:
    try:
        script = json.loads(_text(context, "package.json"))["scripts"]["test"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
    tool = "pnpm" if "pnpm-lock.yaml" in files else "yarn" if "yarn.lock" in files else "npm"
    return "" if "no test specified" in str(script) else f"CI=true {tool} test"


def command_for_tests(context: ToolContext, project: Project, changed: Sequence[str]) -> str:
    """The project's own command for the kind of code that changed. Empty where it has none."""
    if context.settings.test_command:
        return context.settings.test_command
    files = {*project.files, *changed}
    runner = "pytest -q -p no:cacheprovider" if find_spec("pytest") else "unittest discover"
    npm = _npm(context, files)
    by_language = {
        "Python": f"python -m {runner}" * any(map(_PYTHON_TEST.search, files)),
        "JavaScript": npm,
        "TypeScript": npm,
        "Rust": "cargo test" * ("Cargo.toml" in files),
        "Go": "go test ./..." * ("go.mod" in files),
        "Java": "mvn -q test" if "pom.xml" in files else "./gradlew test" * ("gradlew" in files),
    }
    languages = [outline.LANGUAGES[end][0] for end in map(outline.ending_of, changed) if end in outline.LANGUAGES]
    if own := dict.fromkeys(filter(None, map(by_language.get, languages))):
        return " && ".join(own)
    if re.search(r"^test\s*:", _text(context, "Makefile"), re.MULTILINE):
        return "make test"
    # A Salesforce project's `npm test` covers its components only.
    return "" if "sfdx-project.json" in files else next(filter(None, by_language.values()), "")


def tests(run: Run, project: Project, changed: Sequence[str]) -> Iterator[Check]:
    command, bash = command_for_tests(run.context, project, changed), find("bash", run.context)
    if not command:
        if not any(map(apex.is_apex, changed)):
            yield Check("Tests", "not run", "no test command was found; the setting test_command names one")
    elif off := why_off(bash, run.context.settings) if bash else "the `tools` setting leaves out bash":
        yield Check("Tests", "not run", off)
    else:
        call = ToolCall("check_tests", "bash", json.dumps({"command": command, "timeout": MAX_TIMEOUT}))
        turn = Turn(run.gate, run.context, [call])
        turn.run()
        (outcome,) = turn.outcomes()
        found_none = _NO_TESTS.search(outcome.content) and outcome.summary.startswith(("exit 0", "exit 5"))
        yield Check("Tests", "not run", f"{command} found none") if found_none else Check.of("Tests", outcome, command)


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
