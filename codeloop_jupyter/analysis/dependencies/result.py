"""What a change would touch, as text, HTML with a picture, and JSON."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from ...text import plural
from ..markup import Result, box, folded, heading, label, muted, picture, plain, shortened, table

FORMAT_VERSION = 1
_COLUMNS, _MOST_IN_A_COLUMN = 3, 12
_BOX_WIDTH, _BOX_HEIGHT, _GAP, _ROW = 190, 32, 44, 38
_COLOURS = {
    "class": "#1f6fb5",
    "trigger": "#a85f00",
    "test": "#2e7d32",
    "lwc": "#00796b",
    "aura": "#00796b",
    "flow": "#6a4fb3",
}


@dataclass(frozen=True)
class Dependent:
    kind: str
    name: str
    path: str
    line: int
    # 1 where it uses the target itself.
    distance: int
    # What it uses on the way to the target. Empty at distance 1.
    through: str
    # False where only a name matches.
    certain: bool


@dataclass(frozen=True, repr=False)
class Impact(Result):
    targets: tuple[str, ...]
    # The nearest first.
    dependents: tuple[Dependent, ...]
    # Every test class that can reach the change.
    tests: tuple[str, ...]
    # A few of them, which reach all the changed methods between them.
    covering_tests: tuple[str, ...]
    # Changed methods that no test reaches.
    untested: tuple[str, ...]
    # Files that could not be read, and why. What they use is not known.
    unread: tuple[str, ...]

    @property
    def summary(self) -> str:
        direct = sum(each.distance == 1 for each in self.dependents)
        return (
            f"{', '.join(shortened(list(self.targets), 3))}: {plural(direct, 'direct dependent')}, "
            f"{len(self.dependents) - direct:,} indirect, {plural(len(self.tests), 'test class', 'test classes')}"
        )

    def _lists(self, limit: int) -> list[tuple[str, str]]:
        lists = {
            "Tests that reach it": self.tests or ("none",),
            "Fewest that reach all of it": self.covering_tests if self.covering_tests != self.tests else (),
            "No test reaches": self.untested,
            "Not read": self.unread,
        }
        return [(title, ", ".join(shortened(list(names), limit))) for title, names in lists.items() if names]

    def text(self, limit: int = 50) -> str:
        rows = [f"  {each.kind} {each.name}  {each.path}:{each.line}  {_how(each)}" for each in self.dependents]
        return "\n".join([self.summary, *shortened(rows, limit), *map(": ".join, self._lists(limit))])

    def html(self) -> str:
        rows = (
            (plain(e.kind), plain(e.name), plain(_how(e)), muted(plain(f"{e.path.rpartition('/')[2]}:{e.line}")))
            for e in self.dependents
        )
        listed = table(("Kind", "Name", "How", "Place"), rows)
        counts = Counter(each.kind for each in self.dependents).most_common()
        title = f"Dependents ({', '.join(f'{kind} {count:,}' for kind, count in counts)})"
        lists = "".join(f"<p><b>{name}:</b> {plain(names)}</p>" for name, names in self._lists(30))
        return (
            heading(self.summary) + _picture(self) + lists + folded(title, listed, is_open=len(self.dependents) <= 25)
        )

    def to_dict(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, **asdict(self)}


def _how(dependent: Dependent) -> str:
    way = f"through {dependent.through}" if dependent.through else "directly"
    return way if dependent.certain else f"possibly, {way}"


def _picture(impact: Impact) -> str:
    """The target on the left, then a column for each distance. A dashed line is a possible use."""
    lines, boxes, rows_before, height, width = [], _box(0, 0, impact.targets[0], "changed", "#c62828"), {"": 0}, 1, 1
    for distance in range(1, _COLUMNS + 1):
        column = [each for each in impact.dependents if each.distance == distance]
        drawable = sorted(
            (each for each in column if each.through in rows_before), key=lambda each: rows_before[each.through]
        )
        shown = drawable[: _MOST_IN_A_COLUMN - (len(column) > _MOST_IN_A_COLUMN)]
        if not shown:
            break
        x = distance * (_BOX_WIDTH + _GAP)
        for row, each in enumerate(shown):
            start, end = (place * _ROW + _BOX_HEIGHT // 2 for place in (rows_before[each.through], row))
            curve = f"M{x - _GAP} {start}C{x - _GAP // 2} {start} {x - _GAP // 2} {end} {x} {end}"
            dashes = "" if each.certain else ' stroke-dasharray="4 3"'
            lines.append(f'<path d="{curve}" fill="none" stroke="#8a929a"{dashes}/>')
            boxes += _box(x, row, each.name, each.kind, _COLOURS.get(each.kind, "#546e7a"))
        if hidden := len(column) - len(shown):
            boxes.append(label(x + 6, len(shown) * _ROW + 16, f"and {hidden:,} more", "#808890"))
        rows_before = {each.name: row for row, each in enumerate(shown)}
        height, width = max(height, len(shown) + bool(hidden)), distance + 1
    size = width * (_BOX_WIDTH + _GAP) - _GAP, height * _ROW
    return picture(*size, [*lines, *boxes], f"What depends on {impact.targets[0]}") if lines else ""


def _box(x: int, row: int, name: str, kind: str, colour: str) -> list[str]:
    y = row * _ROW
    return [
        box(x, y, _BOX_WIDTH, _BOX_HEIGHT, colour),
        label(x + 6, y + 14, name, room=_BOX_WIDTH - 8),
        label(x + 6, y + 27, kind, "#e3e8ec"),
    ]
