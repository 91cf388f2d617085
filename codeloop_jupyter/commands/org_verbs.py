"""What each verb of the `org` command does."""

from argparse import Namespace
from typing import cast

from ..errors import RefusedError, UsageError
from ..operations import fetch, jobs
from ..operations.backups import Backups
from ..operations.data import plan_rows
from ..operations.deploy import plan_deploy
from ..operations.fetch import user_paths
from ..operations.rollback import plan_rollback
from ..operations.writer import connect, perform
from ..safety.files import read_state
from ..safety.gate import Gate
from ..salesforce import orgs, reads
from ..salesforce.bulk import Operation
from ..salesforce.report import Report
from ..text import decode, with_newlines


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


def _write(gate: Gate, verb: str, given: Namespace) -> Report:
    words, tests = given.words, given.tests or []
    match verb:
        case "deploy" | "validate":
            check_only = given.check_only or verb == "validate"
            paths, level = user_paths(words), given.test_level
            tool, action = "deploy", plan_deploy(gate, paths, check_only=check_only, tests=tests, test_level=level)
        case "test":
            tool, action = verb, jobs.plan_tests(gate, [*words, *tests])
        case "apex":
            tool, action = verb, jobs.plan_apex(gate, _text_of(words[0]))
        case "cancel":
            tool, action = verb, jobs.plan_cancel(gate, words[0])
        case "rollback":
            tool, action = verb, plan_rollback(gate, *words)
        case _:
            operation, key = cast(Operation, verb), given.external_id or ""
            tool = "delete" if verb == "delete" else "data"
            action = plan_rows(gate, operation, words[0], words[1], external_id=key, backup=not given.no_backup)
    return perform(gate, f"org_{tool}", action)


def carry_out(gate: Gate, verb: str, given: Namespace) -> Report:
    cli, protected = connect(gate), gate.settings.protected_orgs
    if verb == "list":
        return orgs.list_report(cli, protected)
    words, first = given.words, next(iter(given.words), "last")
    output = user_paths(given.output or ".")[0]
    match verb:
        case "display":
            return orgs.display_report(cli, protected)
        case "query":
            return reads.query_report(cli, _soql(words), tooling=given.tooling)
        case "describe":
            return reads.describe_report(cli, first)
        case "export":
            return fetch.export(gate, cli, _soql(words), output, ordered=True).report
        case "logs":
            return reads.logs_report(cli)
        case "log" if given.output:
            return fetch.save_log(gate, cli, first, output, ordered=True).report
        case "log":
            return reads.log_report(cli, first)
        case "retrieve":
            return fetch.retrieve_named(gate, words)
        case "resume":
            return jobs.resume(cli, first, Backups(gate))
        case "changes":
            return Backups(gate).report()
        case "backup":
            change = (backups := Backups(gate)).find(first)
            files = {output / name: data for name, data in backups.files(change).items()}
            return fetch.save(gate, "org_backup", files, f"What {change.name} overwrote", ordered=True).report
    return _write(gate, verb, given)
