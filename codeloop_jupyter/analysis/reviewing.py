"""Reviews files in the light of the project that they belong to."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import UsageError
from .apex.loading import APEX_ENDINGS, is_apex, load
from .apex.program import Program
from .apex.rules import check_apex
from .apex.rules.base import Subject
from .collector import collector_paused
from .findings import RULES, SEVERITIES, Finding
from .report import Review
from .sources import PathLike, Project, Scope, find_project, unique

_REVIEWED = (*APEX_ENDINGS, ".js", ".html", ".js-meta.xml")
_CONTEXT = (*APEX_ENDINGS, ".page", ".component", "__c.object-meta.xml", "__c.object")


def review(
    *paths: PathLike, rules: Iterable[str] | None = None, severity: str = "low", scope: Scope | None = None
) -> Review:
    """Review Apex and Lightning web components, in files or folders (the current one by default).

    The rest of their project is read too, to follow calls. `rules` keeps only the named rules, and `severity`
    only findings that are at least that severe.
    """
    scope, wanted = scope or Scope.anywhere(), _chosen(rules)
    if severity.lower() not in SEVERITIES:
        raise UsageError(f"The severity is one of {', '.join(SEVERITIES)}, and not {severity!r}.")
    ranks: dict[str, int] = {name: rank for rank, name in enumerate(SEVERITIES)}
    with_components = any(rule.startswith("Lwc") or rule == "ParseError" for rule in wanted)
    with collector_paused():
        groups = _by_project(paths or (".",), _REVIEWED if with_components else APEX_ENDINGS, scope)
        found = {finding for project, files in groups.items() for finding in _review(project, files, scope)}
    # A file that was not read is reported whatever the filter: silence would say that it is clean.
    kept = (
        f
        for f in found
        if f.rule == "ParseError" or (f.rule in wanted and ranks[f.severity] <= ranks[severity.lower()])
    )
    ordered = sorted(kept, key=lambda f: (ranks[f.severity], f.path, f.line, f.column, f.rule, f.reason))
    return Review(tuple(ordered), sum(map(len, groups.values())))


def _chosen(rules: Iterable[str] | None) -> set[str]:
    if rules is None:
        return set(RULES)
    known, chosen = {name.lower(): name for name in RULES}, set()
    for name in rules.split(",") if isinstance(rules, str) else rules:
        if (key := name.strip().lower().removeprefix("pmd.")) not in known:
            close = difflib.get_close_matches(key, known, 1, 0.4)
            raise UsageError(f"There is no rule {name!r}." + (f" Did you mean {known[close[0]]}?" if close else ""))
        chosen.add(known[key])
    return chosen


def _by_project(paths: Iterable[PathLike], endings: tuple[str, ...], scope: Scope) -> dict[Project, list[Path]]:
    groups: dict[Project, list[Path]] = defaultdict(list)
    projects: dict[Path, Project] = {}
    for path in paths:
        start = scope.locate(path)
        if is_apex(stem := start.with_name(start.name.removesuffix("-meta.xml") or "_")):
            start = stem
        files = [file for file in scope.files(start, endings) if is_apex(file) or _is_component_file(file)]
        if not files:
            nor = " and no Lightning web component" * (endings == _REVIEWED)
            raise UsageError(f"{path} holds no Apex (.cls, .trigger, .apex){nor}.")
        for file in files:
            folder = file.parent
            if folder not in projects:
                project = find_project(folder, scope)
                # Loose files in one tree are read together.
                is_loose = not project.packages and start.is_dir()
                projects[folder] = Project(start, (start,)) if is_loose else project
            groups[projects[folder]].append(file)
    return {project: unique(files) for project, files in groups.items()}


def _is_component_file(location: Path) -> bool:
    from .lwc import is_component_file  # A review of Apex alone loads none of that.

    return is_component_file(location)


def _review(project: Project, targets: list[Path], scope: Scope) -> Iterator[Finding]:
    locations, wanted = unique([*targets, *project.files(scope, _CONTEXT)]), set(targets)
    program = Program(load(sorted(filter(is_apex, locations), key=str), scope, skim_tests=True), project.namespace)
    if files := [file for file in program.files if file.source.location in wanted]:
        try:
            yield from check_apex(Subject(program, files, project, locations, scope))
        except RecursionError:
            raise UsageError(f"The Apex in {scope.shown(project.root)} nests too deeply to follow.") from None
    if components := [file for file in targets if not is_apex(file)]:
        from .lwc import check_components

        yield from check_components(components, program, scope)
