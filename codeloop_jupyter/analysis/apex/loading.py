"""Reads many Apex files, and keeps the last project's so that the next look at it is quick."""

from collections.abc import Iterable
from pathlib import Path

from ...errors import RefusedError
from ..sources import Scope, Source
from .declarations import read_file
from .model import File

APEX_ENDINGS = (".cls", ".trigger", ".apex")

_last_read: dict[Path, File] = {}


def is_apex(location: Path) -> bool:
    return location.name.lower().endswith(APEX_ENDINGS)


def load(locations: Iterable[Path], scope: Scope, *, skim_tests: bool = False) -> list[File]:
    """The Apex files among the locations."""
    global _last_read
    files = {location: _load_file(location, scope, skim_tests) for location in locations if is_apex(location)}
    if files and scope.caches_apex:
        _last_read = files
    return list(files.values())


def release(files: Iterable[File], scope: Scope) -> None:
    """Free loaded files after their last use, unless they are cached. That is far quicker than the collector is."""
    if scope.caches_apex:
        return
    for file in files:
        for owner in file.classes:
            for method in owner.methods:
                method.drop_code()


def _load_file(location: Path, scope: Scope, skim_tests: bool) -> File:
    try:
        source = scope.read(location)
    except RefusedError as error:
        return File(Source(location, scope.shown(location), ""), error=(0, str(error)))
    cached = _last_read.get(location) if scope.caches_apex else None
    if cached and cached.source == source and (skim_tests or not cached.is_skimmed):
        return cached
    return read_file(source, skim_tests=skim_tests)
