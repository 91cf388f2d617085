"""Times `analysis.log` on generated 20 MB logs, beside only splitting their lines. See docs/benchmarks.md."""

import itertools
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from codeloop_jupyter import analysis

SIZE = 20_000_000


def events(details: int) -> Iterator[str]:
    """Nested calls with a query in each, and this many of the lines that FINEST adds."""
    yield "EXECUTION_STARTED"
    for turn in itertools.count():
        names = [f"[{depth}]|01p5g00000AbCdE|Service{turn % 40}.step{depth}(List<Account>)" for depth in range(6)]
        for name in names:
            yield f"METHOD_ENTRY|{name}"
            yield from ("STATEMENT_EXECUTE|[12]", "HEAP_ALLOCATE|[12]|Bytes:24") * (details // 2)
        yield f"SOQL_EXECUTE_BEGIN|[9]|Aggregations:0|SELECT Id FROM Contact WHERE Email = 'a{turn}@example.com'"
        yield "SOQL_EXECUTE_END|[9]|Rows:1"
        yield from (f"METHOD_EXIT|{name}" for name in reversed(names))


def seconds(work: Callable[[], object]) -> float:
    """The median of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return sorted(times)[1]


def measure(title: str, details: int, path: Path) -> None:
    with path.open("w") as file:
        size = 0
        for number, event in enumerate(events(details)):
            size += file.write(f"10:00:00.0 ({number * 20_000})|{event}\n")
            if size >= SIZE:
                break
    ours = seconds(lambda: analysis.log(path).html())
    floor = seconds(lambda: [line.split("|") for line in path.read_text().split("\n")])
    print(f"{title}: {number:,} lines, {ours:.2f} CPU s; splitting them alone takes {floor:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure("FINEST", 8, Path(folder, "finest.log"))
        measure("Only calls and queries", 0, Path(folder, "fine.log"))
