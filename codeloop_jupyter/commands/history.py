"""journal, revert and audit."""

from argparse import ArgumentParser
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, get_args

from ..agent.trace import for_record
from ..errors import RefusedError, UsageError
from ..events import Listing, Notice
from ..safety import retention, stash
from ..safety.audit import FILTERS, AuditLog, Decision
from ..safety.journal import Entry, Journal, run_name
from ..safety.revert import revert
from ..safety.store import open_store
from ..text import plural
from ..tools import ToolContext
from .base import Call, Command, Done, local_time, positive_number

_DEFAULT_KEPT_DAYS = 30
_MAX_ROWS_A_RUN = 50


def entry_data(entry: Entry) -> dict[str, Any]:
    fields = ("id", "at", "tool", "path", "cell", "change", "state", "reverted_by")
    return {name: getattr(entry, name) for name in fields}


def runs_data(journal: Journal, workspaces: list[Path], limit: int) -> list[dict[str, Any]]:
    return [
        {
            "id": run_name(run["id"]),
            "at": run["at"],
            "title": run["title"],
            "workspace": run["workspace"],
            "restore_stash": run["stash_ref"] and stash.restore_command(Path(run["workspace"]), run["stash_ref"]),
            "entries": list(map(entry_data, journal.entries(run["id"]))),
        }
        for run in journal.runs(workspaces, limit)
    ]


def _named_entries(context: ToolContext, name: str) -> list[Entry]:
    journal, workspace = context.gate.journal, context.gate.workspace
    if name.lower() == "last":
        if entries := journal.last_run(workspace):
            return entries
        raise RefusedError(f"No change in {workspace.root} is left to revert.")
    entries = journal.find(name)
    if entries[0].workspace != str(workspace.root):
        raise UsageError(f"{name} belongs to another workspace. Add: --workspace {entries[0].workspace}")
    return entries


def _journal_arguments(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("id", metavar="ID", nargs="?", help="show the diffs of an entry (12), a run (r3) or `last`")
    choice.add_argument(
        "--prune",
        metavar="DAYS",
        nargs="?",
        type=int,
        const=_DEFAULT_KEPT_DAYS,
        help=f"delete contents, conversations, org backups and safety stashes older than DAYS ({_DEFAULT_KEPT_DAYS})",
    )
    choice.add_argument(
        "--forget", action="store_true", help="delete all of this workspace's contents, conversations and org backups"
    )
    parser.add_argument("--limit", type=positive_number, default=10, help="how many runs to list (10)")


def _journal(call: Call) -> Done:
    with call.session.work("journal", call.flags, call.front_end, access="look") as context:
        if call.arguments.forget or call.arguments.prune is not None:
            return _prune(context, call.arguments.prune)
        if call.arguments.id:
            entries = _named_entries(context, call.arguments.id)
            diffs = tuple(map(context.gate.journal.diff, entries))
            context.front_end.show(Listing(f"Run {run_name(entries[0].run)}", diffs=diffs))
            shown = map(for_record, diffs)
            return Done({"entries": [entry_data(e) | {"diff": asdict(d)} for e, d in zip(entries, shown, strict=True)]})
        root = context.gate.workspace.root
        runs = runs_data(context.gate.journal, [root], call.arguments.limit)
        for run in runs:
            context.front_end.show(_run_listing(run))
        if not runs:
            context.front_end.show(Notice(f"The journal has no changes in {root}."))
        return Done({"workspace": str(root), "runs": runs})


def _run_listing(run: dict[str, Any]) -> Listing:
    rows = [(str(e["id"]), e["change"], e["path"], e["tool"], e["state"]) for e in run["entries"][:_MAX_ROWS_A_RUN]]
    if more := len(run["entries"]) - len(rows):
        rows.append(("…", "", f"{more:,} more", "", ""))
    stash_line = f"Restore the safety stash: {run['restore_stash']}" if run["restore_stash"] else ""
    title = f"{run['id']}  {local_time(run['at'])}  {run['title']}"
    return Listing(title, ("Entry", "Change", "File", "By", "State"), tuple(rows), stash_line)


def _prune(context: ToolContext, days: int | None) -> Done:
    if days is not None and not 0 <= days <= 36500:
        raise UsageError("--prune takes a number of days, from 0.")
    before = (datetime.now(UTC) - timedelta(days=days or 0)).isoformat(timespec="milliseconds")
    context.gate.log("journal", "forget" if days is None else f"prune {days} days", "destructive", "ordered")
    deleted = retention.prune(open_store(), context.gate.workspace, before, drop_stashes=days is not None)
    text = f"Deleted {plural(deleted.runs, 'run')}, {plural(deleted.org_backups, 'org backup')}"
    text += f" and {plural(deleted.conversations, 'conversation')}"
    if days is None:
        text += ". Safety stashes stay in git until `codeloop journal --prune 0`."
    else:
        text += f" older than {plural(days, 'day')}, and {plural(deleted.stashes, 'safety stash', 'safety stashes')}."
    context.front_end.show(Notice(text))
    return Done({"deleted": asdict(deleted)})


def _revert(call: Call) -> Done:
    with call.session.work(f"revert {call.arguments.id}", call.flags, call.front_end, access="write") as context:
        reverted = revert(context.gate, _named_entries(context, call.arguments.id))
        paths = list(dict.fromkeys(item.path for item in reverted))
        names = ", ".join(paths[:10]) + ", …" * (len(paths) > 10)
        name = run_name(context.gate.run)
        text = f"Reverted {names}. `codeloop revert {name}` undoes that." if reverted else "Nothing was reverted."
        context.front_end.show(Notice(text))
        call.session.after_revert(context.gate, context.gate.entries())
        return Done({"run_id": name, "reverted": list(map(asdict, reverted))}, 0 if reverted else 1)


def _audit_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--verify", action="store_true", help="check the whole log's hash chain")
    parser.add_argument("--all", action="store_true", help="list every workspace's entries")
    parser.add_argument("--limit", type=positive_number, default=30, help="how many entries to list (30)")
    for name in FILTERS:
        choices = get_args(Decision) if name == "decision" else None
        parser.add_argument(f"--{name}", type=str.lower, choices=choices, help=f"only entries with this {name}")


def _audit(call: Call) -> Done:
    log, arguments = AuditLog(open_store()), call.arguments
    with call.session.work("audit", call.flags, call.front_end, access="look") as context:
        if arguments.verify:
            found = log.verify()
            if found.broken_at:
                context.front_end.show(
                    Notice(f"The audit log is broken: entry {found.broken_at} was altered or removed.", "error")
                )
            else:
                count = plural(found.entries, "entry", "entries")
                context.front_end.show(Notice(f"The audit log is intact: {count}, last hash {found.head or 'none'}."))
            return Done({"ok": not found.broken_at, **asdict(found)}, 1 if found.broken_at else 0)
        under = None if arguments.all else context.gate.workspace.root
        entries = log.page(
            arguments.limit, before=None, under=under, **{name: getattr(arguments, name) for name in FILTERS}
        )
        entries.reverse()
        rows = tuple(
            (
                str(e["id"]),
                local_time(e["at"]),
                e["user"],
                e["run"],
                e["tool"],
                e["what"][:200],
                e["risk"],
                e["decision"],
                e["reason"],
            )
            for e in entries
        )
        columns = ("#", "When", "Who", "Run", "Tool", "What", "Risk", "Decision", "Reason")
        context.front_end.show(
            Listing("Audit log", columns, rows) if rows else Notice("The audit log has no such entries.")
        )
        return Done({"entries": entries})


JOURNAL = Command("journal", "List what CodeLoop changed", _journal, _journal_arguments, lambda: ["last"])
REVERT = Command(
    "revert",
    "Restore the exact bytes from before an entry or a run",
    _revert,
    lambda parser: parser.add_argument(
        "id", metavar="ID", nargs="?", default="last", help="an entry (12), a run (r3) or `last`"
    ),
    lambda: ["last"],
)
AUDIT = Command("audit", "List or verify the log of decisions", _audit, _audit_arguments)
