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
from ..run import Run
from ..turn import Turn
from . import apex, outline
from .discovery import Project
from .record import Check

_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_PARSED_EXACTLY = ("py", "pyi", "json", "toml", "yaml", "yml", "xml")


def _text(context: ToolContext, path: str) -> str:
    try:
        return TextFile(context, path).text
    except (RefusedError, OSError):
        return ""


def syntax(run: Run, project: Project, changed: Sequence[str]) -> Iterator[Check]:
    """Reads the files as they are now, since the user may have edited a proposal."""
    found: dict[str, str | None] = {}
    for path in changed:
        text = _text(run.context, path)
        if outline.ending_of(path) in _PARSED_EXACTLY:
            found[path] = introduced_error(path, None, text).removeprefix("This introduces a syntax error: ")
        else:
            found[path] = outline.syntax_doubt(path, text)
    errors = "; ".join(f"{path}: {error}" for path, error in found.items() if error)
    parsed = sum(error is not None for error in found.values())
    unchecked = ", ".join(path for path, error in found.items() if error is None)
    summary = "; ".join(
        filter(None, (plural(parsed, "file") * bool(parsed), unchecked and f"no parser for {unchecked}"))
    )
    yield Check("Syntax", "failed" if errors else "passed" if parsed else "not run", errors or summary)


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
        yield Check.of("Tests", turn.outcomes()[0], command)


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
