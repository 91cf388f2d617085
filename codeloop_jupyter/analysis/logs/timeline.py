"""Draws a transaction: time runs to the right, and each call stands below its caller."""

from collections.abc import Iterator, Sequence

from ..svg import box, drawing, label
from .model import Failure, Span

_WIDTH = 900
_LANE_HEIGHT = 19
_AXIS_HEIGHT = 22
_GREY = "#808890"
_COLOURS = {
    "unit": "#546e7a",
    "method": "#1f6fb5",
    "SOQL": "#2e7d32",
    "SOSL": "#00796b",
    "DML": "#a85f00",
    "callout": "#ad1457",
    "flow": "#6a4fb3",
    "system": "#6d6d6d",
    "exception": "#c62828",
}


def timeline(duration_ms: float, spans: Sequence[Span], failures: Sequence[Failure]) -> str:
    pixels_per_ms = _WIDTH / duration_ms
    bottom = _AXIS_HEIGHT + _LANE_HEIGHT * (max(span.depth for span in spans) + 1)
    shapes = list(_axis(duration_ms))
    for span in spans:
        x = span.start_ms * pixels_per_ms
        y = _AXIS_HEIGHT + span.depth * _LANE_HEIGHT
        width = (span.end_ms - span.start_ms) * pixels_per_ms
        shapes.append(box(x, y, max(width - 0.5, 0.6), _LANE_HEIGHT - 2, _COLOURS[span.kind]))
        shapes.append(label(x + 4, y + 12, span.name, room=width - 6))
    kinds = {span.kind for span in spans}
    for failure in failures[:50]:
        x = min(failure.at_ms * pixels_per_ms, _WIDTH - 2)
        shapes.append(box(x, 16, 2, bottom - 14, _COLOURS["exception"]))
        kinds.add("exception")
    shapes += _legend(kinds, bottom)
    return drawing(_WIDTH, bottom + 24, shapes)


def _axis(duration_ms: float) -> Iterator[str]:
    for quarter, anchor in enumerate(("start", "middle", "middle", "middle", "end")):
        yield label(_WIDTH * quarter / 4, 12, f"{duration_ms * quarter / 4:,.0f} ms", _GREY, anchor=anchor)


def _legend(kinds: set[str], top: int) -> Iterator[str]:
    in_order = [kind for kind in _COLOURS if kind in kinds]
    for index, kind in enumerate(in_order):
        yield box(index * 90, top + 9, 10, 10, _COLOURS[kind])
        yield label(index * 90 + 14, top + 18, kind, _GREY)
