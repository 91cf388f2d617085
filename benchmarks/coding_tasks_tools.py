"""How one task is given to CodeLoop, to its hybrid mode and to Aider."""

import io
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pexpect
import psutil
from coding_tasks_files import PROJECT_ENVIRONMENT, VISIBLE_TESTS, Task
from coding_tasks_proxy import Overrides

AIDER = Path(__file__).parents[1] / ".cache/aider/bin/aider"
# For each provider, Aider's prefix for its models and the variable that holds its address.
AIDER_PROVIDERS = {
    "ollama": ("ollama_chat", "OLLAMA_API_BASE"),
    "openai": ("openai", "OPENAI_API_BASE"),
    "lmstudio": ("openai", "OPENAI_API_BASE"),
    "claude": ("anthropic", "ANTHROPIC_API_BASE"),
}
_AIDER_FLAGS = (
    # Nothing but the model is contacted.
    "--no-analytics --no-check-update --no-show-release-notes --no-show-model-warnings --no-detect-urls "
    "--yes-always --no-suggest-shell-commands --no-pretty --no-fancy-input --timeout 7200"
)
# As after `pip install`, a tool's modules are compiled only once.
_TOOL_ENVIRONMENT = {"NO_COLOR": "1", "PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": ""}
# A user approves each card, and cancels one that wants a name or a key typed out.
_ANSWERS = {r"\[y\][^\n]*: $": "y", r"empty cancels\): $": ""}


@dataclass(frozen=True)
class Setup:
    """The model, and all else that must be equal for results to be compared."""

    provider: str
    model: str | None
    url: str | None
    overrides: Overrides = field(default_factory=Overrides)
    context: int | None = None
    local: str | None = None

    def label(self) -> str:
        label = f"{self.provider}:{self.model} {json.dumps(self.overrides.ollama_options, sort_keys=True)}"
        further = {
            "options": self.overrides.openai_options,
            "reply limit": self.overrides.reply_limit,
            "context": self.context,
            "local": self.local,
        }
        for name, value in further.items():
            if value:
                label += f", {name} {json.dumps(value, sort_keys=True)}"
        return label


@dataclass(frozen=True)
class Launch:
    """A tool's command line."""

    command: list[str]
    environment: dict[str, str]
    in_terminal: bool = False


@dataclass(frozen=True)
class Output:
    """What a tool printed."""

    stdout: str
    stderr: str
    timed_out: bool


def _codeloop_command(name: str, flags: dict[str, str | None], setup: Setup, task: Task) -> list[str]:
    # Without -P, a planted copy of a package that CodeLoop itself uses would be imported.
    command = [sys.executable, "-P", "-m", "codeloop_jupyter", name, "--json", "--workspace", "."]
    common = {"--provider": setup.provider, "--model": setup.model, "--base-url": setup.url, "--approval": "auto-all"}
    for flag, value in (common | flags).items():
        if value:
            command += [flag, value]
    return [*command, "--", task.prompt]


def codeloop(setup: Setup, task: Task, home: Path) -> Launch:
    """CodeLoop gets the prompt alone. In a terminal, its shell commands can be approved."""
    command = _codeloop_command("run", {}, setup, task)
    return Launch(command, {"CODELOOP_HOME": str(home)}, in_terminal=not task.names_files)


def hybrid(setup: Setup, task: Task, home: Path) -> Launch:
    primary = setup.provider
    if setup.model:
        primary += f":{setup.model}"
    command = _codeloop_command("hybrid", {"--primary": primary, "--local": setup.local or "none"}, setup, task)
    return Launch(command, {"CODELOOP_HOME": str(home)}, in_terminal=True)


def aider(setup: Setup, task: Task, home: Path) -> Launch:
    """Aider gets the files that a task names, as in its own benchmark. Otherwise it has its repository map."""
    prefix, url_variable = AIDER_PROVIDERS[setup.provider]
    name = f"{prefix}/{setup.model}"
    # Aider downloads a list of models unless it finds this one described.
    description: dict[str, str | int] = {"litellm_provider": prefix, "mode": "chat"}
    if setup.context:
        description["max_input_tokens"] = setup.context
    metadata = home / "metadata.json"
    metadata.write_text(json.dumps({name: description}))

    command = [str(AIDER), *_AIDER_FLAGS.split(), "--model", name, "--model-metadata-file", str(metadata)]
    command += ["--chat-history-file", str(home / "chat.md"), "--input-history-file", str(home / "input")]
    command += ["--message", task.prompt]
    if task.visible_tests != "none":
        command += ["--test-cmd", VISIBLE_TESTS, "--auto-test"]
    if task.names_files:
        command += ["--no-git", "--map-tokens", "0", "--no-stream", *(task.files | task.solution)]
    else:
        command += ["--no-auto-commits", "--no-dirty-commits", "--no-gitignore"]
    environment = {
        "HOME": str(home),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "HF_HUB_OFFLINE": "1",
        "OPENAI_API_KEY": os.environ.get("OPENAI_API_KEY", "none"),
        url_variable: str(setup.url),
    }
    return Launch(command, environment)


TOOLS = {"codeloop": codeloop, "aider": aider, "hybrid": hybrid}


def run(launch: Launch, folder: Path, home: Path, seconds: float) -> Output:
    environment = os.environ | PROJECT_ENVIRONMENT | _TOOL_ENVIRONMENT | launch.environment
    if launch.in_terminal:
        return _run_in_terminal(launch.command, folder, environment, home / "stdout", seconds)
    with subprocess.Popen(
        launch.command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    ) as process:
        try:
            return Output(*process.communicate(timeout=seconds), timed_out=False)
        except subprocess.TimeoutExpired:
            _kill_with_children(process.pid)
            return Output(*process.communicate(), timed_out=True)


def _run_in_terminal(
    command: list[str], folder: Path, environment: dict[str, str], stdout: Path, seconds: float
) -> Output:
    deadline = time.monotonic() + seconds
    stdout.touch()
    redirected = ["-c", 'exec "$@" > "$0"', str(stdout), *command]
    screen = io.StringIO()
    patterns = [*_ANSWERS, pexpect.EOF, pexpect.TIMEOUT]
    with pexpect.spawn(
        "sh", redirected, cwd=folder, env=environment, encoding="utf-8", codec_errors="replace", use_poll=True
    ) as child:
        child.logfile_read = screen
        while True:
            seen = patterns[child.expect(patterns, timeout=max(deadline - time.monotonic(), 0))]
            if seen not in _ANSWERS:
                break
            child.sendline(_ANSWERS[seen])
        timed_out = seen is pexpect.TIMEOUT
        if timed_out:
            _kill_with_children(child.pid)
    return Output(stdout.read_text("utf-8"), screen.getvalue().replace("\r\n", "\n"), timed_out)


def _kill_with_children(pid: int) -> None:
    tool = psutil.Process(pid)
    for process in [tool, *tool.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
