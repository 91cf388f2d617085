"""The HTML of results. It sets no colour that would not read on both a light and a dark page."""

import base64
from abc import ABC, abstractmethod
from collections.abc import Iterable
from html import escape
from typing import Any

from ..text import visible

MAX_ROWS = 200
_CELL = "text-align:left;vertical-align:top;padding:3px 8px"


class Result(ABC):
    """Shows itself in a notebook and in a terminal."""

    @property
    @abstractmethod
    def summary(self) -> str: ...

    @abstractmethod
    def text(self, limit: int = 50) -> str: ...

    @abstractmethod
    def html(self) -> str: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html()


def plain(text: object) -> str:
    # MathJax would read what lies between two dollar signs as a formula.
    return escape(visible(str(text))).replace("$", "<span>$</span>")


def muted(html: str) -> str:
    return f'<span style="opacity:0.7">{html}</span>'


def badge(text: str, colour: str) -> str:
    style = f"background-color:{colour};color:#fff;border-radius:3px;padding:1px 6px;white-space:nowrap"
    return f'<span style="{style}">{plain(text)}</span>'


def heading(text: str) -> str:
    return f"<p><b>{plain(text)}</b></p>"


def folded(title: str, html: str, *, is_open: bool = False) -> str:
    return f"<details{' open' * is_open}><summary><b>{plain(title)}</b></summary>{html}</details>" if html else ""


def table(columns: Iterable[str], rows: Iterable[Iterable[str]], limit: int = MAX_ROWS) -> str:
    """Its cells are HTML already. Empty where there are no rows."""
    listed = list(rows)
    head = "".join(f'<th style="{_CELL}">{plain(column)}</th>' for column in columns)
    body = "".join("<tr>" + "".join(f'<td style="{_CELL}">{c}</td>' for c in row) + "</tr>" for row in listed[:limit])
    more = f"<p>{muted(f'… and {len(listed) - limit:,} more.')}</p>" if len(listed) > limit else ""
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}" if listed else ""


def picture(width: float, height: float, shapes: Iterable[str], description: str) -> str:
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="sans-serif" font-size="11">{"".join(shapes)}</svg>'
    )
    data = base64.b64encode(svg.encode()).decode()
    return f'<p><img src="data:image/svg+xml;base64,{data}" alt="{escape(description)}" style="max-width:100%"></p>'


def label(x: float, y: float, text: str, colour: str = "#fff", room: float = 1e6, anchor: str = "start") -> str:
    """Text in a picture, cut to the room that it has."""
    fitting = int(room / 6.2)
    text = "".join(c if c.isprintable() else " " for c in text)
    text = text if len(text) <= fitting else text[: fitting - 1] + "…"
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(text)}</text>' if fitting > 3 else ""


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" rx="2" fill="{colour}"/>'


def shortened(lines: list[str], limit: int) -> list[str]:
    return [*lines[:limit], f"… and {len(lines) - limit:,} more"] if len(lines) > limit else lines
