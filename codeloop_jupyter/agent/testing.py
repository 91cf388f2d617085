"""A project's tests: the command that runs them, and what a run of them showed."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from ..errors import RefusedError
from ..messages import ToolCall
from ..safety.actions import Outcome
from ..settings import Settings
from ..text import one_line
from ..tools import ToolContext, find, why_off
from ..tools.bash import MAX_TIMEOUT
from ..tools.textfile import TextFile
from .context.outline import LANGUAGES, ending_of

_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_TEST_FILE = re.compile(r"(^|/)(__tests__/|tests?/|test_|conftest\.py)|(_test|[a-z]Tests?|\.test|\.spec)\.\w+$")
# A test runner as the command, not as an argument of `pip install` or `grep`.
_RUNS_TESTS = re.compile(
    r"(?:^|[;&|(])\s*(?:\w+=\S*\s+|(?:uv|poetry|pipenv) run\s+|npx\s+|timeout \S+\s+)*(?:\S*/)?"
    r"(?:python[\d.]*(?: -\w)* -m (?:pytest|unittest)|pytest|tox|nox|jest|vitest|mocha|rspec"
    r"|(?:npm|pnpm|yarn)(?: run)? test|(?:cargo|go|make|dotnet|gradlew?|mvn)(?: -\S+)* test|sf apex run test)"
    r"(?![\w.-])(?P<rest>.*)",
    re.MULTILINE,
)
_RUNS_NONE = re.compile(r" (?:--version|--help|-h|--collect-only|--co|--listTests|--no-run)\b")
_NO_TESTS = re.compile(r"^=* ?(Ran 0 tests|no tests ran) in ", re.MULTILINE)
_COUNT = re.compile(r"\b[1-9]\d* (?:passed|failed|errors?)\b")
_APEX_COUNTS = re.compile(r"(?P<passed>[\d,]+) of (?P<all>[\d,]+) tests? passed")
_FAILED_TEST = re.compile(r"^(?:FAILED|ERROR|FAIL):? (\S+)", re.MULTILINE)


@dataclass(frozen=True)
class TestResult:
    """What CodeLoop itself saw of one run of the tests."""

    command: str
    verdict: Literal["passed", "failed", "found no tests", "did not finish", "gave no clear result"]
    # Such as "1 failed, 12 passed", where the runner printed that.
    counts: str = ""
    # The names of the tests that failed, where the runner printed them.
    failures: frozenset[str] = frozenset()

    def __str__(self) -> str:
        text = f"`{one_line(self.command, 80)}` {self.verdict}"
        if self.counts:
            text += f" ({self.counts})"
        return text


def is_test_file(path: str) -> bool:
    return _TEST_FILE.search(path) is not None


def call_for_tests(command: str) -> ToolCall:
    return ToolCall.of("bash", command=command, timeout=MAX_TIMEOUT)


def why_tests_cannot_run(context: ToolContext) -> str:
    bash = find("bash", context)
    if bash is None:
        return "the `tools` setting leaves out bash"
    return why_off(bash, context.settings)


def command_for_tests(context: ToolContext, files: Sequence[str], changed: Sequence[str]) -> str:
    """The project's own command for the kind of code that changed. Empty where it has none."""
    if context.settings.test_command:
        return context.settings.test_command
    paths = {*files, *changed}
    commands = _commands_by_language(context, paths)
    languages = [LANGUAGES[ending].name for ending in map(ending_of, changed) if ending in LANGUAGES]
    own = [commands[language] for language in languages if language in commands]
    if own:
        return " && ".join(dict.fromkeys(own))
    if re.search(r"^test\s*:", _text(context, "Makefile"), re.MULTILINE):
        return "make test"
    if "sfdx-project.json" in paths:
        return ""  # Its `npm test` covers its components only.
    return next(iter(commands.values()), "")


def _commands_by_language(context: ToolContext, paths: set[str]) -> dict[str, str]:
    commands = {}
    if any(map(_PYTHON_TEST.search, paths)):
        # Without -B, Python takes old bytecode for current after an edit that keeps a file's size and second.
        runner = "pytest -q -p no:cacheprovider" if find_spec("pytest") else "unittest discover"
        commands["Python"] = f"python -B -m {runner}"
    if _has_npm_tests(context):
        commands["JavaScript"] = commands["TypeScript"] = f"CI=true {_package_manager(paths)} test"
    if "Cargo.toml" in paths:
        commands["Rust"] = "cargo test"
    if "go.mod" in paths:
        commands["Go"] = "go test ./..."
    if "pom.xml" in paths:
        commands["Java"] = "mvn -q test"
    elif "gradlew" in paths:
        commands["Java"] = "./gradlew test"
    return commands


def _has_npm_tests(context: ToolContext) -> bool:
    try:
        script = json.loads(_text(context, "package.json"))["scripts"]["test"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
    return "no test specified" not in str(script)


def _package_manager(paths: set[str]) -> str:
    if "pnpm-lock.yaml" in paths:
        return "pnpm"
    if "yarn.lock" in paths:
        return "yarn"
    return "npm"


def _text(context: ToolContext, path: str) -> str:
    try:
        return TextFile(context, path).text
    except (RefusedError, OSError):
        return ""


def result_of_tests(call: ToolCall, outcome: Outcome, settings: Settings) -> TestResult | None:
    """None where the call was no run of tests, or never began."""
    if call.name.startswith("org_"):
        return result_of_apex_tests(call.name, outcome)
    was_killed = outcome.summary.startswith("killed")
    if call.name != "bash" or (outcome.exit_status is None and not was_killed):
        return None
    command = json.loads(call.arguments)["command"]
    runner = _RUNS_TESTS.search(command)
    if not runner and command != settings.test_command:
        return None
    if runner and _RUNS_NONE.search(runner["rest"]):
        return None
    if was_killed:
        return TestResult(command, "did not finish")
    if _NO_TESTS.search(outcome.output) and outcome.exit_status in (0, 5):
        return TestResult(command, "found no tests")

    last_counts = [counts for counts in map(_COUNT.findall, outcome.output.splitlines()[-8:]) if counts]
    counts = ", ".join(last_counts[-1]) if last_counts else ""
    if outcome.exit_status or re.search("failed|error", counts):
        return TestResult(command, "failed", counts, frozenset(_FAILED_TEST.findall(outcome.output)))
    # After `pytest | tail` or `pytest; ls`, the exit status is another program's.
    hides_status = runner and (re.search(r"[|;]", runner["rest"]) or command[runner.end() :].strip())
    has_earlier_failures = re.search("failed|error", " ".join(_COUNT.findall(outcome.output)))
    if hides_status and (has_earlier_failures or not counts):
        return TestResult(command, "gave no clear result")
    return TestResult(command, "passed", counts)


def result_of_apex_tests(tool: str, outcome: Outcome) -> TestResult | None:
    """Of a test run or a deployment in an org."""
    counts = _APEX_COUNTS.search(outcome.summary)
    if counts is None:
        return None
    if counts["all"] == "0":
        return TestResult(tool, "found no tests")
    if counts["passed"] != counts["all"]:
        return TestResult(tool, "failed", counts[0])
    if outcome.status != "ok":  # Cancelled, or refused for its coverage.
        return TestResult(tool, "gave no clear result", counts[0])
    return TestResult(tool, "passed", counts[0])
