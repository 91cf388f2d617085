"""The few SVG shapes that the pictures of a log and an impact are made of."""

from collections.abc import Iterable
from html import escape

_CHARACTER_WIDTH = 6.2


def drawing(width: float, height: float, shapes: Iterable[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="sans-serif" font-size="11">{"".join(shapes)}</svg>'
    )


def label(x: float, y: float, text: str, colour: str = "#fff", room: float = 1e6, anchor: str = "start") -> str:
    """Text, cut to the room that it has. Empty where there is too little."""
    max_characters = int(room / _CHARACTER_WIDTH)
    if max_characters <= 3:
        return ""
    if len(text) > max_characters:
        text = text[: max_characters - 1] + "…"
    printable = "".join(character if character.isprintable() else " " for character in text)
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{escape(printable)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" rx="2" fill="{colour}"/>'
