"""What each verb of the `org` command does."""

from argparse import Namespace
from typing import cast

from ...errors import RefusedError, UsageError
from ...safety.files import read_state
from ...salesforce import _orgs, _reads
from ...salesforce._bulk import Operation
from ...salesforce._report import Report
from ...text import decode, with_newlines
from ..base import ToolContext
from . import fetching, jobs
from .backups import Backups
from .data import plan_rows
from .deploying import plan_deploy
from .fetching import user_paths
from .rollback import plan_rollback
from .writer import connect, perform


def _text_of(name: str) -> str:
    if not (state := read_state(user_paths(name)[0])):
        raise UsageError(f"There is no file {name}.")
    try:
        return with_newlines(decode(state.data).text)
    except RefusedError as error:
        raise UsageError(f"{name} cannot be read: {error}.") from None


def _soql(words: list[str]) -> str:
    if len(words) == 1 and words[0].lower().endswith((".soql", ".sql", ".txt")):
        return _text_of(words[0])
    # A shell has by now taken the quotes off any text in a bare query, which could change what it means.
    if words[1:] and {"WHERE", "HAVING"} & {word.upper() for word in words}:
        raise UsageError("Put the whole query in double quotes.")
    return " ".join(words)


def _write(context: ToolContext, verb: str, given: Namespace) -> Report:
    words, tests = given.words, given.tests or []
    match verb:
        case "deploy" | "validate":
            check_only = given.check_only or verb == "validate"
            paths, level = user_paths(words), given.test_level
            tool, action = "deploy", plan_deploy(context, paths, check_only=check_only, tests=tests, test_level=level)
        case "test":
            tool, action = verb, jobs.plan_tests(context, [*words, *tests])
        case "apex":
            tool, action = verb, jobs.plan_apex(context, _text_of(words[0]))
        case "cancel":
            tool, action = verb, jobs.plan_cancel(context, words[0])
        case "rollback":
            tool, action = verb, plan_rollback(context, *words)
        case _:
            operation, key = cast(Operation, verb), given.external_id or ""
            tool = "delete" if verb == "delete" else "data"
            action = plan_rows(context, operation, words[0], words[1], external_id=key, backup=not given.no_backup)
    return perform(context, f"org_{tool}", action)


def carry_out(context: ToolContext, verb: str, given: Namespace) -> Report:
    cli, protected = connect(context), context.settings.protected_orgs
    if verb == "list":
        return _orgs.list_report(cli, protected)
    words, first = given.words, next(iter(given.words), "last")
    output = user_paths(given.output or ".")[0]
    match verb:
        case "display":
            return _orgs.display_report(cli, protected)
        case "query":
            return _reads.query_report(cli, _soql(words), tooling=given.tooling)
        case "describe":
            return _reads.describe_report(cli, first)
        case "export":
            return fetching.export(context, cli, _soql(words), output, ordered=True).report
        case "logs":
            return _reads.logs_report(cli)
        case "log" if given.output:
            return fetching.save_log(context, cli, first, output, ordered=True).report
        case "log":
            return _reads.log_report(cli, first)
        case "retrieve":
            return fetching.retrieve_named(context, words)
        case "resume":
            return jobs.resume(cli, first, Backups(context.gate))
        case "changes":
            return Backups(context.gate).report()
        case "backup":
            change = (backups := Backups(context.gate)).find(first)
            files = {output / name: data for name, data in backups.files(change).items()}
            return fetching.save(context, "org_backup", files, f"What {change.name} overwrote", ordered=True).report
    return _write(context, verb, given)
