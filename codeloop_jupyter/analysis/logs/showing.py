"""A log's summary as text, and as HTML with a timeline."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ...text import one_line
from ..markup import badge, box, folded, heading, label, muted, picture, plain, shortened, table
from .model import Call, Failure, Limit, Span

if TYPE_CHECKING:
    from .result import Log

MAX_LANES = 14
_WIDTH, _LANE, _TOP = 900, 19, 22
_RED, _AMBER, _GREY = "#c62828", "#a85f00", "#808890"
_COLOURS = {
    "unit": "#546e7a",
    "method": "#1f6fb5",
    "SOQL": "#2e7d32",
    "SOSL": "#00796b",
    "DML": _AMBER,
    "callout": "#ad1457",
    "flow": "#6a4fb3",
    "system": "#6d6d6d",
}


def _notes(log: "Log") -> Iterator[str]:
    if log.gaps:
        yield f"The log is truncated: {', and '.join(log.gaps)}. Counts and times are lower bounds."
    if log.levels and not log.levels.get("APEX_CODE", "").startswith("FINE"):
        yield "Methods are logged only with Apex Code at FINE or above."
    if not log.limits:
        yield "The log does not say what limits were used. That needs Apex Profiling at INFO or above."


def _main_calls(log: "Log", limit: int) -> list[Call]:
    """The longest rows of the tree, in their order. No row is longer than its parent, so the tree stays whole."""
    longest = sorted(range(len(log.calls)), key=lambda row: (-log.calls[row].total_ms, row))[:limit]
    return [log.calls[row] for row in sorted(longest)]


def _used(log: "Log") -> list[Limit]:
    return [limit for limit in log.limits if limit.used]


def _limit_name(limit: Limit) -> str:
    return limit.name if limit.namespace == "default" else f"{limit.name} ({limit.namespace})"


def _place(caller: str, line: int | None) -> str:
    return f"{caller}, line {line}" if line else caller


def _failure_title(failure: Failure) -> str:
    return ": ".join(filter(None, (failure.type, failure.message))) + f" (×{failure.count})" * (failure.count > 1)


def as_text(log: "Log", limit: int) -> str:
    sections = {
        "Exceptions": [
            f"{'FATAL ' * each.fatal}{one_line(_failure_title(each), 500)} (log line {each.log_line})"
            + "".join(f"\n    at {one_line(frame, 200)}" for frame in each.stack[:10])
            for each in log.exceptions
        ],
        "Limits used": [f"{_limit_name(each)}: {each.used:,} of {each.allowed:,}" for each in _used(log)],
        "Repeated": [
            f"{each.count:,}× {one_line(each.statement, 300)}\n    in {one_line(_place(each.caller, each.line), 200)}"
            f"; {each.rows:,} rows, {each.total_ms:,.1f} ms"
            for each in log.repeated
        ],
        "Time (own, total)": [
            f"{each.self_ms:9,.1f} {each.total_ms:9,.1f} ms  {each.count:,}× {one_line(each.name, 160)}"
            for each in log.methods
        ],
    }
    tree = [
        f"{call.total_ms:9,.1f} ms  {'  ' * call.depth}{one_line(call.name, 120)}"
        + f" ×{call.count:,}" * (call.count > 1)
        for call in _main_calls(log, 2 * limit)
    ]
    lines = [log.summary, *_notes(log)]
    for title, rows in (*((title, shortened(rows, limit)) for title, rows in sections.items()), ("Call tree", tree)):
        lines += ["", title, *(f"  {row}" for row in rows)] if rows else []
    return "\n".join(lines)


def as_html(log: "Log", spans: Iterable[Span]) -> str:
    failures = (
        (
            badge("fatal", _RED) if each.fatal else badge("thrown", _AMBER),
            "<br>".join((plain(_failure_title(each)), *(f"<code>{plain(frame)}</code>" for frame in each.stack))),
            str(each.log_line),
        )
        for each in log.exceptions
    )
    limits = ((plain(_limit_name(each)), f"{each.used:,} of {each.allowed:,}", _gauge(each)) for each in _used(log))
    repeats = (
        (
            f"{each.count:,}",
            f"<code>{_cut(each.statement)}</code>",
            _cut(_place(each.caller, each.line)),
            f"{each.rows:,}",
        )
        for each in log.repeated
    )
    timings = (
        (f"{each.self_ms:,.1f}", f"{each.total_ms:,.1f}", f"{each.count:,}", _cut(each.name)) for each in log.methods
    )
    tree = (
        (f"{call.total_ms:,.1f}", f"{call.count:,}", _indented(call.depth, _cut(call.name)))
        for call in _main_calls(log, 120)
    )
    return "".join(
        (
            heading(log.summary),
            *(f"<p>{muted(plain(note))}</p>" for note in _notes(log)),
            _timeline(log, list(spans)),
            folded("Exceptions", table(("", "Exception and stack", "Log line"), failures, 20), is_open=True),
            folded("Limits used", table(("Limit", "Used", ""), limits), is_open=True),
            folded("Repeated queries and DML", table(("Times", "Statement", "In", "Rows"), repeats, 20), is_open=True),
            folded("Time by method", table(("Own ms", "Total ms", "Calls", "Method"), timings, 30)),
            folded("Call tree", table(("Total ms", "Calls", "Call"), tree)),
        )
    )


def _cut(text: str) -> str:
    return plain(one_line(text, 240))


def _indented(depth: int, html: str) -> str:
    return f'<div style="padding-left:{min(depth, 40) * 14}px">{html}</div>'


def _gauge(limit: Limit) -> str:
    share = limit.used / (limit.allowed or 1)
    colour = _RED if share >= 0.9 else _AMBER if share >= 0.6 else _COLOURS["SOQL"]
    bar = f'<div style="width:{max(min(share, 1) * 160, 2):.0f}px;height:10px;background-color:{colour}"></div>'
    return f'<div style="width:160px;border:1px solid {_GREY}" title="{share:.0%}">{bar}</div>'


def _timeline(log: "Log", spans: list[Span]) -> str:
    if not spans or not log.duration_ms:
        return ""
    scale, bottom = _WIDTH / log.duration_ms, _TOP + _LANE * (max(span.depth for span in spans) + 1)
    shapes = []
    for tick in range(5):
        text, anchor = f"{log.duration_ms * tick / 4:,.0f} ms", {0: "start", 4: "end"}.get(tick, "middle")
        shapes.append(label(_WIDTH * tick / 4, 12, text, _GREY, anchor=anchor))
    for span in spans:
        x, y, width = span.start_ms * scale, _TOP + span.depth * _LANE, (span.end_ms - span.start_ms) * scale
        shapes += [
            box(x, y, max(width - 0.5, 0.6), _LANE - 2, _COLOURS[span.kind]),
            label(x + 4, y + 12, span.name, room=width - 6),
        ]
    shapes += [box(min(each.at_ms * scale, _WIDTH - 2), 16, 2, bottom - 14, _RED) for each in log.exceptions[:50]]
    shown = {kind: colour for kind, colour in _COLOURS.items() if any(span.kind == kind for span in spans)}
    for place, (kind, colour) in enumerate((shown | ({"exception": _RED} if log.exceptions else {})).items()):
        shapes += [box(place * 90, bottom + 9, 10, 10, colour), label(place * 90 + 14, bottom + 18, kind, _GREY)]
    return picture(_WIDTH, bottom + 24, shapes, "Timeline of the transaction")
