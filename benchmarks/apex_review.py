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

CATEGORIES = {
    "performance": ("OperationWithLimitsInLoop", "OperationWithHighCostInLoop", "AvoidNonRestrictiveQueries"),
    "security": (
        *("ApexSOQLInjection", "ApexCRUDViolation", "ApexSharingViolations"),
        *("ApexInsecureEndpoint", "ApexSuggestUsingNamedCred", "ApexBadCrypto"),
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


def measure(command: list[str], statuses: tuple[int, ...]) -> tuple[float, float, dict]:
    """CPU seconds, peak megabytes, and the JSON that it printed."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdout=output, stderr=errors, env=ENVIRONMENT)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            sys.exit(f"{command[0]} failed: {errors.read().decode()[-2000:]}")
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, json.load(output)


def ours(folder: Path) -> tuple[float, float, dict]:
    command = [sys.executable, "-m", "codeloop_jupyter", "review", str(folder), "--json", "--rules", ",".join(RULES)]
    return measure(command, (0, 1))


def pmd(program: str, folder: Path) -> tuple[float, float, dict]:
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
    for rule in (rule for rule in (*RULES, "ParseError") if mine[rule] or theirs[rule]):
        only_mine, only_theirs = unmatched(mine[rule], theirs[rule]), unmatched(theirs[rule], mine[rule])
        print(f"| {rule} | {len(mine[rule]) - len(only_mine)} | {len(only_mine)} | {len(only_theirs)} |")
    for tool, first, second in (("CodeLoop", mine, theirs), ("PMD", theirs, mine)) if listed else ():
        for path, line in unmatched(first[listed], second[listed]):
            print(f"only {tool}: {path}:{line}")


def scaling(files: list[Path]) -> None:
    """The same code two and four times over, each copy with class names of its own."""
    names = {file.stem.lower() for file in files}
    with tempfile.TemporaryDirectory() as folder:
        for copy in range(1, 5):
            for file in files:
                text = file.read_text(errors="replace")
                text = re.sub(r"\w+", lambda m, copy=copy: f"{m[0]}{copy}" if m[0].lower() in names else m[0], text)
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
        return scaling(files)
    rounds = [(ours(arguments.folder), pmd(arguments.pmd, arguments.folder)) for _ in range(arguments.rounds)]
    mine, theirs = (sorted(runs, key=lambda run: run[0])[len(runs) // 2] for runs in zip(*rounds, strict=True))
    print(f"CodeLoop: {mine[0]:.1f} CPU s, {mine[1]:.0f} MB")
    print(f"PMD {theirs[2]['pmdVersion']}: {theirs[0]:.1f} CPU s, {theirs[1]:.0f} MB")
    print(f"PMD takes {theirs[0] / mine[0]:.1f}× the time and {theirs[1] / mine[1]:.1f}× the memory")
    return compare(mine[2], theirs[2], arguments.list)


if __name__ == "__main__":
    main()
