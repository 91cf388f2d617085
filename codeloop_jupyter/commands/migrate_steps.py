"""What each step of `migrate` does. Imported on first use, as it brings in DuckDB."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from .. import migration
from ..errors import UsageError
from ..events import Display, Notice
from ..migration.describe import read_describe
from ..migration.id_table import DEFAULT_FOLDER
from ..migration.mappings import Mapping, read_mapping
from ..migration.progress import reporting_to
from ..migration.reconciling import ReconcileOptions, compare
from ..operations import migrate
from ..operations.files import Folder, user_path
from ..report import Page
from ..safety.gate import Gate
from .base import Done

Reading = dict[str, Any]


def _show(gate: Gate, page: Page) -> None:
    gate.front_end.show(Display(page.text(), page.html()))


def _profile(gate: Gate, arguments: Namespace, reading: Reading) -> Done:
    found = migration.profile(migration.read(arguments.words[0], **reading), engine=arguments.engine or "duckdb")
    _show(gate, found.page())
    return Done(found.to_dict(), 1 if found.rejected else 0)


def _map(gate: Gate, arguments: Namespace, reading: Reading) -> Done:
    file, sobject = arguments.words[0], "".join(arguments.words[1:])
    out = user_path(arguments.out) if arguments.out else None
    if out and out.exists() and not arguments.overwrite:
        raise UsageError(f"{arguments.out} exists, and may hold your edits. Add --overwrite to replace it.")
    if file.lower().endswith((".yaml", ".yml")):
        mapping = read_mapping(file)
    elif not (sobject or arguments.describe):
        raise UsageError("Name the target object, or give its saved describe with --describe.")
    else:
        table = None if file.lower().endswith(".sdl") else migration.read(file, **reading)
        describe = (
            read_describe(arguments.describe, sobject) if arguments.describe else migrate.org_of(gate).target(sobject)
        )
        parents = arguments.parent or ()
        mapping = (
            migration.propose(table, describe=describe, parents=parents) if table else read_mapping(file, describe)
        )
    _show(gate, mapping.page())
    if out:
        migrate.save_mapping(gate, mapping, Folder(gate, "migrate_map", out.parent, ordered=True), out.name)
    gate.front_end.show(Notice(f"Wrote {arguments.out}." if out else "Add --out NAME.yaml to save it."))
    return Done(mapping.to_dict() | {"questions": mapping.questions, "file": out and str(out)})


def _order(gate: Gate, arguments: Namespace, reading: Reading) -> Done:
    order = migration.load_order(*arguments.words)
    _show(gate, order.page())
    return Done(order.to_dict(), 1 if order.to_defer else 0)


def _mapping(path: str, arguments: Namespace, reading: Reading) -> Mapping:
    """The reading options of the command beat those of the mapping."""
    mapping = read_mapping(path, arguments.describe)
    for name, value in reading.items():
        setattr(mapping.read, name, value)
    return mapping


def _job(gate: Gate, arguments: Namespace, reading: Reading) -> tuple[str, Mapping, Folder]:
    file, mappings = arguments.words[0], arguments.words[1:] + ([arguments.mapping] if arguments.mapping else [])
    if len(mappings) != 1:
        raise UsageError(f"Write it as `codeloop migrate {arguments.step} FILE MAPPING`.")
    folder = Folder(gate, f"migrate_{arguments.step}", user_path(arguments.out or DEFAULT_FOLDER), ordered=True)
    return file, _mapping(mappings[0], arguments, reading), folder


def _prepare(gate: Gate, arguments: Namespace, reading: Reading) -> Done:
    parents: dict[str, list[str]] = {}
    for name, _, path in (word.partition("=") for word in arguments.parent or ()):
        if not path:
            raise UsageError("Write --parent as OBJECT=FILE, such as Account=migration/Account-001.csv.")
        parents.setdefault(name, []).append(path)
    found = migrate.prepare(gate, *_job(gate, arguments, reading), arguments.describe, parents, arguments.target_org)
    _show(gate, found.page())
    return Done(found.to_dict(), 0 if found.ok else 1)


def _load(gate: Gate, arguments: Namespace, reading: Reading) -> Done:
    loaded = migrate.load(gate, *_job(gate, arguments, reading), resend=bool(arguments.resend))
    _show(gate, loaded.page())
    return Done(loaded.to_dict(), 0 if loaded.ok else 1)


def _reconcile(gate: Gate, arguments: Namespace, reading: Reading) -> Done:
    source, target = arguments.words[0], next(iter(arguments.words[1:]), None)
    mapping = _mapping(arguments.mapping, arguments, reading) if arguments.mapping else None
    folder = Folder(gate, "migrate_reconcile", user_path(arguments.out), ordered=True) if arguments.out else None
    terms = ReconcileOptions(
        arguments.key or (),
        mapping,
        arguments.ignore or (),
        ["all"] if arguments.strict == [] else arguments.strict or (),
        arguments.engine or "duckdb",
        arguments.ids or DEFAULT_FOLDER,
    )
    source = source if mapping else migration.read(source, **reading)
    target = migration.read(target, sheet=arguments.target_sheet) if target and arguments.target_sheet else target
    found = compare(source, target, terms, lambda: migrate.org_of(gate))
    _show(gate, found.page())
    files = migrate.save_report(gate, found, folder) if folder else []
    wrote = f"Wrote {' and '.join(path.name for path in files)} in {arguments.out}."
    gate.front_end.show(Notice(wrote if files else "Add --out FOLDER for the sign-off report and every difference."))
    return Done(found.to_dict() | {"files": list(map(str, files))}, 0 if found.ok else 1)


_STEPS: dict[str, Callable[[Gate, Namespace, Reading], Done]] = {
    "profile": _profile,
    "map": _map,
    "order": _order,
    "prepare": _prepare,
    "load": _load,
    "reconcile": _reconcile,
}


def carry_out(gate: Gate, arguments: Namespace, reading: Reading) -> Done:
    with reporting_to(gate.front_end):
        return _STEPS[arguments.step](gate, arguments, reading)
