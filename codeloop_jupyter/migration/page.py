"""A result as people see it. One page is both plain text and HTML, so the two say the same."""

import html
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..redaction import redact
from ..text import one_line

Tone = Literal["plain", "good", "warning", "bad"]
# Mid tones, which read on a light and on a dark background.
_COLOURS: dict[Tone, str] = {"plain": "#4a90d9", "good": "#2e9e5b", "warning": "#d98e04", "bad": "#e0524d"}
_MAX_CELL, _MAX_VALUE = 160, 60
_LOOKS_LIKE_SPACE = {code: f"⟨U+{code:04X}⟩" for code in (0x09, 0xA0, 0x202F)}
_CELL_STYLE = "padding:3px 10px;vertical-align:top;white-space:pre-wrap;border-bottom:1px solid #8884"


@dataclass(frozen=True)
class Bar:
    count: int
    total: int
    tone: Tone = "plain"


Cell = str | int | Bar


def quoted(value: str | None) -> str:
    """A data value, so that its edges show."""
    return f"“{one_line(value[:200].translate(_LOOKS_LIKE_SPACE), _MAX_VALUE)}”" if value else "(blank)"


def contrasted(one: str | None, other: str | None) -> list[str]:
    """Two values, from a little before where they part if that would be cut off."""
    alike = sum(itertools.takewhile(bool, map(str.__eq__, one or "", other or "")))
    start = alike - 20 if alike > _MAX_VALUE - 20 else 0
    return [quoted(value and "…" * bool(start) + value[start:]) for value in (one, other)]


def _text(cell: Cell) -> str:
    if isinstance(cell, str):
        return one_line(redact(cell[: 4 * _MAX_CELL]), _MAX_CELL)
    return f"{cell.count if isinstance(cell, Bar) else cell:,}"


def _cell_html(cell: Cell, tag: str = "td", *, numeric: bool = False) -> str:
    content = html.escape(_text(cell))
    if isinstance(cell, Bar):
        # A share is never drawn as all or nothing unless it is.
        filled = min(max(round(80 * cell.count / max(cell.total, 1)), 2), 78 + 2 * (cell.count >= cell.total))
        content += (
            ' <span style="display:inline-block;width:80px;height:8px;text-align:left;background-color:#8883">'
            f'<span style="display:block;height:8px;width:{filled * bool(cell.count)}px;'
            f'background-color:{_COLOURS[cell.tone]}"></span></span>'
        )
    layout = ";text-align:right;white-space:nowrap" if numeric else ";text-align:left"
    return f'<{tag} style="{_CELL_STYLE}{layout}">{content}</{tag}>'


@dataclass(frozen=True)
class _Line:
    words: str
    tone: Tone

    def text(self) -> str:
        return one_line(redact(self.words), 5000)

    def html(self) -> str:
        edge = "" if self.tone == "plain" else f";border-left:3px solid {_COLOURS[self.tone]};padding-left:8px"
        return f'<div style="padding:2px 0{edge}">{html.escape(self.text())}</div>'


@dataclass(frozen=True)
class _Grid:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def _numeric(self) -> list[bool]:
        return [any(not isinstance(cell, str) for cell in column) for column in zip(*self.rows, strict=True)]

    def text(self) -> str:
        rows = [list(map(_text, row)) for row in (self.columns, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        layout = list(zip(widths, self._numeric(), strict=True))
        lines = (
            "  ".join(c.rjust(w) if right else c.ljust(w) for c, (w, right) in zip(row, layout, strict=True)).rstrip()
            for row in rows
        )
        return "\n".join(["", *[self.title] * bool(self.title), *lines])

    def html(self) -> str:
        numeric = self._numeric()
        head, *body = (
            "".join(_cell_html(cell, tag, numeric=right) for cell, right in zip(row, numeric, strict=True))
            for row, tag in ((self.columns, "th"), *((row, "td") for row in self.rows))
        )
        return (
            f'<div style="padding:10px 0 2px;font-weight:600">{html.escape(self.title)}</div>'
            '<div style="overflow-x:auto"><div style="display:inline-block"><table style="border-collapse:collapse">'
            f"<thead><tr>{head}</tr></thead><tbody><tr>{'</tr><tr>'.join(body)}</tr></tbody></table></div></div>"
        )


@dataclass
class Page:
    title: str
    _parts: list[_Line | _Grid] = field(default_factory=list)

    def say(self, words: str, tone: Tone = "plain") -> None:
        self._parts.append(_Line(words, tone))

    def grid(self, title: str, columns: Sequence[str], rows: Iterable[Sequence[Cell]], limit: int = 20) -> None:
        """A table, left out where it has no rows."""
        rest = iter(rows)
        if first := list(itertools.islice(rest, limit)):
            self._parts.append(_Grid(title, columns, first))
        if more := sum(1 for _ in rest):
            self.say(f"… and {more:,} more.")

    def text(self) -> str:
        return "\n".join([one_line(self.title), *(part.text() for part in self._parts)])

    def html(self) -> str:
        title = f'<div style="font-weight:600;font-size:1.1em;padding:2px 0">{html.escape(one_line(self.title))}</div>'
        # Without these classes, Jupyter typesets whatever stands between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{title}{"".join(p.html() for p in self._parts)}</div>'


class Shown(ABC):
    """A result that displays itself."""

    @abstractmethod
    def page(self, values: bool = True) -> Page:
        """Without `values` it holds names, shapes and counts only."""

    def __repr__(self) -> str:
        return self.page().text()

    def _repr_html_(self) -> str:
        return self.page().html()
