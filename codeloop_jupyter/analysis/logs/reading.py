"""One pass over a log's text, which pairs each event that begins something with the one that ends it."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from ...errors import UsageError

MAX_DEPTH = 5000
MAX_STACK_LINES = 30
# By the event that begins it: its kind, and the event that ends it.
_FRAMES = {
    "CODE_UNIT_STARTED": ("unit", "CODE_UNIT_FINISHED"),
    "METHOD_ENTRY": ("method", "METHOD_EXIT"),
    "CONSTRUCTOR_ENTRY": ("method", "CONSTRUCTOR_EXIT"),
    "SYSTEM_METHOD_ENTRY": ("system", "SYSTEM_METHOD_EXIT"),
    "SOQL_EXECUTE_BEGIN": ("SOQL", "SOQL_EXECUTE_END"),
    "SOSL_EXECUTE_BEGIN": ("SOSL", "SOSL_EXECUTE_END"),
    "DML_BEGIN": ("DML", "DML_END"),
    "CALLOUT_REQUEST": ("callout", "CALLOUT_RESPONSE"),
    "FLOW_START_INTERVIEW_BEGIN": ("flow", "FLOW_START_INTERVIEW_END"),
    "FLOW_ELEMENT_BEGIN": ("flow", "FLOW_ELEMENT_END"),
    "FLOW_BULK_ELEMENT_BEGIN": ("flow", "FLOW_BULK_ELEMENT_END"),
}
_QUERIES = ("SOQL", "SOSL")
_ENDS = {end for _, end in _FRAMES.values()}
_FAILURES = ("EXCEPTION_THROWN", "FATAL_ERROR", "FLOW_ELEMENT_ERROR", "VALIDATION_FAIL")
_OTHERS = ("EXECUTION_STARTED", "EXECUTION_FINISHED", "LIMIT_USAGE_FOR_NS", "VALIDATION_RULE")
_STAMP = r"\n[ \t]*\d\d?:\d\d:\d\d[.,]\d+ ?\((\d{1,18})\)\|"
_EVENT = re.compile(rf"{_STAMP}({'|'.join((*_FRAMES, *sorted(_ENDS), *_FAILURES, *_OTHERS))})\b\|?([^\n]*)")
_ANY_EVENT = re.compile(_STAMP)
_LIMIT = re.compile(r"^\s*(?:Number of|Maximum) ([^:\n]+): (\d{1,12}) out of (\d{1,12})", re.MULTILINE)
_CUT = re.compile(r"\n\*+ ?(?:Skipped (\d{1,12}) bytes|MAXIMUM DEBUG LOG SIZE REACHED)")
_LITERAL = re.compile(r"'(?:[^'\\]|\\.)*'?|(?<![\w.])-?\d[\w:.+-]*")


@dataclass(slots=True, eq=False)
class Node:
    """All the calls of one thing from one place in the tree. Times are in nanoseconds."""

    kind: str
    name: str
    count: int = 0
    total: int = 0
    children: "dict[str, Node]" = field(default_factory=dict)


@dataclass
class Record:
    root: Node = field(default_factory=lambda: Node("", ""))
    start: int = 0
    end: int = 0
    # Each call's node, depth, start and end.
    spans: list[tuple[Node, int, int, int]] = field(default_factory=list)
    # By statement, caller and line: its count, rows and time.
    statements: dict[tuple[str, str, str], list[int]] = field(default_factory=dict)
    limits: dict[tuple[str, str], tuple[int, int]] = field(default_factory=dict)
    # Each with its event, text, stack, time and line in the log.
    failures: list[tuple[str, str, tuple[str, ...], int, int]] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    levels: dict[str, str] = field(default_factory=dict)


def _name(event: str, details: str) -> str:
    """It holds no value of a record: literals, ids and the query strings of addresses are left out."""
    if event == "METHOD_ENTRY" or event == "SYSTEM_METHOD_ENTRY":
        return details.rpartition("|")[2]
    fields = details.split("|")
    if event == "CONSTRUCTOR_ENTRY":
        return f"new {fields[-1]}{fields[-2].removeprefix('<init>') if len(fields) > 1 else ''}"
    if event == "SOQL_EXECUTE_BEGIN":
        return re.sub(r"\?(?:\s*,\s*\?)+", "?", _LITERAL.sub("?", details.split("|", 2)[-1])).strip()
    if event == "SOSL_EXECUTE_BEGIN":
        return _LITERAL.sub("?", re.sub(r"\{.*\}", "?", details.partition("|")[2]))
    if event == "DML_BEGIN":
        return " ".join(part.partition(":")[2] for part in fields[1:3])
    if event == "CALLOUT_REQUEST":
        found = re.search(r"Endpoint=(callout:\w+|\w+://)(?:[^/\s]*@)?([\w.:-]*)", details)
        return found[1] + found[2] if found else "callout"
    if event == "CODE_UNIT_STARTED":
        named = [part for part in fields if not part.startswith("__sfdc_trigger")] or [""]
        return re.sub(r" for \[.*|(?<=^Validation:)(\w+):.*", r"\1", named[-1])
    return fields[-1]


def read_events(text: str, check_stop: Callable[[], None]) -> Record | None:
    """None where the text is no debug log."""
    text = f"\n{text}"
    if (first := _ANY_EVENT.search(text)) is None:
        return None
    reader = _Reader(text, int(first[1]))
    reader.record.levels = dict(re.findall(r"\b([A-Z_]+),([A-Z]+)\b", text[: first.start()].lstrip()[:400]))
    reader.read(check_stop)
    return reader.record


class _Reader:
    def __init__(self, text: str, start: int) -> None:
        self.text, self.record = text, Record(start=start, end=start)
        # Each open call's node, start, the key of the event that will end it, and its details.
        self._open: list[tuple[Node, int, str, str]] = [(self.record.root, 0, "", "")]
        self._awaited: Counter[str] = Counter()
        self._rule, self._executions, self._line, self._counted = "", 0, 0, 0

    def read(self, check_stop: Callable[[], None]) -> None:
        stack, awaited, shift, now = self._open, self._awaited, 0, self.record.start
        for number, match in enumerate(_EVENT.finditer(self.text)):
            stamp, event, details = match[1], match[2], match[3].rstrip()
            if event == "EXECUTION_STARTED" and not self._executions and int(stamp) + shift < now:
                shift = now  # Another log follows in the same file, and its clock starts again.
            now = max(now, int(stamp) + shift)
            if event in _FRAMES:
                kind, ending = _FRAMES[event]
                if kind in _QUERIES:
                    details = self._with_further_lines(details, match)
                name, siblings = _name(event, details), stack[-1][0].children
                node = siblings.get(name) or siblings.setdefault(name, Node(kind, name))
                key = ending + details.partition("|")[0] if kind in ("method", "system") else ending
                stack.append((node, now, key, details))
                awaited[key] += 1
                if len(stack) > MAX_DEPTH:
                    raise UsageError(f"The log nests calls over {MAX_DEPTH:,} deep, which Apex cannot.")
            elif event in _ENDS:
                key = event if awaited[event] else event + details.partition("|")[0]
                # An exception leaves calls without their ends.
                while awaited[key] and self._close(now, details if stack[-1][2] == key else "") != key:
                    pass
            else:
                if event == "EXCEPTION_THROWN" and stack[-1][0].kind in (*_QUERIES, "callout"):
                    self._close(now, "")  # It has failed, and may never be ended.
                self._note(event, details, now, match)
            if not number % 20_000:
                check_stop()
        self._finish(now)

    def _rest(self, match: re.Match[str]) -> str:
        """An event's lines after its first."""
        following = _ANY_EVENT.search(self.text, match.end())
        return self.text[match.end() : following.start() if following else None][:20_000]

    def _with_further_lines(self, details: str, match: re.Match[str]) -> str:
        """A dynamic query keeps the line breaks that it was written with."""
        further = _CUT.split(self._rest(match))[0].split()
        return " ".join([details, *further])

    def _close(self, now: int, ending: str) -> str:
        node, start, key, details = self._open.pop()
        self._awaited[key] -= 1
        node.count += 1
        node.total += now - start
        self.record.spans.append((node, len(self._open) - 1, start, now))
        if node.kind in ("SOQL", "SOSL", "DML"):
            rows = re.search(r"\|Rows:(\d{1,12})$", details if node.kind == "DML" else ending)
            place = node.name, self._open[-1][0].name, details.partition("|")[0].strip("[]")
            sums = self.record.statements.setdefault(place, [0, 0, 0])
            sums[:] = sums[0] + 1, sums[1] + (int(rows[1]) if rows else 0), sums[2] + now - start
        return key

    def _note(self, event: str, details: str, now: int, match: re.Match[str]) -> None:
        if event.startswith("EXECUTION"):
            self._executions = max(self._executions + (1 if event == "EXECUTION_STARTED" else -1), 0)
            while not self._executions and len(self._open) > 1:
                self._close(now, "")
            return
        if event == "VALIDATION_RULE":
            self._rule = details.rpartition("|")[2]
            return
        rest = self._rest(match)
        if event == "LIMIT_USAGE_FOR_NS":
            for name, used, allowed in _LIMIT.findall(rest):
                key = details.strip("|() "), name
                self.record.limits[key] = max(self.record.limits.get(key, (0, 0)), (int(used), int(allowed)))
            return
        self._line += self.text.count("\n", self._counted, match.end())
        self._counted = match.end()
        stack = tuple(re.findall(r"(?m)^(?:Class\.|Trigger\.|AnonymousBlock|External).*\S", rest)[:MAX_STACK_LINES])
        # What failed in a trigger is told on a later line, and in a managed package nowhere else.
        details = "; ".join([details, *re.findall(r"(?m)^caused by: .*\S", rest)])
        line = re.match(r"\[(\w+)\]\|", details)
        if not stack:
            names = [node.name for node, *_ in self._open[: -MAX_STACK_LINES - 1 : -1] if node.kind]
            stack = (
                (f"{names[0]}: line {line[1]}", *names[1:]) if names and line and line[1].isdigit() else tuple(names)
            )
        text = {"VALIDATION_FAIL": f"Validation rule {self._rule}", "FLOW_ELEMENT_ERROR": f"Flow error: {details}"}
        self.record.failures.append(
            (event, text.get(event, details[line.end() if line else 0 :]), stack, now, self._line)
        )

    def _finish(self, now: int) -> None:
        record = self.record
        cuts = [match[1] for match in _CUT.finditer(self.text)]
        if skipped := sum(int(size) for size in cuts if size):
            record.gaps.append(f"Salesforce skipped {skipped:,} bytes of it")
        if None in cuts:
            record.gaps.append("it reached the maximum size")
        has_ended = any(event == "FATAL_ERROR" for event, *_ in record.failures)
        if None not in cuts and not has_ended and (self._executions or len(self._open) > 1):
            record.gaps.append("it ends before the transaction does")
        record.end = now
        while len(self._open) > 1:
            self._close(now, "")
