"""Reviews Lightning web components: their script, templates and metadata, and the Apex that they import."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..apex.program import Program
from ..findings import Finding
from ..sources import Scope, unique
from . import apex_calls, bindings, metadata, safety
from .bundle import Bundles


def is_component_file(location: Path) -> bool:
    return location.name.endswith((".js", ".html", ".js-meta.xml")) and _bundle_folder(location) is not None


def _bundle_folder(location: Path) -> Path | None:
    """The folder below `lwc`, or one that is laid out like a component wherever it is."""
    parts = location.parts
    if "lwc" in parts[-5:-2]:
        return Path(*parts[: len(parts) - parts[-3::-1].index("lwc") - 1])
    folder = location.parent
    return folder if os.path.lexists(folder / f"{folder.name}.js-meta.xml") else None


def check_components(locations: list[Path], program: Program, scope: Scope) -> Iterator[Finding]:
    bundles, wanted = Bundles(scope), {scope.shown(location) for location in locations}
    for folder in unique(filter(None, map(_bundle_folder, locations))):
        bundle = bundles.read(folder)
        found = (
            *bundle.problems,
            *apex_calls.check(bundle, program),
            *bindings.check(bundle, bundles),
            *safety.check(bundle),
            *metadata.check(bundle, bundles),
        )
        yield from (finding for finding in found if finding.path in wanted)
