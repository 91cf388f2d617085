"""The task benchmark's own machinery, against a scripted model."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.model_server import Turn

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
REQUEST = {"model": "scripted", "stream": True, "messages": [{"role": "user", "content": "Go"}]}
TASKS = """
[sign]
project = "calc"
prompt = "The sum is wrong"
visible_tests = "fail"
faults = [{ path = "calc.py", search = "a + b", replace = "a - b" }]
test = "import calc; assert calc.add(2, 3) == 5;"

[projects.calc]
neighbours = "assert calc.ZERO == 0"
files."calc.py" = "ZERO = 0\\ndef add(a, b): return a + b\\n"
files."test_calc.py" = "import calc\\ndef test_add(): assert calc.add(1, 1) == 2\\n"
"""
FIX = ("file_write", {"path": "calc.py", "content": "ZERO = 0\ndef add(a, b): return a + b\n", "overwrite": True})


@pytest.fixture
def proxies(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("coding_tasks_proxy")


def benchmark(root, model, *flags, tasks=TASKS):
    (root / "tasks.toml").write_text(tasks)
    command = [sys.executable, BENCHMARKS / "coding_tasks.py", "--tasks", "tasks.toml", "--results", "results.jsonl"]
    command += ["--tools", "codeloop", "--provider", "openai", "--model", "scripted", "--base-url", f"{model.url}/v1"]
    return subprocess.run([*command, *flags], capture_output=True, text=True)


def test_the_proxy_limits_a_reply_and_counts_it(proxies, model):
    model.script("Hello there.")
    with proxies.counting_proxy(f"{model.url}/v1", proxies.Overrides(reply_limit=50)) as proxy:
        httpx.post(f"{proxy.url}/chat/completions", json=REQUEST | {"max_tokens": 900}).raise_for_status()
    (count,) = proxy.counts
    assert model.requests[0]["max_tokens"] == 50
    assert count["output_tokens"] > 0
    assert count["estimated_requests"] == 0


def test_a_hang_up_reaches_the_server_and_the_request_still_counts(proxies, model):
    model.script(Turn("word " * 5000, delay=0.05))
    with proxies.counting_proxy(f"{model.url}/v1", proxies.Overrides()) as proxy:
        with httpx.stream("POST", f"{proxy.url}/chat/completions", json=REQUEST) as reply:
            next(reply.iter_lines())
        assert model.disconnected.wait(60)
    (count,) = proxy.counts
    assert count["input_tokens"] > 0
    assert count["estimated_requests"] == 1


def test_running_totals_count_a_reply_that_was_cut_short(proxies):
    events = [{"timings": {"cache_n": 100, "prompt_n": 20, "predicted_n": tokens}} for tokens in (1, 2, 3)]
    count = proxies.counted(b"{}", "".join(f"data: {json.dumps(event)}\n\n" for event in events))
    assert count == {"requests": 1, "input_tokens": 120, "output_tokens": 3, "estimated_requests": 0}


@pytest.mark.slow
def test_a_shell_command_is_approved_and_a_result_is_not_run_again(root, model):
    model.script(Turn(calls=[FIX]), Turn(calls=[("bash", {"command": "python -m pytest -q"})]), "FINAL: Fixed.")
    for _ in range(2):
        done = benchmark(root, model)
        assert "| codeloop | 1 of 1 | 3 |" in done.stdout, done.stderr
    assert len(model.requests) == 3
    assert "1 passed" in model.requests[2]["messages"][-1]["content"]


@pytest.mark.slow
def test_running_out_of_time_is_recorded(root, model):
    model.script(Turn("word " * 5000, delay=0.05))
    done = benchmark(root, model, "--time-limit", "0.5")
    result = json.loads((root / "results.jsonl").read_text())
    assert (result["timed_out"], result["passed"], result["counts"]["estimated_requests"]) == (True, False, 1)
    assert "ran out of time" in done.stdout


def test_a_fault_that_cannot_be_planted_is_refused(root, model):
    done = benchmark(root, model, tasks=TASKS.replace('search = "a + b"', 'search = "a * b"'))
    assert done.returncode == 1
    assert "sign needs 'a * b' exactly once in calc.py" in done.stderr
