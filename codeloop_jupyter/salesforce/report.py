"""What an org operation gives back: for a notebook, as events, as JSON, and for a model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

from ..errors import UsageError
from ..events import Event, Listing, Notice
from ..redaction import redact
from ..text import one_line, plural, visible

if TYPE_CHECKING:
    import pandas as pd

_SHOWN_ROWS = 50
_SHOWN_CELL = 300
_SHOWN_TEXT = 8_000
_MODEL_CHARACTERS = 20_000
_WITHHELD = "withheld, as share_data is false"


def _cell(value: object) -> str:
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return one_line(redact(text), _SHOWN_CELL)


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(item) for name, item in value.items()}
    return (
        redact(value) if isinstance(value, str) else list(map(_redacted, value)) if isinstance(value, list) else value
    )


def _both_ends(text: str) -> str:
    text, half = visible(redact(text).replace("\r\n", "\n")), _SHOWN_TEXT // 2
    left_out = len(text) - _SHOWN_TEXT
    return text if left_out <= 0 else f"{text[:half]}\n[{plural(left_out, 'character')} left out]\n{text[-half:]}"


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: Sequence[Sequence[Any]]
    # The columns that may hold an org's data.
    private: tuple[str, ...] = ()
    shown_rows: int = _SHOWN_ROWS

    def listing(self, name: str) -> Listing:
        more = len(self.rows) - self.shown_rows
        rows = tuple(tuple(map(_cell, row)) for row in self.rows[: self.shown_rows])
        title, columns = name.replace("_", " ").capitalize(), tuple(map(_cell, self.columns))
        return Listing(title, columns, rows, f"… and {more:,} more" if more > 0 else "")

    def for_model(self, name: str, shares_data: bool, room: int) -> Iterator[str]:
        kept = [place for place, column in enumerate(self.columns) if shares_data or column not in self.private]
        yield f"{name} ({plural(len(self.rows), 'row')}):"
        if len(kept) < len(self.columns):
            shapes = (self._shape(place) for place in range(len(self.columns)) if place not in kept)
            yield f"[Values {_WITHHELD}: {', '.join(shapes)}]"
        if not kept:
            return
        yield " | ".join(self.columns[place] for place in kept)
        for count, row in enumerate(self.rows):
            line = " | ".join(_cell(row[place]) for place in kept)
            if (room := room - len(line) - 1) < 0 and count:
                yield f"[{plural(len(self.rows) - count, 'more row')} left out]"
                return
            yield line

    def _shape(self, place: int) -> str:
        values = [row[place] for row in self.rows if row[place] not in (None, "")]
        return f"{self.columns[place]} ({type(values[0]).__name__ if values else 'empty'}, {len(values):,} filled)"


@dataclass(frozen=True, repr=False)
class Report:
    """The result of an org operation. It shows itself in a notebook."""

    # One line, with no data values.
    summary: str
    ok: bool = True
    # Such as job_id and change.
    facts: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    # A debug log.
    text: str = ""
    notes: tuple[str, ...] = ()
    # For a describe, the org's own JSON.
    raw: dict[str, Any] = field(default_factory=dict)

    def frame(self, name: str = "") -> "pd.DataFrame":
        """One of the tables, whole. With no name, the first."""
        import pandas as pd

        if (table := self.tables.get(name or next(iter(self.tables), ""))) is None:
            raise UsageError(f"There is no table {name!r} here. The tables are: {', '.join(self.tables) or 'none'}.")
        return pd.DataFrame(list(table.rows), columns=list(table.columns))

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with --json."""
        tables = {name: [dict(zip(t.columns, row, strict=True)) for row in t.rows] for name, t in self.tables.items()}
        document = {"ok": self.ok, "summary": self.summary, **self.facts, **tables, "notes": list(self.notes)}
        return dict(_redacted(document | ({"text": self.text} if self.text else {})))

    def _listings(self) -> list[Listing]:
        listings = [table.listing(name) for name, table in self.tables.items() if table.rows]
        return [*listings, Listing(text=_both_ends(self.text))] if self.text else listings

    def _events(self) -> list[Event]:
        notes = (Notice(note) for note in self.notes)
        return [Notice(self.summary, "info" if self.ok else "error"), *self._listings(), *notes]

    def _for_model(self, shares_data: bool) -> str:
        tables = {name: table for name, table in self.tables.items() if table.rows}
        room = _MODEL_CHARACTERS // max(len(tables), 1)
        lines = [line for name, table in tables.items() for line in table.for_model(name, shares_data, room)]
        text = _both_ends(self.text) if shares_data or not self.text else f"[The log is {_WITHHELD}.]"
        return "\n".join(filter(None, (*lines, text, *self.notes)))

    def __repr__(self) -> str:
        lines = [self.summary]
        for listing in self._listings():
            lines += [listing.title, *map(" | ".join, (listing.columns, *listing.rows)), listing.text]
        return visible(redact("\n".join(filter(None, (*lines, *self.notes)))))

    def _repr_html_(self) -> str:
        def tags(name: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f'<{name} style="text-align:left">{escape(c)}</{name}>' for c in cells) + "</tr>"

        colour, mark = ("--jp-success-color1", "✓") if self.ok else ("--jp-error-color1", "✗")
        parts = [f'<p><b style="color:var({colour})">{mark}</b> {escape(visible(redact(self.summary)))}</p>']
        for listing in self._listings():
            if listing.rows:
                body = "".join(tags("td", row) for row in listing.rows)
                table = f"<table><thead>{tags('th', listing.columns)}</thead><tbody>{body}</tbody></table>"
                opened = " open" * (not self.ok or len(listing.rows) <= 12 or len(parts) == 1)
                parts.append(f"<details{opened}><summary>{escape(listing.title)}</summary>{table}</details>")
            if listing.text:
                parts.append(f'<pre style="max-height:24em;overflow:auto;margin:0">{escape(listing.text)}</pre>')
        notes = (visible(redact(note)).replace("`codeloop ", "`%codeloop ") for note in self.notes)
        parts += [re.sub("`(.+?)`", r"<code>\1</code>", f"<p>{escape(note)}</p>") for note in notes]
        # The class keeps MathJax away from dollar signs in data.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
