"""How long the first request takes to leave, and what CodeLoop adds to an iteration, beside a bare SDK call.

    python -m benchmarks.loop_overhead

Both sides run in fresh processes against the tests' scripted server, with bytecode cached as after `pip install`.
Exits with 1 if a target is missed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import psutil

from tests.support.model_server import ModelServer, Turn

ITERATIONS = 50
ROUNDS = 3
ENDS = 10  # How many iterations count as the first, and as the last.
FIRST_REQUEST_SECONDS = 2.0
ITERATION_MS = 10.0
FILE = "".join(f"value_{number} = compute({number})\n" for number in range(80))

# What a user of each SDK would write: stream a reply, read the file that it asks for, and send everything again.
_LOOP = """
import json, pathlib, sys
tools, messages = json.loads(sys.argv[1]), [{"role": "user", "content": [{"type": "text", "text": "Read every file"}]}]
"""
BARE = {
    "claude": _LOOP
    + """
import anthropic
client = anthropic.Anthropic()
while True:
    with client.messages.stream(model="scripted", max_tokens=999, tools=tools, messages=messages) as stream:
        call = stream.get_final_message().content[-1]
    if call.type != "tool_use":
        break
    text = [{"type": "text", "text": pathlib.Path(call.input["path"]).read_text()}]
    result = {"type": "tool_result", "tool_use_id": call.id, "content": text}
    asked = {"type": "tool_use", "id": call.id, "name": call.name, "input": call.input}
    messages += [{"role": "assistant", "content": [asked]}, {"role": "user", "content": [result]}]
""",
    "openai": _LOOP
    + """
import openai
client = openai.OpenAI()
while True:
    stream = client.chat.completions.create(model="scripted", tools=tools, messages=messages, stream=True)
    parts = [part for chunk in stream for choice in chunk.choices for part in choice.delta.tool_calls or ()]
    if not parts:
        break
    function = {"name": parts[0].function.name, "arguments": "".join(part.function.arguments for part in parts)}
    text = pathlib.Path(json.loads(function["arguments"])["path"]).read_text()
    messages += [
        {"role": "assistant", "tool_calls": [{"id": parts[0].id, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": parts[0].id, "content": text},
    ]
""",
}


def cpu_seconds(process):
    """Of all its threads. Linux counts nanoseconds; psutil would round to ticks of 10 ms."""
    threads = list(Path(f"/proc/{process.pid}/task").glob("*/schedstat"))
    if threads:
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def measure(provider, arguments, folder):
    """The child's CPU and wall seconds as each of its requests arrives, and the tools that it offered."""
    marks = []

    def answer(body):
        marks.append((cpu_seconds(child), server.request_times[-1] - started))
        if len(marks) >= ITERATIONS:
            return Turn("FINAL: Read.")
        return Turn(calls=[("file_read", {"path": f"file{len(marks)}.py"})], chunk_size=12)

    with ModelServer() as server:
        server.improvise = answer
        server.context = 1_000_000
        own = ("CODELOOP_", "ANTHROPIC_", "OPENAI_", "PYTHONDONTWRITEBYTECODE")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(own)} | {
            "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
            "CODELOOP_HOME": str(folder / "home"),
            "ANTHROPIC_BASE_URL": server.url,
            "OPENAI_BASE_URL": f"{server.url}/v1",
            "ANTHROPIC_API_KEY": "not-a-key",
            "OPENAI_API_KEY": "not-a-key",
        }
        started = time.time()
        child = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder / "project", env=environment, stdout=subprocess.DEVNULL
        )
        if child.wait() or len(marks) != ITERATIONS:
            sys.exit(f"The {provider} run failed after {len(marks)} requests.")
        return marks, server.requests[0]["tools"]


def figures(rounds):
    steps = [[1000 * (later[0] - earlier[0]) for earlier, later in pairwise(marks)] for marks in rounds]
    return {
        "first request, CPU s": statistics.median(marks[0][0] for marks in rounds),
        "first request, wall s": statistics.median(marks[0][1] for marks in rounds),
        "first 10 iterations, CPU ms": statistics.median(step for run in steps for step in run[:ENDS]),
        "last 10 iterations, CPU ms": statistics.median(step for run in steps for step in run[-ENDS:]),
    }


def compare(provider, folder):
    ours = ["-m", "codeloop_jupyter", "run", "--provider", provider, "--model", "scripted"]
    ours += ["--max-iterations", str(ITERATIONS), "Read every file"]
    # A round that is not counted fills the bytecode cache.
    _, tools = measure(provider, ours, folder)
    bare = ["-c", BARE[provider], json.dumps(tools)]
    measure(provider, bare, folder)
    rounds = [[measure(provider, side, folder)[0] for side in (ours, bare)] for _ in range(ROUNDS)]
    codeloop, peer = map(figures, zip(*rounds, strict=True))
    print(f"\n{provider:<30}{'CodeLoop':>10}{'bare SDK':>10}{'ratio':>8}")
    for name, value in codeloop.items():
        print(f"{name:<30}{value:>10.2f}{peer[name]:>10.2f}{value / peer[name]:>8.2f}")
    _, first_request, early, late = codeloop.values()
    *_, peer_early, peer_late = peer.values()
    print(f"{'growth, CPU ms':<30}{late - early:>10.2f}{peer_late - peer_early:>10.2f}")
    return first_request < FIRST_REQUEST_SECONDS and max(early, late) < ITERATION_MS


def main():
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        project.mkdir()
        for number in range(ITERATIONS):
            (project / f"file{number}.py").write_text(FILE)
        met = [compare(provider, Path(scratch)) for provider in BARE]
    print(f"\nLoad average {psutil.getloadavg()[0]:.1f} on {psutil.cpu_count()} cores.")
    if not all(met):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
