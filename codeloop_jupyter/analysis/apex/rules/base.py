"""What the Apex rules share: the code under review, and the way to report on it."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from ....errors import RefusedError
from ...findings import Finding, Severity, Step
from ...sources import Project, Scope
from ..declarations import COMMENTS_AND_STRINGS
from ..model import Class, Expr, File, Method
from ..operations import Operation, find_operations
from ..program import Program
from ..values import Values

# From this version on, queries and DML run in user mode, and a class is `with sharing`, unless they say otherwise.
USER_MODE_VERSION = 67
_PAGE_CONTROLLER = re.compile(r"(?:controller(?<!\wcontroller)|extensions)\s*=\s*[\"']([\w., ]+)")


def step(what: str, expr: Expr) -> Step:
    source = expr.method.owner.file.source
    return Step(what, source.path, source.line(expr.at))


class Subject:
    def __init__(
        self, program: Program, files: list[File], project: Project, locations: list[Path], scope: Scope
    ) -> None:
        self.program, self.files, self.project, self.scope = program, files, project, scope
        self._locations = locations
        self.values = Values(program)
        self.classes = [owner for file in files for owner in file.classes]
        self.methods = [method for owner in self.classes for method in owner.methods]
        self.operations = {method: find_operations(method, program, self.values) for method in program.methods}
        self._versions: dict[File, float] = {}
        self._marked_lines: dict[File, set[int]] = {}

    def report(
        self,
        rule: str,
        severity: Severity,
        place: Expr | Method | Class | tuple[File, int],
        reason: str,
        fix: str,
        trail: Iterable[Step] = (),
    ) -> Iterator[Finding]:
        """The finding, unless the code suppresses it."""
        if not isinstance(place, tuple):
            owner = place if isinstance(place, Class) else (place.method if isinstance(place, Expr) else place).owner
            place = owner.file, place.at
        file, at = place
        if not self.is_suppressed(rule, file, at):
            source = file.source
            yield Finding(rule, severity, source.path, source.line(at), source.column(at), reason, fix, tuple(trail))

    def is_suppressed(self, rule: str, file: File, at: int) -> bool:
        names = {"pmd", "all", rule.lower(), f"pmd.{rule.lower()}"}
        if any(at in extent and not names.isdisjoint(listed) for extent, listed in file.suppressions):
            return True
        if file not in self._marked_lines:
            source = file.source
            pieces = COMMENTS_AND_STRINGS.finditer(source.text) if "NOPMD" in source.text else ()
            self._marked_lines[file] = {source.line(m.start()) for m in pieces if m[0][0] == "/" and "NOPMD" in m[0]}
        return bool(self._marked_lines[file]) and file.source.line(at) in self._marked_lines[file]

    def _text(self, location: Path) -> str:
        try:
            return self.scope.read(location).text
        except RefusedError:
            return ""

    def defaults_to_user_mode(self, owner: Class) -> bool:
        file = owner.file
        if file not in self._versions:
            location = file.source.location
            found = re.search(r"<apiVersion>\s*(\d+)", self._text(location.with_name(f"{location.name}-meta.xml")))
            self._versions[file] = int(found[1]) if found else self.project.api_version
        return owner.kind == "script" or self._versions[file] >= USER_MODE_VERSION

    @cached_property
    def custom_settings(self) -> set[str]:
        objects = (path for path in self._locations if path.name.endswith(("__c.object-meta.xml", "__c.object")))
        return {path.name.partition(".")[0].lower() for path in objects if "<customSettingsType>" in self._text(path)}

    def is_configuration(self, operation: Operation) -> bool:
        names = operation.objects
        return operation.reads_only_metadata or (bool(names) and self.custom_settings.issuperset(names))

    @cached_property
    def page_controllers(self) -> set[str]:
        pages = (self._text(path) for path in self._locations if path.name.endswith((".page", ".component")))
        lists = (found for text in pages for found in _PAGE_CONTROLLER.findall(text.lower()))
        return {name.strip() for found in lists for name in found.split(",")}

    def is_entry(self, method: Method) -> bool:
        """Whether a user's request can start here."""
        is_on_page = method.owner.key in self.page_controllers and not {"public", "global"}.isdisjoint(method.modifiers)
        return not method.in_test_code and (method.is_remote or (is_on_page and "static" not in method.modifiers))

    @cached_property
    def _reached_by(self) -> dict[Method, Expr | None]:
        reached: dict[Method, Expr | None] = dict.fromkeys(filter(self.is_entry, self.program.methods))
        pending = deque(reached)
        while pending:
            for expr, callee in self.program.uses[pending.popleft()]:
                if callee not in reached:
                    reached[callee] = expr
                    pending.append(callee)
        return reached

    def way_from_entry(self, method: Method) -> list[Step] | None:
        """The shortest chain of calls from a user's request. None where there is no such chain."""
        if method not in self._reached_by:
            return None
        way = []
        while call := self._reached_by[method]:
            method = call.method
            way.append(step(method.label, call))
        return way[::-1]
