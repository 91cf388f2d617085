"""Gives coding tasks to CodeLoop and to Aider on one model. See docs/benchmarks.md."""

import argparse
import json
import os
import sys
import tempfile
import time
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import psutil
from coding_tasks_files import SetUpError, Task, check_task, lay_out, load_tasks, passes
from coding_tasks_proxy import COUNTS, Overrides, counting_proxy
from coding_tasks_tools import AIDER, AIDER_PROVIDERS, TOOLS, Setup, run

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Result:
    """One attempt, as a line of the results file."""

    setup: str
    tool: str
    task: str
    passed: bool
    counts: dict[str, int]
    transcript: str
    seconds: dict[str, float] = field(default_factory=dict)
    timed_out: bool = False
    version: int = FORMAT_VERSION


class Stopwatch:
    """Seconds since the last lap. Laps add up to the true totals, also when tasks run side by side."""

    def __init__(self, server_pid: int | None) -> None:
        self._server_pid = server_pid
        self._last = self._now()

    def _now(self) -> dict[str, float]:
        times = os.times()
        now = {"wall": time.monotonic(), "tool CPU": times.children_user + times.children_system}
        if self._server_pid:
            server = psutil.Process(self._server_pid)
            family = [server, *server.children(recursive=True)]
            now["server CPU"] = sum(sum(process.cpu_times()[:4]) for process in family)
        return now

    def lap(self) -> dict[str, float]:
        before = self._last
        self._last = self._now()
        return {name: round(self._last[name] - seconds, 1) for name, seconds in before.items()}


def attempt(tool: str, setup: Setup, seconds: float, task: Task) -> Result:
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as home_name:
        folder = Path(scratch)
        home = Path(home_name)
        lay_out(task, folder)
        if setup.url:
            with counting_proxy(setup.url, setup.overrides) as proxy:
                output = run(TOOLS[tool](replace(setup, url=proxy.url), task, home), folder, home, seconds)
            counts = proxy.counts
        else:
            output = run(TOOLS[tool](setup, task, home), folder, home, seconds)
            counts = own_counts(output.stdout)

        transcript = output.stderr + output.stdout
        if not counts and not output.timed_out:
            raise SetUpError(f"{tool} got no reply from the model on {task.name}:\n{transcript}")
        if not counts:
            counts = [{"estimated_requests": 1}]
        totals = {name: sum(count.get(name, 0) for count in counts) for name in COUNTS}
        return Result(setup.label(), tool, task.name, passes(task, folder), totals, transcript, {}, output.timed_out)


def own_counts(document: str) -> list[dict[str, int]]:
    """CodeLoop's counts, for a provider that has no address to put a proxy in front of."""
    try:
        return list(json.loads(document)["usage"])
    except (ValueError, KeyError):
        return []


def progress(result: Result) -> str:
    verdict = "passed" if result.passed else "failed"
    if result.timed_out:
        verdict += ", out of time"
    counts = result.counts
    return (
        f"{result.tool} {result.task}: {verdict}; {counts['requests']} requests, "
        f"{counts['input_tokens']:,} tokens in, {counts['output_tokens']:,} out, {result.seconds['wall']:.0f} s"
    )


def report(results: list[Result]) -> str:
    clocks = [name for name in results[0].seconds if all(name in result.seconds for result in results)]
    heading = ["tool", "passed", *(name.replace("_", " ") for name in COUNTS), *(f"{name} s" for name in clocks)]
    rows = [heading, ["---"] * len(heading)]
    notes = []
    for tool in dict.fromkeys(result.tool for result in results):
        own = [result for result in results if result.tool == tool]
        failed = [result.task for result in own if not result.passed]
        timed_out = [result.task for result in own if result.timed_out]
        totals = [sum(result.counts.get(name, 0) for result in own) for name in COUNTS]
        seconds = [sum(result.seconds[name] for result in own) for name in clocks]
        rows.append([tool, f"{len(own) - len(failed)} of {len(own)}", *(f"{n:,.0f}" for n in [*totals, *seconds])])
        notes.append(f"{tool} failed: {', '.join(failed) or 'none'}")
        if timed_out:
            notes.append(f"{tool} ran out of time, and was judged on what it had written: {', '.join(timed_out)}")
    if any(result.counts.get("estimated_requests") for result in results):
        notes.append("An estimated request ended with no report of its tokens, so the totals are not exact.")
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", *notes])


def option(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    return name, json.loads(value)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--provider", required=True)
    add("--model")
    add("--base-url", help="the model's server; tokens are counted at a proxy in front of it")
    add("--tools", nargs="+", choices=list(TOOLS), default=["codeloop", "aider"])
    add("--tasks", type=Path, default=Path(__file__).with_suffix(".toml"), help="a file of tasks")
    add("--only", nargs="+", metavar="TASK")
    add("--results", type=Path, default=Path(".cache/coding_tasks.jsonl"), help="what it holds is not run again")
    for server in ("ollama", "openai"):
        add(f"--{server}-option", type=option, action="append", default=[], metavar="NAME=JSON", help="for every tool")
    add("--reply-limit", type=int, metavar="TOKENS", help="the longest reply, for every tool")
    add("--time-limit", type=float, default=900, metavar="SECONDS", help="for each attempt")
    add("--context", type=int, metavar="TOKENS", help="the model's context window, which Aider cannot find out")
    add("--local", metavar="PROVIDER:MODEL", help="hybrid's local model")
    add("--jobs", type=int, default=1, help="how many tasks run side by side")
    add("--server-pid", type=int, help="a local server, whose CPU time is then reported")
    given = parser.parse_args()
    if not given.base_url and (given.reply_limit or given.ollama_option or given.openai_option):
        parser.error("The proxy sets the reply limit and the options, and it needs --base-url")
    if "aider" in given.tools and not (given.base_url and given.model and given.provider in AIDER_PROVIDERS):
        parser.error(
            f"Aider needs --base-url, --model and one of {', '.join(AIDER_PROVIDERS)}; or use --tools codeloop"
        )
    if "aider" in given.tools and not AIDER.exists():
        parser.error("Aider is missing: python -m venv .cache/aider && .cache/aider/bin/pip install aider-chat")
    return given


def chosen_tasks(path: Path, names: list[str] | None) -> list[Task]:
    tasks = {task.name: task for task in load_tasks(path)}
    unknown = [name for name in names or [] if name not in tasks]
    if unknown:
        raise SetUpError(f"There is no task named {', '.join(unknown)}. The tasks are {', '.join(tasks)}.")
    return [tasks[name] for name in names or tasks]


def stored_results(path: Path, setup: Setup) -> list[Result]:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    return [Result(**row) for row in rows if row["version"] == FORMAT_VERSION and row["setup"] == setup.label()]


def main() -> None:
    given = arguments()
    tasks = chosen_tasks(given.tasks, given.only)
    for task in tasks:
        check_task(task)
    overrides = Overrides(dict(given.ollama_option), dict(given.openai_option), given.reply_limit)
    setup = Setup(given.provider, given.model, given.base_url, overrides, given.context, given.local)
    names = {task.name for task in tasks}
    results = [result for result in stored_results(given.results, setup) if result.task in names]

    for tool in given.tools:
        done = {result.task for result in results if result.tool == tool}
        waiting = [task for task in tasks if task.name not in done]
        stopwatch = Stopwatch(given.server_pid)
        with ThreadPool(given.jobs) as pool, given.results.open("a", encoding="utf-8") as file:
            attempts = pool.imap_unordered(partial(attempt, tool, setup, given.time_limit), waiting)
            for number, untimed in enumerate(attempts, start=len(done) + 1):
                result = replace(untimed, seconds=stopwatch.lap())
                results.append(result)
                print(json.dumps(asdict(result)), file=file, flush=True)
                print(f"[{number}/{len(tasks)}] {progress(result)}", file=sys.stderr)
    print(report(results))


if __name__ == "__main__":
    try:
        main()
    except SetUpError as error:
        sys.exit(str(error))
