"""The `grep` tool on 50,000 files, beside ripgrep: python -m benchmarks.grep_speed"""

import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.user import User

FILES = 50_000
REPEATS = 9
PATTERNS = ("parse_events", r"def \w+_events\(", "no_such_name")


def make_tree(root):
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghijklmnop", k=7)) for _ in range(2000)]
    lines = [f"def {a}({b}):\n    return {c}({b})\n" for a, b, c in (chance.sample(words, 3) for _ in range(5000))]
    for number in range(FILES):
        folder = root / f"package{number // 2500}/module{number // 50}"
        folder.mkdir(parents=True, exist_ok=True)
        text = "".join(chance.choices(lines, k=80))
        if number % 2000 == 0:
            text += "def parse_events(log):\n"
        (folder / f"file{number}.py").write_text(text)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(user, program, pattern):
    pairs = [
        (
            seconds(lambda: user.tool("grep", pattern=pattern)),
            seconds(lambda: subprocess.run([program, "-n", pattern, "."], capture_output=True)),
        )
        for _ in range(REPEATS)
    ]
    ours, peer = (statistics.median(column) for column in zip(*pairs, strict=True))
    print(f"/{pattern}/: {ours * 1000:.0f} ms, rg {peer * 1000:.0f} ms, {ours / peer:.2f}x")


def main():
    program = shutil.which("rg")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CODELOOP_HOME"] = str(Path(scratch, "home"))
        make_tree(Path(scratch, "project"))
        os.chdir(Path(scratch, "project"))
        user = User()
        for pattern in PATTERNS:
            compare(user, program, pattern)
        print("With no rg on PATH:")
        os.environ["PATH"] = ""
        compare(user, program, PATTERNS[0])


if __name__ == "__main__":
    main()
