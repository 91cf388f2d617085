"""Saving the files that a migration step makes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..errors import RefusedError
from ..migration.outputs import Output
from ..safety.actions import Denial, FileWrite
from .files import Folder


class DeniedError(RefusedError):
    """The card for a step's files was not approved."""

    def __init__(self, denial: Denial) -> None:
        super().__init__(denial.explain("The files were not approved"))
        self.denial = denial


def save_outputs(
    folder: Folder,
    outputs: Iterable[Output],
    *,
    numbered: str = "",
    inputs: Sequence[Path | None] = (),
    approved_with: str = "",
) -> list[Path]:
    """Write the outputs that differ from what is there, and return the paths of all. Raises unless all are written.

    `numbered` matches the names of the numbered files that such a step can make. Those that are left over from an
    earlier, longer run are emptied, or somebody would load them. The `inputs` are never replaced.
    """
    needs_card = not (folder.ordered or approved_with)
    held = []

    def save(output: Output) -> None:
        write = folder.prepare(output.name, output.data, output.description, inputs)
        if needs_card:
            held.append(write)
        else:  # At once, as each may have 100 MB.
            _write_changes(folder, [write], approved_with)

    paths = []
    for output in outputs:
        save(output)
        paths.append(folder.path / output.name)
    for output in _emptied_leftovers(folder.path, numbered, keep=[*paths, *inputs]):
        save(output)
    _write_changes(folder, held)
    return paths


def _emptied_leftovers(folder: Path, numbered: str, keep: Sequence[Path | None]) -> Iterator[Output]:
    if not numbered or not folder.is_dir():
        return
    for path in sorted(folder.iterdir()):
        if re.fullmatch(numbered, path.name) and path not in keep:
            with path.open("rb") as file:
                header = file.readline()
            yield Output(path.name, header, "emptied: it is from an earlier run")


def _write_changes(folder: Folder, writes: Sequence[FileWrite], approved_with: str = "") -> None:
    changes = [write for write in writes if not write.after.matches(write.before)]
    for outcome in folder.write(changes, approved_with).values():
        if outcome.denial:
            raise DeniedError(outcome.denial)
        if outcome.status != "ok":
            raise RefusedError(outcome.summary)
