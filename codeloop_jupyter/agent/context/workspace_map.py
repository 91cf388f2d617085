"""A map of the workspace for a model: paths and outlines, ranked for a task, within a token budget."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ...redaction import redact
from ...safety.actions import Action, Outcome
from ...safety.workspace import Workspace
from ...text import one_line, plural
from ...tools import ToolContext
from ..prompts import file_listing
from . import tokens
from .clues import clues_in
from .file_list import MAX_FILES, FileList, list_files
from .outline import LANGUAGES, ending_of
from .relevance import Candidate, rank

BUDGET_TOKENS = 3000
_LISTED_WHOLE = 60
_MAX_SYMBOLS_A_FILE = 15
_MARKERS = {
    "sfdx-project.json": "Salesforce DX",
    "pyproject.toml": "Python package",
    "setup.py": "Python package",
    "package.json": "Node.js",
    "Cargo.toml": "Cargo",
    "go.mod": "Go module",
    "pom.xml": "Maven",
    "build.gradle": "Gradle",
    "dbt_project.yml": "dbt",
}


@dataclass(frozen=True)
class Project:
    """A workspace, as it bears on one task."""

    # Without links, likely secrets and ignored files.
    files: tuple[str, ...]
    kind: str
    # The files that matter most, best first.
    best: list[Candidate]
    # The map itself.
    summary: str

    @property
    def has_source(self) -> bool:
        return any(file.text for file in self.best)


def discover(
    workspace: Workspace,
    task: str,
    check_stop: Callable[[], None],
    budget: int = BUDGET_TOKENS,
    *,
    with_source: bool = True,
) -> Project:
    """Asks nobody, so the caller must know that reads need no approval."""
    listed = list_files(workspace, check_stop)
    files = listed.paths
    ranking = rank(workspace.root, listed, clues_in(task, str(workspace.root)), check_stop)
    kind, layout = _overview(listed)
    text = f"Project: {kind}; {plural(len(files), 'file')}."
    if not ranking.is_complete or len(files) == MAX_FILES:
        text += " It is too large to search in full."

    text += _section("Layout:", layout, budget // 4)
    room = budget - tokens.of_text(text)
    if with_source:
        room = min(room, budget * 45 // 100)
    text += _section("Files that may matter most, with what they define:", map(_outlined, ranking.best), room)
    if with_source:
        text += _section("Source:", _sources(ranking.best), budget - tokens.of_text(text))
    return Project(files, kind, ranking.best, text)


def discover_through_gate(context: ToolContext, task: str, budget: int = BUDGET_TOKENS) -> Project | None:
    """None where the user does not allow the files to be read."""
    project = None

    def read() -> Outcome:
        nonlocal project
        project = discover(context.workspace, task, context.check_stop, budget)
        return Outcome("summarised")

    context.gate.perform("discover", Action("read", "Read the project's source files, to summarise them", read))
    return project


@functools.lru_cache(1)
def _overview(listed: FileList) -> tuple[str, list[str]]:
    """The parts of the map that do not depend on the task."""
    return _kind(listed.paths), [one_line(row) for row in _layout(listed.paths)]


def _section(title: str, pieces: Iterable[str], room: int) -> str:
    """The title with those pieces that fit into so many tokens. Empty where none does."""
    room -= tokens.of_text(title) + 2
    fitting = []
    for piece in map(redact, pieces):
        size = tokens.of_text(piece) + 1
        if size <= room:
            fitting.append(piece)
            room -= size
    if not fitting:
        return ""
    return "\n".join(["", "", title, *fitting])


def _kind(files: tuple[str, ...]) -> str:
    if not files:
        return "empty"
    near_root = {path.rpartition("/")[2] for path in files if path.count("/") < 2}
    frameworks = list(dict.fromkeys(label for marker, label in _MARKERS.items() if marker in near_root))

    languages: Counter[str] = Counter()
    for ending, count in Counter(map(ending_of, files)).items():
        if ending == "ipynb":
            languages["notebooks"] += count
        elif ending in LANGUAGES:
            languages[LANGUAGES[ending].name] += count
    main = sorted(languages, key=lambda name: (-languages[name], name))[:3]
    names = [name for name in main if not any(label.startswith(name) for label in frameworks)]
    return ", ".join(frameworks + names) or "no source code"


def _layout(files: tuple[str, ...]) -> Iterator[str]:
    """Every file of a small project. Of a large one, the folders: shallow and full ones first."""
    if len(files) <= _LISTED_WHOLE:
        by_folder: dict[str, list[str]] = {}
        for path in files:
            folder, _, name = path.rpartition("/")
            by_folder.setdefault(folder or ".", []).append(name)
        for folder, names in by_folder.items():
            yield f"{folder}/: {', '.join(names)}"
        return
    at_root = [path for path in files if "/" not in path]
    yield f"./: {', '.join(at_root[:25])}"
    top_folders = Counter(path.partition("/")[0] for path in files if "/" in path)
    for folder, count in top_folders.most_common(20):
        yield f"{folder}/ ({plural(count, 'file')} in all)"
    folders = Counter(path.rpartition("/")[0] for path in files)
    for folder, count in folders.most_common(40):
        if "/" in folder:
            yield f"{folder}/ ({count:,})"


def _outlined(candidate: Candidate) -> str:
    rows = [one_line(candidate.path)]
    if candidate.text is not None:
        rows[0] += f" ({plural(len(candidate.text.splitlines()), 'line')})"
    shown = list(dict.fromkeys((*candidate.relevant, *candidate.symbols)))[:_MAX_SYMBOLS_A_FILE]
    for symbol in sorted(shown, key=lambda symbol: symbol.line):
        rows.append("  " * (1 + symbol.name.count(".")) + symbol.signature)
    if len(candidate.symbols) > len(shown):
        rows.append(f"  and {len(candidate.symbols) - len(shown):,} more")
    return "\n".join(rows)


def _sources(best: list[Candidate]) -> Iterator[str]:
    """A plan can be exact only about code that its author has seen."""
    chosen = [candidate for candidate in best if candidate.is_named]
    if not chosen:
        chosen = [candidate for candidate in best[:2] if candidate.relevant]
    for candidate in chosen:
        if candidate.text:
            yield file_listing(one_line(candidate.path), candidate.text.rstrip())
