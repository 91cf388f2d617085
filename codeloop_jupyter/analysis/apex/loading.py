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
    global _last_read
    files = {}
    for location in filter(is_apex, locations):
        try:
            source = scope.read(location)
        except RefusedError as error:
            files[location] = File(Source(location, scope.shown(location), ""), error=(0, str(error)))
        else:
            known = _last_read.get(location)
            is_usable = known is not None and known.source == source and (skim_tests or not known.is_skimmed)
            files[location] = known if known and is_usable else read_file(source, skim_tests=skim_tests)
    _last_read = files or _last_read
    return list(files.values())
