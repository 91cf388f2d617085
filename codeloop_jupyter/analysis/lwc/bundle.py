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
_PLATFORM_MEMBERS = {
    "lwc": (),
    "lightning/navigation": (),
    "lightning/modal": ("label", "size", "description", "disableClose", "close"),
}


@dataclass
class Bundle:
    """The folder of one component, read and parsed."""

    folder: Path
    # Those that parse.
    scripts: list[Script] = field(default_factory=list)
    templates: list[Template] = field(default_factory=list)
    metadata: Source | None = None
    # The path of every file that is there, by its name.
    files: dict[str, str] = field(default_factory=dict)
    problems: list[Finding] = field(default_factory=list)

    @property
    def main(self) -> Script | None:
        location = self.folder / f"{self.folder.name}.js"
        return next((script for script in self.scripts if script.source.location == location), None)


class Bundles:
    """Reads each component once, when it is reviewed or another extends it."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._read: dict[Path, Bundle] = {}

    def read(self, folder: Path) -> Bundle:
        if folder in self._read:
            return self._read[folder]
        bundle = self._read[folder] = Bundle(folder)
        if self._scope.allows(folder):
            for location in self._scope.files(folder):
                path = self._scope.shown(location)
                bundle.files[location.name] = path
                try:
                    self._add(bundle, location)
                except RefusedError as error:
                    bundle.problems.append(unreadable(path, str(error)))
        return bundle

    def _add(self, bundle: Bundle, location: Path) -> None:
        if location.suffix == ".html":
            bundle.templates.append(read_template(self._scope.read(location)))
        elif location.name == f"{bundle.folder.name}.js-meta.xml":
            bundle.metadata = self._scope.read(location)
        elif location.suffix == ".js":
            source = self._scope.read(location)
            script = Script(source)
            at = first_error(script.root)
            if at is None:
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
        for node, target in script.writes:  # `this.x = …` makes a property too.
            name = script.own_property(target)
            if name:
                members.append(Member(name, node, {}))
        for module in script.ancestors:
            if module in _PLATFORM_MEMBERS:
                members += [Member(name, script.component, {"api": []}) for name in _PLATFORM_MEMBERS[module]]
                continue
            namespace, _, name = module.partition("/")
            if namespace != "c" or not name.isidentifier():
                return None
            inherited = self.members(self.read(bundle.folder.parent / name), (*seen, bundle.folder))
            if inherited is None:
                return None
            members += inherited
        return members
