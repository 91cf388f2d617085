"""Stage 1: a summary of the project within a token budget, made with no model."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ...redaction import redact
from ...safety.policy import is_likely_secret
from ...safety.walk import walk
from ...safety.workspace import Workspace
from ...text import one_line, plural
from ..context import tokens
from ..context.outline import LANGUAGES, ending_of
from ..context.relevance import Candidate, Ranking
from ..single_shot.edit_formats import fence_for

BUDGET_TOKENS = 3000
MAX_FILES = 100_000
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
    # Without links, likely secrets and ignored files.
    files: tuple[str, ...]
    kind: str
    summary: str


def discover(workspace: Workspace, task: str, check_stop: Callable[[], None], budget: int = BUDGET_TOKENS) -> Project:
    listed = (path for path, entry in walk(workspace, check_stop) if entry.is_file(follow_symlinks=False))
    files = tuple(path for path in itertools.islice(listed, MAX_FILES) if not is_likely_secret(path))
    ranking = Ranking(task, workspace.root, check_stop)
    best, kind = ranking.best(files), _kind(files)
    partial = "" if ranking.is_complete and len(files) < MAX_FILES else " It is too large to search in full."
    lines = [f"Project: {kind}; {plural(len(files), 'file')}.{partial}"]

    def add(title: str, pieces: Iterable[str], share: float) -> None:
        room = min(budget * share, budget - tokens.of_text("\n".join(lines))) - tokens.of_text(title) - 2
        fitting = []
        for piece in map(redact, pieces):
            if (size := tokens.of_text(piece) + 1) <= room:
                fitting.append(piece)
                room -= size
        lines.extend(("", title, *fitting) if fitting else ())

    add("Layout:", map(one_line, _layout(files)), 0.25)
    add("Files that may matter most, with what they define:", map(_outlined, best), 0.45)
    add("Source:", map(_source, _worth_reading(best)), 1)
    return Project(files, kind, "\n".join(lines))


def _kind(files: tuple[str, ...]) -> str:
    near_root = {path.rpartition("/")[2] for path in files if path.count("/") < 2}
    endings = Counter(map(ending_of, files))
    languages: Counter[str] = Counter({"notebooks": endings["ipynb"]})
    for ending in endings.keys() & LANGUAGES.keys():
        languages[LANGUAGES[ending][0]] += endings[ending]
    main = sorted(+languages, key=lambda name: (-languages[name], name))[:3]
    frameworks = dict.fromkeys(label for marker, label in _MARKERS.items() if marker in near_root)
    names = [name for name in main if not any(label.startswith(name) for label in frameworks)]
    return ", ".join([*frameworks, *names]) or ("no source code" if files else "empty")


def _layout(files: tuple[str, ...]) -> Iterator[str]:
    """Every file of a small project. Of a large one, the folders: shallow and full ones first."""
    if len(files) <= _LISTED_WHOLE:
        by_folder: dict[str, list[str]] = {}
        for path in files:
            folder, _, name = path.rpartition("/")
            by_folder.setdefault(folder, []).append(name)
        yield from (f"{folder or '.'}/: {', '.join(names)}" for folder, names in by_folder.items())
        return
    yield f"./: {', '.join(itertools.islice((path for path in files if '/' not in path), 25))}"
    direct = Counter(path.rpartition("/")[0] for path in files if "/" in path)
    top = Counter(path.partition("/")[0] for path in files if "/" in path)
    yield from (f"{folder}/ ({plural(count, 'file')} in all)" for folder, count in top.most_common(20))
    yield from (f"{folder}/ ({count:,})" for folder, count in direct.most_common(40) if "/" in folder)


def _outlined(candidate: Candidate) -> str:
    shown = list(dict.fromkeys((*candidate.relevant, *candidate.symbols)))[:_MAX_SYMBOLS_A_FILE]
    size = "" if candidate.text is None else f" ({plural(len(candidate.text.splitlines()), 'line')})"
    rows = (f"\n{'  ' * (1 + s.name.count('.'))}{s.signature}" for s in sorted(shown, key=lambda s: s.line))
    more = len(candidate.symbols) - len(shown)
    return f"{one_line(candidate.path)}{size}{''.join(rows)}" + f"\n  and {more:,} more" * (more > 0)


def _worth_reading(best: list[Candidate]) -> list[Candidate]:
    """A plan can be exact only about code that its author has seen."""
    named = [candidate for candidate in best if candidate.is_named]
    return [candidate for candidate in named or best[:2] if candidate.text and (named or candidate.relevant)]


def _source(candidate: Candidate) -> str:
    text = (candidate.text or "").replace("\r\n", "\n").rstrip()
    return f"{one_line(candidate.path)}:\n{fence_for(text)}\n{text}\n{fence_for(text)}"
