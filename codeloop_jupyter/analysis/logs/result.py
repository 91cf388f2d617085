"""A log's summary."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ...redaction import redact
from ...text import plural
from ..markup import Result
from . import showing
from .model import Call, Failure, Limit, Repeat, Span, Timing
from .reading import Node, Record

FORMAT_VERSION = 1
_NANOSECONDS = 1e6
_MAX_SPANS = 1500
_TYPED = re.compile(r"(?:[\w.]+Exception|Flow error)(?:: |$)")


@dataclass(frozen=True, repr=False)
class Log(Result):
    path: str
    duration_ms: float
    # Why the log is not whole. Empty where it is.
    gaps: tuple[str, ...]
    levels: dict[str, str]
    calls: tuple[Call, ...]
    # By their own time, longest first.
    methods: tuple[Timing, ...]
    limits: tuple[Limit, ...]
    repeated: tuple[Repeat, ...]
    exceptions: tuple[Failure, ...]
    _spans: tuple[Span, ...] = field(default=())

    @staticmethod
    def of(path: str, record: Record) -> "Log":
        calls, duration = tuple(_calls(record.root)), record.end - record.start
        repeated = [
            Repeat(text, caller, int(line) if line.isdecimal() and len(line) < 9 else None, count, rows, _ms(time))
            for (text, caller, line), (count, rows, time) in record.statements.items()
            if count > 1
        ]
        limits = [Limit(*key, *amounts) for key, amounts in record.limits.items()]
        wide = [span for span in record.spans if (span[3] - span[2]) * 2000 >= duration and span[1] < showing.MAX_LANES]
        spans = (
            Span(node.kind, node.name, depth, _ms(start - record.start), _ms(end - record.start))
            for node, depth, start, end in sorted(wide, key=lambda span: span[2] - span[3])[:_MAX_SPANS]
        )
        return Log(
            path,
            _ms(duration),
            tuple(record.gaps),
            record.levels,
            calls,
            _timings(calls),
            tuple(sorted(limits, key=lambda limit: -limit.used / (limit.allowed or 1))),
            tuple(sorted(repeated, key=lambda repeat: -repeat.count)),
            _failures(record),
            tuple(spans),
        )

    @property
    def truncated(self) -> bool:
        return bool(self.gaps)

    @property
    def failed(self) -> bool:
        return any(failure.fatal for failure in self.exceptions)

    @property
    def summary(self) -> str:
        counts: Counter[str] = Counter()
        for timing in self.methods:
            counts[timing.kind] += timing.count
        fatal = [f"failed with {failure.type}" for failure in self.exceptions if failure.fatal][:1]
        facts = (
            f"{self.duration_ms:,.0f} ms",
            plural(counts["SOQL"], "query", "queries"),
            plural(counts["DML"], "DML statement"),
            *fatal,
            *["truncated"] * self.truncated,
        )
        return f"{self.path.rpartition('/')[2]}: {', '.join(facts)}"

    def without_values(self) -> "Log":
        """Only exceptions' messages can hold the values of records."""
        return replace(self, exceptions=tuple(replace(each, message=_without_values(each)) for each in self.exceptions))

    def text(self, limit: int = 15) -> str:
        return showing.as_text(self, limit)

    def html(self) -> str:
        return showing.as_html(self, self._spans)

    def to_dict(self) -> dict[str, Any]:
        lists = ("limits", "exceptions", "repeated", "methods", "calls")
        facts = ("path", "duration_ms", "failed", "truncated", "gaps", "levels")
        return (
            {"version": FORMAT_VERSION}
            | {name: getattr(self, name) for name in facts}
            | {name: [asdict(row) for row in getattr(self, name)] for name in lists}
        )


def _ms(nanoseconds: int) -> float:
    return round(nanoseconds / _NANOSECONDS, 3)


def _calls(root: Node) -> Iterator[Call]:
    pending = [(node, 0) for node in reversed(root.children.values())]
    while pending:
        node, depth = pending.pop()
        own = node.total - sum(child.total for child in node.children.values())
        yield Call(depth, node.kind, node.name, node.count, _ms(node.total), _ms(own))
        pending += [(child, depth + 1) for child in reversed(node.children.values())]


def _timings(calls: tuple[Call, ...]) -> tuple[Timing, ...]:
    sums: dict[tuple[str, str], tuple[int, float, float]] = {}
    above: list[tuple[str, str]] = []
    open_now: Counter[tuple[str, str]] = Counter()
    for call in calls:
        while len(above) > call.depth:
            open_now[above.pop()] -= 1
        key = call.kind, call.name
        count, total, own = sums.get(key, (0, 0.0, 0.0))
        # The time of a recursive call is already in that of the outer one.
        sums[key] = count + call.count, total + (0 if open_now[key] else call.total_ms), own + call.self_ms
        above.append(key)
        open_now[key] += 1
    timings = (Timing(*key, count, round(total, 3), round(own, 3)) for key, (count, total, own) in sums.items())
    return tuple(sorted(timings, key=lambda timing: -timing.self_ms))


def _failures(record: Record) -> tuple[Failure, ...]:
    """The fatal ones first. An exception that is thrown and then ends the transaction counts once."""
    found: dict[tuple[str, tuple[str, ...]], Failure] = {}
    fatal: set[str] = set()
    last = None
    for event, text, stack, at, line in record.failures:
        if event == "FATAL_ERROR":
            if text in fatal:  # Salesforce writes it again for each code unit that it ends.
                continue
            fatal.add(text)
            if last and last[0] == text:
                thrown = found.pop(last)
                found |= {last: replace(thrown, count=thrown.count - 1)} if thrown.count > 1 else {}
                stack = stack if ", column " in "".join(stack[:1]) else thrown.stack
            last = None
        key = f"!{text}" if event == "FATAL_ERROR" else text, stack
        if known := found.get(key):
            found[key] = replace(known, count=known.count + 1)
        else:
            kind, _, message = (
                text.partition(": ") if event == "VALIDATION_FAIL" or _TYPED.match(text) else ("Error", "", text)
            )
            found[key] = Failure(
                kind, redact(message[:2000]), stack, event == "FATAL_ERROR", 1, _ms(at - record.start), line
            )
        last = key if event == "EXCEPTION_THROWN" else last
    return tuple(sorted(found.values(), key=lambda failure: not failure.fatal))


def _without_values(failure: Failure) -> str:
    if failure.type == "System.LimitException":
        return failure.message
    codes = re.findall(r"first error: ([A-Z_]+),", failure.message)
    return " ".join([*codes[:1], "[message withheld: share_data is off]"]) if failure.message else ""
