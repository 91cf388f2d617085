"""Compares `codeloop review` with PMD 7 on one code base: time, memory and findings. See docs/benchmarks.md."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

CATEGORIES = {
    "performance": ("OperationWithLimitsInLoop", "OperationWithHighCostInLoop", "AvoidNonRestrictiveQueries"),
    "security": (
        "ApexSOQLInjection",
        "ApexCRUDViolation",
        "ApexSharingViolations",
        "ApexInsecureEndpoint",
        "ApexSuggestUsingNamedCred",
        "ApexBadCrypto",
    ),
    "errorprone": ("AvoidHardcodingId", "EmptyCatchBlock", "AvoidDirectAccessTriggerMap"),
    "bestpractices": ("ApexUnitTestClassShouldHaveAsserts", "ApexUnitTestShouldNotUseSeeAllDataTrue"),
}
RULES = {rule: f"category/apex/{name}.xml/{rule}" for name, rules in CATEGORIES.items() for rule in rules}
# The two point at different parts of one statement.
LINES_APART = 2
# As after `pip install`, Python's files are compiled only once.
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}

Places = dict[str, set[tuple[Path, int]]]


class Run(NamedTuple):
    """A program's CPU time, its peak memory and the JSON that it printed."""

    seconds: float
    megabytes: float
    report: dict


def measure(command: list[str], statuses: tuple[int, ...]) -> Run:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdout=output, stderr=errors, env=ENVIRONMENT)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            sys.exit(f"{command[0]} failed: {errors.read().decode()[-2000:]}")
        return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, json.load(output))


def ours(folder: Path) -> Run:
    command = [sys.executable, "-m", "codeloop_jupyter", "review", str(folder), "--json", "--rules", ",".join(RULES)]
    return measure(command, (0, 1))


def pmd(program: str, folder: Path) -> Run:
    options = ["--no-cache", "--no-progress", "--no-fail-on-error", "-f", "json", "-R", ",".join(RULES.values())]
    return measure([program, "check", *options, "-d", str(folder)], (0, 4))


def unmatched(places: set[tuple[Path, int]], others: set[tuple[Path, int]]) -> list[tuple[Path, int]]:
    near = range(-LINES_APART, LINES_APART + 1)
    return sorted((path, line) for path, line in places if not any((path, line + step) in others for step in near))


def compare(our_report: dict, pmd_report: dict, listed: str | None) -> None:
    mine: Places = defaultdict(set)
    theirs: Places = defaultdict(set)
    for finding in our_report["findings"]:
        mine[finding["rule"]].add((Path(finding["path"]).resolve(), finding["line"]))
    for file in pmd_report["files"]:
        for violation in file["violations"]:
            theirs[violation["rule"]].add((Path(file["filename"]).resolve(), violation["beginline"]))
    print("\n| Rule | Both | Only CodeLoop | Only PMD |\n|---|--:|--:|--:|")
    for rule in (*RULES, "ParseError"):
        if not mine[rule] and not theirs[rule]:
            continue
        only_mine = unmatched(mine[rule], theirs[rule])
        only_theirs = unmatched(theirs[rule], mine[rule])
        print(f"| {rule} | {len(mine[rule]) - len(only_mine)} | {len(only_mine)} | {len(only_theirs)} |")
    if not listed:
        return
    for tool, first, second in (("CodeLoop", mine, theirs), ("PMD", theirs, mine)):
        for path, line in unmatched(first[listed], second[listed]):
            print(f"only {tool}: {path}:{line}")


def renamed(code: str, names: set[str], number: int) -> str:
    def numbered(word: re.Match[str]) -> str:
        if word[0].lower() in names:
            return f"{word[0]}{number}"
        return word[0]

    return re.sub(r"\w+", numbered, code)


def median_run(runs: list[Run]) -> Run:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def scaling(files: list[Path]) -> None:
    """The same code two and four times over, each copy with class names of its own."""
    names = {file.stem.lower() for file in files}
    with tempfile.TemporaryDirectory() as folder:
        for copy in range(1, 5):
            for file in files:
                text = renamed(file.read_text(errors="replace"), names, copy)
                Path(folder, f"{file.stem}{copy}{file.suffix}").write_text(text)
            if copy != 3:
                seconds, megabytes, _ = ours(Path(folder))
                print(f"{copy}× the code: {seconds:.1f} CPU s, {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of Apex")
    parser.add_argument("--pmd", default="pmd", help="PMD 7's program")
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many runs is shown")
    parser.add_argument("--list", metavar="RULE", help="list where the two disagree on a rule")
    parser.add_argument("--scaling", action="store_true", help="measure growth with size instead")
    arguments = parser.parse_args()
    files = [path for path in arguments.folder.rglob("*") if path.suffix in (".cls", ".trigger")]
    lines = sum(file.read_bytes().count(b"\n") for file in files)
    print(f"{len(files):,} files, {lines:,} lines")
    ours(Path(__file__).parents[1] / "notebooks" / "rentals")
    if arguments.scaling:
        scaling(files)
        return
    our_runs = []
    pmd_runs = []
    for _ in range(arguments.rounds):
        our_runs.append(ours(arguments.folder))
        pmd_runs.append(pmd(arguments.pmd, arguments.folder))
    mine = median_run(our_runs)
    theirs = median_run(pmd_runs)
    print(f"CodeLoop: {mine.seconds:.1f} CPU s, {mine.megabytes:.0f} MB")
    print(f"PMD {theirs.report['pmdVersion']}: {theirs.seconds:.1f} CPU s, {theirs.megabytes:.0f} MB")
    time_ratio = theirs.seconds / mine.seconds
    memory_ratio = theirs.megabytes / mine.megabytes
    print(f"PMD takes {time_ratio:.1f}× the time and {memory_ratio:.1f}× the memory")
    compare(mine.report, theirs.report, arguments.list)


if __name__ == "__main__":
    main()
