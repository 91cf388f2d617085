"""Planning a migration's load: the rows that the org does not have yet, and the id table and results that it leaves."""

import os
from dataclasses import dataclass

from ..migration import Loaded
from ..migration.loading.load import Load
from ..migration.mappings import MappingSource, read_for, read_mapping
from ..migration.org import Org
from ..migration.outputs import Output
from ..migration.preparing.parents import Parents
from ..migration.progress import reporting_to
from ..migration.reading import Source
from ..safety.actions import Action, Outcome
from ..safety.gate import Gate
from ..text import plural
from .files import Folder
from .outputs import save_outputs
from .writer import AUTOMATION_WARNING, OrgWriter, raise_if_denied


@dataclass(frozen=True, kw_only=True)
class LoadOutcome(Outcome):
    """The outcome of a load that ran."""

    loaded: Loaded


def _card_text(load: Load, folder: Folder) -> str:
    checked = load.checked
    mapping = checked.mapping
    to_send = f"to {mapping.action}"
    if mapping.match_field:
        to_send += f" on {mapping.match_field}"
    counts = {
        to_send: load.plan["new"],
        "changed since the last load, to send again": load.plan["changed"],
        "loaded before, not sent": load.plan["unchanged"],
        "of unknown fate, not sent": load.plan["unknown"],
        "rejected by the checks, not sent": checked.rejected,
    }
    lines = [f"Source: {checked.table.name}"]
    lines += [f"{plural(count, 'row')} {what}" for what, count in counts.items() if count]
    lines.append(f"Fields: {', '.join(checked.header)}")
    if checked.deferred:
        lines.append(f"Second pass: {', '.join(checked.deferred)}")
    cleared = [name for name, rule in mapping.fields.items() if rule.blank == "clear"]
    if cleared:
        lines.append(f"A blank clears: {', '.join(cleared)}")
    lines += checked.notes
    for (name, remark), count in sorted(checked.remarks.items()):
        lines.append(f"{name}, in {plural(count, 'row')}: the value {remark}")
    lines.append(f"Id table and results: {folder.path}{os.sep}")
    return "\n".join(lines)


def _save_results(load: Load, writer: OrgWriter, folder: Folder) -> LoadOutcome:
    loaded = Loaded(load, writer.change)
    # Gathered first, since the source may be the retry file that they replace.
    outputs = list(loaded.outputs())
    numbered = rf"{load.object}(-failures-\d{{3}}|-\d{{3}}-retry)\.csv"
    loaded.files = save_outputs(folder, outputs, numbered=numbered, approved_with=writer.approved_title)
    return LoadOutcome(loaded.summary(), status="ok" if loaded.ok else "error", loaded=loaded)


def plan_load(gate: Gate, source: Source, mapping: MappingSource, folder: Folder, *, resend: bool = False) -> Action:
    """Reads and checks everything. Where nothing is left to send, the action only reports."""
    with reporting_to(gate.front_end):
        rules = read_mapping(mapping)
        table = read_for(rules, source)
        writer = OrgWriter(gate)
        load = Load(table, rules, Org(writer.cli, writer.org), Parents(folder=folder.path), resend=resend)
        has_work = load.has_work()

    def save_id_table(id_table: Output) -> None:
        save_outputs(folder, [id_table], approved_with=writer.approved_title)

    def send() -> Outcome:
        with reporting_to(gate.front_end):
            table.stored.check_unchanged()
            load.run(writer.bulk, save_id_table)
            return _save_results(load, writer, folder)

    def only_report() -> Outcome:
        with reporting_to(gate.front_end):
            table.stored.check_unchanged()
            # The result of an interrupted job may have come in since.
            if load.id_table_changed:
                save_id_table(load.id_table.output())
            return _save_results(load, writer, folder)

    if not has_work:
        return Action("read", f"Report on {load.object}, which has nothing left to send", only_report)
    count = load.plan["new"] + load.plan["changed"]
    title = f"Link {load.object} records"
    if count:
        title = f"Load {plural(count, f'{load.object} row')}"
    warnings = [AUTOMATION_WARNING, *load.warnings, *folder.warnings()]
    if rules.action == "insert" and not load.id_table.records:
        warnings.append("This folder has no id table for the org, so every row becomes a new record.")
    return writer.action(title, send, literal=_card_text(load, folder), warnings=warnings)


def perform_load(gate: Gate, source: Source, mapping: MappingSource, folder: Folder, *, resend: bool) -> Loaded:
    """For the user, who ordered it."""
    outcome = gate.perform("migrate_load", plan_load(gate, source, mapping, folder, resend=resend))
    raise_if_denied(outcome)
    assert isinstance(outcome, LoadOutcome)
    return outcome.loaded
