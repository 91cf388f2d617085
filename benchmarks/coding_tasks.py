"""Gives twenty small coding tasks to CodeLoop and to Aider on one model. See docs/task-benchmark.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import psutil
from coding_tasks_proxy import COUNTS, counting_proxy
from coding_tasks_tools import AIDER, AIDER_PROVIDERS, TOOLS, Model

FORMAT_VERSION = 1
TEST_SECONDS = 60


class NoReplyError(Exception):
    """A fault of the set-up, which must not count as a failed task."""


@dataclass(frozen=True)
class Task:
    name: str
    prompt: str
    test: str
    solution: dict[str, str]
    files: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    # The provider, the model and its options. Results are only compared within one set-up.
    setup: str
    tool: str
    task: str
    passed: bool
    counts: dict[str, int]
    transcript: str
    seconds: dict[str, float] = field(default_factory=dict)
    version: int = FORMAT_VERSION


def load_tasks(path: Path) -> list[Task]:
    tables = tomllib.loads(path.read_text("utf-8"))
    return [Task(name, **table) for name, table in tables.items() if name != "version"]


def write_files(folder: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, "utf-8")


def passes(task: Task, folder: Path) -> bool:
    # The last line shows that the model's code did not end the test early with status 0.
    command = [sys.executable, "-E", "-B", "-c", f"{task.test}\nprint('\\nall passed')"]
    with suppress(subprocess.TimeoutExpired):
        ran = subprocess.run(command, cwd=folder, input=b"", capture_output=True, timeout=TEST_SECONDS, check=False)
        return ran.stdout.splitlines()[-1:] == [b"all passed"]
    return False


def check_tasks(tasks: list[Task]) -> None:
    for task in tasks:
        with tempfile.TemporaryDirectory() as scratch:
            for files, expected in ((task.files, False), (task.solution, True)):
                write_files(Path(scratch), files)
                if passes(task, Path(scratch)) != expected:
                    sys.exit(f"The test of {task.name} must fail at first, and pass with its solution.")


class Stopwatch:
    """Seconds since the last lap. Laps add up to the true totals, also when tasks run side by side."""

    def __init__(self, server_pid: int | None) -> None:
        self._server = psutil.Process(server_pid) if server_pid else None
        self._last = self._now()

    def _now(self) -> dict[str, float]:
        now = {"wall": time.monotonic(), "tool CPU": sum(os.times()[2:4])}
        if self._server:
            family = [self._server, *self._server.children(recursive=True)]
            now["server CPU"] = sum(sum(process.cpu_times()[:4]) for process in family)
        return now

    def lap(self) -> dict[str, float]:
        before, self._last = self._last, self._now()
        return {name: round(self._last[name] - seconds, 1) for name, seconds in before.items()}


def attempt(tool: str, model: Model, task: Task) -> Result:
    with (
        tempfile.TemporaryDirectory() as scratch,
        tempfile.TemporaryDirectory() as home,
        counting_proxy(model.url, model.ollama_options) if model.url else nullcontext() as proxy,
    ):
        write_files(Path(scratch), task.files)
        proxied = replace(model, url=proxy.url) if proxy else model
        launch = TOOLS[tool](proxied, task.prompt, list(task.files | task.solution), Path(home))
        environment = os.environ | launch.environment
        ran = subprocess.run(
            launch.command, cwd=scratch, env=environment, input="", capture_output=True, text=True, check=False
        )
        counts = proxy.counts if proxy else own_counts(ran.stdout)
        if not counts:
            raise NoReplyError(f"{tool} got no reply from the model on {task.name}:\n{ran.stderr}{ran.stdout}")
        totals = {name: sum(count[name] for count in counts) for name in COUNTS}
        return Result(model.setup(), tool, task.name, passes(task, Path(scratch)), totals, ran.stderr + ran.stdout)


def own_counts(document: str) -> list[dict[str, int]]:
    """CodeLoop's counts, for a provider that has no address to put a proxy in front of."""
    with suppress(ValueError, KeyError):
        return list(json.loads(document)["usage"])
    return []


def report(results: list[Result]) -> str:
    clocks = [name for name in results[0].seconds if all(name in result.seconds for result in results)]
    heading = ["tool", "passed", *(name.replace("_", " ") for name in COUNTS), *(f"{name} s" for name in clocks)]
    rows, failures = [heading, ["---"] * len(heading)], []
    for tool in dict.fromkeys(result.tool for result in results):
        own = [result for result in results if result.tool == tool]
        totals = (sum((result.counts | result.seconds)[name] for result in own) for name in (*COUNTS, *clocks))
        rows.append([tool, f"{sum(result.passed for result in own)} of {len(own)}", *(f"{n:,.0f}" for n in totals)])
        failures.append(f"{tool} failed: {', '.join(result.task for result in own if not result.passed) or 'none'}")
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", *failures])


def option(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    return name, json.loads(value)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--provider", required=True)
    add("--model")
    add("--base-url", help="the model's server; tokens are counted at a proxy in front of it")
    add("--tools", nargs="+", choices=list(TOOLS), default=list(TOOLS))
    add("--tasks", type=Path, default=Path(__file__).with_suffix(".toml"), help="a file of tasks")
    add("--only", nargs="+", metavar="TASK")
    add("--results", type=Path, default=Path(".cache/coding_tasks.jsonl"), help="what it holds is not run again")
    add("--ollama-option", type=option, action="append", default=[], metavar="NAME=VALUE", help="set for both tools")
    add("--jobs", type=int, default=1, help="how many tasks run side by side")
    add("--server-pid", type=int, help="a local server, whose CPU time is then reported")
    given = parser.parse_args()
    if "aider" in given.tools and not (given.base_url and given.model and given.provider in AIDER_PROVIDERS):
        parser.error(
            f"Aider needs --base-url, --model and one of {', '.join(AIDER_PROVIDERS)}; or use --tools codeloop"
        )
    if "aider" in given.tools and not AIDER.exists():
        parser.error("Aider is missing: python -m venv .cache/aider && .cache/aider/bin/pip install aider-chat")
    return given


def main() -> None:
    given = arguments()
    tasks = {task.name: task for task in load_tasks(given.tasks)}
    if unknown := set(given.only or ()) - set(tasks):
        sys.exit(f"There is no task named {', '.join(sorted(unknown))}. The tasks are {', '.join(tasks)}.")
    chosen = [tasks[name] for name in given.only or tasks]
    check_tasks(chosen)

    model = Model(given.provider, given.model, given.base_url, dict(sorted(given.ollama_option)))
    given.results.parent.mkdir(parents=True, exist_ok=True)
    given.results.touch()
    stored = map(json.loads, given.results.read_text("utf-8").splitlines())
    results = [Result(**row) for row in stored if (row["version"], row["setup"]) == (FORMAT_VERSION, model.setup())]

    for tool in given.tools:
        done = {result.task for result in results if result.tool == tool}
        stopwatch = Stopwatch(given.server_pid)
        with ThreadPool(given.jobs) as pool, given.results.open("a", encoding="utf-8") as file:
            for result in pool.imap_unordered(partial(attempt, tool, model), [t for t in chosen if t.name not in done]):
                results.append(replace(result, seconds=stopwatch.lap()))
                print(json.dumps(asdict(results[-1])), file=file, flush=True)
                print(f"{tool} {result.task}: {'passed' if result.passed else 'failed'}", file=sys.stderr)
    print(report([result for result in results if tasks.get(result.task) in chosen]))


if __name__ == "__main__":
    try:
        main()
    except NoReplyError as error:
        sys.exit(str(error))
