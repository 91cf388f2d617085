"""The files of one component, and what it inherits from others."""

from dataclasses import dataclass, field
from pathlib import Path

from ...errors import RefusedError
from ..findings import Finding, unreadable
from ..sources import Scope, Source
from ..trees import first_error
from .script import Member, Script
from .template import Template, read_template

# By module, what a base class or a mixin of the platform gives to a template.
_PLATFORM = {
    "lwc": (),
    "lightning/navigation": (),
    "lightning/modal": ("label", "size", "description", "disableClose", "close"),
}


@dataclass
class Bundle:
    folder: Path
    # Those that parse.
    scripts: list[Script] = field(default_factory=list)
    templates: list[Template] = field(default_factory=list)
    metadata: Source | None = None
    # Every file that is there, by name.
    files: dict[str, str] = field(default_factory=dict)
    problems: list[Finding] = field(default_factory=list)

    @property
    def main(self) -> Script | None:
        return next(
            (each for each in self.scripts if each.source.location == self.folder / f"{self.folder.name}.js"), None
        )


class Bundles:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._read: dict[Path, Bundle] = {}

    def read(self, folder: Path) -> Bundle:
        if folder not in self._read:
            bundle = self._read[folder] = Bundle(folder)
            for location in self._scope.files(folder) if self._scope.allows(folder) else ():
                path = bundle.files[location.name] = self._scope.shown(location)
                try:
                    self._add(bundle, location)
                except RefusedError as error:
                    bundle.problems.append(unreadable(path, str(error)))
        return self._read[folder]

    def _add(self, bundle: Bundle, location: Path) -> None:
        if location.suffix == ".html":
            bundle.templates.append(read_template(self._scope.read(location)))
        elif location.name == f"{bundle.folder.name}.js-meta.xml":
            bundle.metadata = self._scope.read(location)
        elif location.suffix == ".js":
            script = Script(source := self._scope.read(location))
            if (at := first_error(script.root)) is None:
                bundle.scripts.append(script)
            else:
                problem = unreadable(source.path, "it has a syntax error here", source.line(at), source.column(at))
                bundle.problems.append(problem)

    def members(self, bundle: Bundle, seen: tuple[Path, ...] = ()) -> list[Member] | None:
        """Its own and those it inherits. None where they cannot all be known."""
        script = bundle.main
        if script is None or script.component is None or bundle.folder in seen:
            return None
        members = list(script.members)
        members += [Member(name, node, {}) for node, target in script.writes if (name := script.own_property(target))]
        for module in script.ancestors:
            if module in _PLATFORM:
                members += [Member(name, script.component, {"api": []}) for name in _PLATFORM[module]]
                continue
            base = (
                self.read(bundle.folder.parent / module[2:])
                if module.startswith("c/") and module[2:].isidentifier()
                else None
            )
            if base is None or (inherited := self.members(base, (*seen, bundle.folder))) is None:
                return None
            members += inherited
        return members
