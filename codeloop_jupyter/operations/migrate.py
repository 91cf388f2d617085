"""The steps that write: save, prepare and load."""

import os
from collections.abc import Mapping as Keyed
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from ..errors import RefusedError, UsageError
from ..events import Notice
from ..migration import Loaded, Mapping, Prepared, Reconciliation, Table, read
from ..migration.describe import DescribeSource, read_describe
from ..migration.loading.load import Load
from ..migration.mappings import MappingSource, mapping_text, read_for, read_mapping
from ..migration.org import Org
from ..migration.outputs import Output
from ..migration.preparing.checked import CheckedRows
from ..migration.preparing.parents import Parents
from ..migration.progress import reporting_to
from ..migration.reading import Source
from ..safety.actions import Action, Outcome
from ..safety.gate import Gate
from ..text import plural
from .files import Folder
from .writer import AUTOMATION, OrgWriter, connect

ParentSource: TypeAlias = "Source | Prepared"


def org_of(gate: Gate, target: str | None = None) -> Org:
    return Org(connect(gate, target))


def save_mapping(gate: Gate, mapping: Mapping, folder: Folder, name: str) -> Path:
    if not name.lower().endswith((".yaml", ".yml", ".sdl")):
        raise UsageError(f"A mapping's file ends in .yaml or .sdl, and {name} does not.")
    text, left_out = mapping_text(read_mapping(mapping), name)
    (path,) = folder.save([Output(name, text.encode())])
    if left_out:
        words = f"Data Loader cannot follow the rules of {', '.join(left_out)}, so {name} leaves them out."
        gate.front_end.show(Notice(words, "warning"))
    folder.say_how_to_undo(gate)
    return path


def save_report(gate: Gate, result: Reconciliation, folder: Folder) -> list[Path]:
    folder.inputs += result.inputs()
    with reporting_to(gate.front_end):
        paths = folder.save(result.outputs(), r"differences-\d{3}\.csv")
    folder.say_how_to_undo(gate)
    return paths


def _parent_tables(given: "ParentSource | Sequence[ParentSource]") -> list[Table]:
    sources = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    return [read(source.to_frame() if isinstance(source, Prepared) else source) for source in sources]


def prepare(
    gate: Gate,
    source: Source,
    mapping: MappingSource,
    folder: Folder,
    describe: "DescribeSource | None",
    parents: "Keyed[str, ParentSource | Sequence[ParentSource]]",
    target: str | None,
) -> Prepared:
    """With a saved describe, no org is contacted unless one is named."""
    with reporting_to(gate.front_end):
        rules = read_mapping(mapping, describe)
        table = read_for(rules, source)
        files = {name.lower(): _parent_tables(given) for name, given in parents.items()}
        looked_up = {rule.lookup.object.lower() for rule in rules.fields.values() if rule.lookup}
        if stranger := next((name for name in parents if name.lower() not in looked_up), None):
            raise UsageError(f"The mapping has no lookup to {stranger}.")
        org = org_of(gate, target) if describe is None or target else None
        fields = org.target(rules.object) if org and describe is None else read_describe(describe or {})
        known = Parents(org, files, folder.path)
        prepared = Prepared(CheckedRows(table, rules, fields, known), known)
        folder.inputs += [table.origin, *(parent.origin for tables in files.values() for parent in tables)]
        prepared.files = folder.save(prepared.outputs(), rf"{fields.name}(-links|-rejects)?-\d{{3}}\.csv")
    folder.say_how_to_undo(gate)
    return prepared


@dataclass(frozen=True)
class LoadOutcome(Outcome):
    loaded: Loaded | None = None


def _card(load: Load, folder: Folder) -> str:
    checked, plan = load.checked, load.plan
    counts = (
        (
            plan["new"],
            f"to {checked.mapping.action}" + f" on {checked.mapping.match_field}" * bool(checked.mapping.match_field),
        ),
        (plan["changed"], "changed since the last load, to send again"),
        (plan["unchanged"], "loaded before, not sent"),
        (plan["unknown"], "of unknown fate, not sent"),
        (checked.rejected, "rejected by the checks, not sent"),
    )
    cleared = [name for name, rule in checked.mapping.fields.items() if rule.blank == "clear"]
    lines = [
        f"Source: {checked.table.name}",
        *(f"{plural(count, 'row')} {what}" for count, what in counts if count),
        f"Fields: {', '.join(checked.header)}",
        *[f"Second pass: {', '.join(checked.deferred)}"] * bool(checked.deferred),
        *[f"A blank clears: {', '.join(cleared)}"] * bool(cleared),
        *checked.notes,
        *(
            f"{name}, in {plural(n, 'row')}: the value {remark}"
            for (name, remark), n in sorted(checked.remarks.items())
        ),
        f"Id table and results: {folder.path}{os.sep}",
    ]
    return "\n".join(lines)


def plan_load(
    gate: Gate, source: Source, mapping: MappingSource, folder: Folder, target: str | None, *, resend: bool
) -> Action:
    """Reads and checks everything. Where nothing is left to send, the action only reports."""
    with reporting_to(gate.front_end):
        rules = read_mapping(mapping)
        table = read_for(rules, source)
        writer = OrgWriter(gate, target)
        load = Load(table, rules, Org(writer.cli, writer.org), Parents(folder=folder.path), resend=resend)
        has_work = load.has_work()

    def run() -> Outcome:
        with reporting_to(gate.front_end):
            table.stored.check_unchanged()
            if has_work:
                load.run(writer.bulk, lambda id_table: folder.save([id_table], approved=True))
            loaded = Loaded(load, writer.change)
            # Gathered first, since the source may be the retry file that they replace.
            outputs = list(loaded.outputs())
            if not has_work and load.id_table_changed:
                folder.save([load.id_table.output()])
            loaded.files = folder.save(
                outputs, rf"{load.object}(-failures-\d{{3}}|-\d{{3}}-retry)\.csv", approved=has_work
            )
        return LoadOutcome(loaded.summary(), status="ok" if loaded.ok else "error", loaded=loaded)

    if not has_work:
        return Action("read", f"Report on {load.object}, which has nothing left to send", run)
    count = load.plan["new"] + load.plan["changed"]
    title = f"Load {plural(count, f'{load.object} row')}" if count else f"Link {load.object} records"
    warnings = [AUTOMATION, *load.warnings, *folder.warnings()]
    if rules.action == "insert" and not load.id_table.records:
        warnings.append("This folder has no id table for the org, so every row becomes a new record.")
    return writer.action(title, run, literal=_card(load, folder), warnings=warnings)


def load(gate: Gate, source: Source, mapping: MappingSource, folder: Folder, *, resend: bool) -> Loaded:
    """For the user, who ordered it."""
    outcome = gate.perform("migrate_load", plan_load(gate, source, mapping, folder, None, resend=resend))
    if not isinstance(outcome, LoadOutcome) or not outcome.loaded:
        raise RefusedError(
            f"Nothing was sent: {outcome.summary.replace('user declined this tool call', 'it was not approved')}"
        )
    return outcome.loaded
