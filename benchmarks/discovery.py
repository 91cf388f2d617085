"""Times the map of the workspace on 10,000 real source files, beside Aider's repository map.

    python benchmarks/discovery.py [--source FOLDER...] [--aider-python PATH] [--files N]

The files are copied from FOLDER, by default this environment's installed packages. Each measurement is a new process,
with its imports left out of the time. It then makes a map for another task, as a kernel's next run does, for the warm
figure. Also counts how often the map holds the file that defines a named function.
"""

import argparse
import ast
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path

LIMIT_SECONDS = 120
TASK = "Make {name} report an invalid value with a clear message, and retry the request after a timeout"

MEASURE = """
import json, sys, time
from pathlib import Path
root, task, name = sys.argv[1:]
{imports}
wall, cpu = time.perf_counter(), time.process_time()
{work}
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])  # ru_maxrss would count the parent.
found = summary
task = "The parser drops the last column when a header has a comment"
warm = time.process_time()
{work}
warm = time.process_time() - warm
print(json.dumps([cpu, warm, wall, peak / 1024, found]))
"""
OURS = MEASURE.format(
    imports="""
from codeloop_jupyter.agent.context.workspace_map import discover
from codeloop_jupyter.safety.workspace import Workspace""",
    work="summary = discover(Workspace(Path(root)), task, lambda: None).summary",
)
AIDER = MEASURE.format(
    imports="""
from types import SimpleNamespace
from aider.io import InputOutput
from aider.repomap import RepoMap
model = SimpleNamespace(token_count=lambda text: len(text) / 3.2)  # Its real tokenizer would be downloaded.""",
    work="""
files = [str(path) for path in Path(root).rglob("*.py")]
repo_map = RepoMap(3000, root, model, InputOutput(pretty=False, fancy_input=False))
summary = repo_map.get_repo_map([], files, mentioned_idents={name}) or ""
""",
)


def build(sources, root, count):
    found = [(source, path) for source in sources for path in sorted(source.rglob("*.py"))]
    found = [(source, path) for source, path in found if not {"dist", "node_modules"} & {*path.parts}]
    if len(found) < count:
        sys.exit(f"There are {len(found):,} Python files, and {count:,} are needed. Pass --source.")
    copies = []
    for source, path in random.Random(0).sample(found, count):
        copy = root / f"part{sources.index(source)}" / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
        copies.append(copy)
    return copies


def questions(files, root, count):
    """Functions that one file alone defines, as (name, path)."""
    texts = {path: path.read_bytes() for path in files}
    defined = Counter(part.partition(b"(")[0][:100] for text in texts.values() for part in text.split(b"def ")[1:])
    found = []
    for path, text in texts.items():
        try:
            names = [node.name for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]
        except (SyntaxError, ValueError):
            continue
        unique = [name for name in names if "_" in name.strip("_") and defined[name.encode()] == 1]
        if unique:
            found.append((unique[-1], path.relative_to(root).as_posix()))
        if len(found) == count:
            break
    return found


def measure(label, python, program, root, asked):
    rows = []
    for name, path in asked:
        argv = [python, "-c", program, str(root), TASK.format(name=name), name]
        output = subprocess.run(argv, capture_output=True, text=True, check=True, timeout=LIMIT_SECONDS).stdout
        *figures, summary = json.loads(output.splitlines()[-1])
        rows.append((*figures, path in summary and name in summary))
    cpu, warm, wall, memory, hits = zip(*rows, strict=True)
    print(
        f"{label}: CPU {statistics.median(cpu):.2f} s (worst {max(cpu):.2f}), wall {statistics.median(wall):.2f} s, "
        f"warm CPU {statistics.median(warm):.2f} s, peak {max(memory):.0f} MiB, found {sum(hits)} of {len(hits)}",
        flush=True,
    )
    return statistics.median(cpu)


def beside_aider(python, root, asked, ours):
    for label, own in (("Aider, first run", asked[:1]), ("Aider, from its cache", asked[1:2])):
        before = sum(os.times()[2:4])
        try:
            print(f"  {measure(label, python, AIDER, root, own) / ours:.0f} times CodeLoop's CPU")
        except subprocess.TimeoutExpired:
            used = sum(os.times()[2:4]) - before
            print(f"{label}: not done after {LIMIT_SECONDS} s and {used:.0f} s of CPU, {used / ours:.0f} times ours")
            return


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, nargs="+", default=[Path(sysconfig.get_path("purelib"))])
    parser.add_argument("--aider-python", help="a Python that has aider-chat installed")
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--tasks", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        files = build(arguments.source, root, arguments.files)
        print(f"{len(files):,} files, {sum(path.stat().st_size for path in files) / 1e6:.0f} MB", flush=True)
        asked = questions(files, root, arguments.tasks)
        ours = measure("CodeLoop", sys.executable, OURS, root, asked)
        if arguments.aider_python:
            beside_aider(arguments.aider_python, root, asked, ours)


if __name__ == "__main__":
    main()
