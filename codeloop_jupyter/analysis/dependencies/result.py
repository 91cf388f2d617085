"""What a change would touch, as text, HTML with a picture, and JSON."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from ...report import Fold, Page, Row, Text
from ...text import plural
from ..report import MAX_ROWS, AnalysisReport, file_name, shortened
from ..svg import box, drawing, label

FORMAT_VERSION = 1
_MAX_COLUMNS = 3
_MAX_IN_A_COLUMN = 12
_BOX_WIDTH = 190
_BOX_HEIGHT = 32
_GAP = 44
_ROW_HEIGHT = 38
_COLOURS = {
    "changed": "#c62828",
    "class": "#1f6fb5",
    "trigger": "#a85f00",
    "test": "#2e7d32",
    "lwc": "#00796b",
    "aura": "#00796b",
    "flow": "#6a4fb3",
}


@dataclass(frozen=True)
class Dependent:
    """A component that uses the target, itself or through others."""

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
class Impact(AnalysisReport):
    """What depends on the targets, and which tests reach them."""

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
            f"{', '.join(shortened(self.targets, 3))}: {plural(direct, 'direct dependent')}, "
            f"{len(self.dependents) - direct:,} indirect, {plural(len(self.tests), 'test class', 'test classes')}"
        )

    def _list_lines(self, limit: int) -> list[str]:
        lists = {"Tests that reach it": self.tests or ("none",)}
        if self.covering_tests != self.tests:
            lists["Fewest that reach all of it"] = self.covering_tests
        lists["No test reaches"] = self.untested
        lists["Not read"] = self.unread
        return [f"{title}: {', '.join(shortened(names, limit))}" for title, names in lists.items() if names]

    def text(self, limit: int = 50) -> str:
        rows = [f"  {each.kind} {each.name}  {each.path}:{each.line}  {_how(each)}" for each in self.dependents]
        return "\n".join([self.summary, *shortened(rows, limit), *self._list_lines(limit)])

    def page(self, values: bool = True) -> Page:
        page = Page(self.summary)
        picture = _picture(self.targets[0], self.dependents)
        if picture:
            page.add_picture(picture, f"What depends on {self.targets[0]}")
        for line in self._list_lines(30):
            page.add_line(line)
        counts = Counter(each.kind for each in self.dependents).most_common()
        title = f"Dependents ({', '.join(f'{kind} {count:,}' for kind, count in counts)})"
        fold: Fold = "open" if len(self.dependents) <= 25 else "closed"
        page.add_table(title, ("Kind", "Name", "How", "Place"), map(_row, self.dependents), MAX_ROWS, fold=fold)
        return page

    def to_dict(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, **asdict(self)}


def _how(dependent: Dependent) -> str:
    how = "directly"
    if dependent.through:
        how = f"through {dependent.through}"
    if not dependent.certain:
        how = f"possibly, {how}"
    return how


def _row(dependent: Dependent) -> Row:
    place = Text(f"{file_name(dependent.path)}:{dependent.line}", "muted")
    return dependent.kind, dependent.name, _how(dependent), place


def _picture(target: str, dependents: tuple[Dependent, ...]) -> str:
    """The target on the left, then a column for each distance. Empty where nothing depends on it."""
    edges = []
    boxes = _named_box(0, 0, target, "changed")
    column_heights = [1]
    # By name, the rows of the column to the left. The target has no name here, as in `Dependent.through`.
    previous_rows = {"": 0}
    for distance in range(1, _MAX_COLUMNS + 1):
        column = [each for each in dependents if each.distance == distance]
        shown = _drawable(column, previous_rows)
        if not shown:
            break
        x = distance * (_BOX_WIDTH + _GAP)
        for row, dependent in enumerate(shown):
            edges.append(_edge(x, previous_rows[dependent.through], row, dependent.certain))
            boxes += _named_box(x, row, dependent.name, dependent.kind)
        height = len(shown)
        if len(column) > len(shown):
            boxes.append(label(x + 6, height * _ROW_HEIGHT + 16, f"and {len(column) - len(shown):,} more", "#808890"))
            height += 1
        column_heights.append(height)
        previous_rows = {dependent.name: row for row, dependent in enumerate(shown)}
    if not edges:
        return ""
    width = len(column_heights) * (_BOX_WIDTH + _GAP) - _GAP
    return drawing(width, max(column_heights) * _ROW_HEIGHT, [*edges, *boxes])


def _drawable(column: list[Dependent], previous_rows: dict[str, int]) -> list[Dependent]:
    """Those that fit and have a box to their left, in an order in which no edges cross."""
    connected = [each for each in column if each.through in previous_rows]
    connected.sort(key=lambda each: previous_rows[each.through])
    if len(column) > _MAX_IN_A_COLUMN:
        return connected[: _MAX_IN_A_COLUMN - 1]  # The last row says how many more there are.
    return connected


def _edge(x: int, from_row: int, to_row: int, is_certain: bool) -> str:
    """A curve across the gap that ends at `x`. A dashed one is a possible use."""
    start = from_row * _ROW_HEIGHT + _BOX_HEIGHT // 2
    end = to_row * _ROW_HEIGHT + _BOX_HEIGHT // 2
    middle = x - _GAP // 2
    curve = f"M{x - _GAP} {start}C{middle} {start} {middle} {end} {x} {end}"
    dashes = "" if is_certain else ' stroke-dasharray="4 3"'
    return f'<path d="{curve}" fill="none" stroke="#8a929a"{dashes}/>'


def _named_box(x: int, row: int, name: str, kind: str) -> list[str]:
    y = row * _ROW_HEIGHT
    return [
        box(x, y, _BOX_WIDTH, _BOX_HEIGHT, _COLOURS.get(kind, "#546e7a")),
        label(x + 6, y + 14, name, room=_BOX_WIDTH - 8),
        label(x + 6, y + 27, kind, "#e3e8ec"),
    ]
