"""Spots shell commands and kernel code that may write to an org. A guard against slips, not a sandbox."""

import json
import re
import shlex
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from ..errors import RefusedError, UsageError
from ..safety.actions import RedGate
from ..safety.files import read_state
from .base import ToolContext

UNKNOWN_ORG = "unknown org"
_MAX_SCRIPT_BYTES = 1_000_000
_MAX_SCRIPT_DEPTH = 3
_LIBRARY = r"simple[_-]salesforce|@salesforce/cli\b|sfdx-cli\b"
# Not sfdx-project.json, a .sf folder, or norm.sf().
_CLI = r"(?<![\w.-])(?:sf|sfdx)(?:\.(?:cmd|exe|ps1))?(?![\w/-]|\.\w)"
_MENTION = re.compile(f"{_CLI}|{_LIBRARY}")
# In Python, `sf.Account.delete(…)` is the usual way to a write.
_CODE_MENTION = re.compile(rf"{_CLI}|{_LIBRARY}|(?<![\w./])sf\.")
_SEPARATORS = ";&|()`\n"
_PREFIXES = ("if", "then", "else", "elif", "do", "while", "until", "time", "exec", "!", "{", "env", "nohup")
# Programs that run none of their arguments, so that `grep sf README.md` is no alarm.
_INERT = {
    *("echo", "printf", "cat", "grep", "rg", "head", "tail", "wc", "sort", "uniq", "cut", "tr", "jq", "tee", "diff"),
    *("ls", "cd", "pwd", "mkdir", "cp", "mv", "rm", "touch", "chmod", "git", "which", "type", "test", "[", "true"),
    *("fi", "done", "}"),
}
# The CLI takes a command's words in any order, so these are compared as sets.
_READS = {
    frozenset(command.split())
    for command in (
        *("", "version", "help", "commands", "plugins", "alias list", "config list", "config get"),
        *("org list", "org list auth", "org list limits", "org list users", "org list metadata", "org display"),
        *("org list metadata-types", "org list sobject record-counts", "org display user", "limits api display"),
        *("data query", "data soql query", "data search", "data get record", "data bulk results"),
        *("data export bulk", "data export tree", "data export resume", "sobject describe", "sobject list"),
        *("schema sobject describe", "schema sobject list", "apex list log", "apex get log", "apex get test"),
        *("project retrieve start", "project retrieve preview", "project deploy preview", "project deploy report"),
        *("source retrieve", "project convert source", "project convert mdapi", "project list ignored"),
        *("project generate", "project generate manifest", "apex generate class", "apex generate trigger"),
        *("lightning generate component", "package list", "package installed list", "package version list"),
    )
}


def _commands(line: str) -> list[list[str]]:
    """The simple commands of a shell line, each from its program's name on. Raises ValueError on an open quote."""
    text = re.sub(r"(?m)^[ \t]*#.*$|\s\d?>&\d", "", line).replace("\\\n", "")
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    commands: list[list[str]] = [[]]
    for word in lexer:
        if word and not word.strip(_SEPARATORS):
            commands.append([])
        elif commands[-1] or not (word in _PREFIXES or (re.match(r"\w+=", word) and not _MENTION.search(word))):
            commands[-1].append(word)
    return list(filter(None, commands))


def _is_cli(command: list[str]) -> bool:
    return bool(re.fullmatch(_CLI, command[0].rpartition("/")[2], re.IGNORECASE))


def _is_read(command: list[str]) -> bool:
    if not _is_cli(command):
        return False
    if "--help" in command or command[1:2] == ["help"]:
        return True
    words = list(takewhile(lambda word: not re.match(r"-|\d?[<>]", word), command[1:]))
    if words[:2] == ["config", "get"]:
        return True
    # With no words, a flag may come before the real command.
    known = frozenset(":".join(words).split(":")) - {"force", ""} in _READS
    return known and (bool(words) or all(re.match(r"-|\d?[<>]", word) for word in command[1:]))


def _scripts(command: list[str], root: Path) -> Iterator[tuple[str, str]]:
    """The workspace's own scripts that a command may run: each one's name and text."""
    is_npm = command[0] in ("npm", "yarn", "pnpm")
    for name in ["package.json"] if is_npm else ["Makefile"] if command[0] == "make" else command[:20]:
        try:
            location = (root / name).resolve()
            state = location.is_relative_to(root) and read_state(location, _MAX_SCRIPT_BYTES)
            text = state.data.decode(errors="replace") if state else ""
            if is_npm:
                scripts = json.loads(text)["scripts"]
                names = (stage + word for word in command[1:] for stage in ("pre", "", "post"))
                yield from ((script, str(scripts[script])) for script in names if script in scripts)
            elif name in (command[0], "Makefile") or name.endswith((".sh", ".bash", ".py")) or text.startswith("#!"):
                yield name, text
        except (OSError, ValueError, KeyError, TypeError, RuntimeError, RefusedError):
            continue  # It is no script that can be read.


def _suspects(line: str, root: Path, depth: int = 0) -> list[list[str]]:
    """The commands that may write to an org."""
    try:
        commands = _commands(line)
    except ValueError:
        return [[line]] if _MENTION.search(line) else []
    # A mention is harmless only where nothing on the line could run it, as `echo … | sh` would.
    active = [command for command in commands if command[0] not in _INERT and not _is_read(command)]
    suspects = []
    for command in commands:
        mentions = [word for word in command[_is_read(command) :] if _MENTION.search(word)]
        may_run = active and (mentions or _is_cli(command)) and not _is_read(command)
        if may_run or any(re.search(r"\$\(|`", word) for word in mentions):
            suspects.append(command)
    for command in active if depth < _MAX_SCRIPT_DEPTH else ():
        for name, text in _scripts(command, root):
            if (
                re.search(rf"{_LIBRARY}|[\"'](sf|sfdx)[\"' ]", text)
                if name.endswith(".py")
                else _suspects(text, root, depth + 1)
            ):
                suspects.append([name])
    return suspects


def _named_org(command: list[str]) -> str:
    """Empty for the default org."""
    flag = r"(?:^| )(?:(?:--target-?org|--targetusername)[= ]|-[ou][= ]?)(\S+)"
    names = set(re.findall(flag, " ".join(word.replace(" ", "\0") for word in command[1:])))
    plain = _is_cli(command) and len(names) < 2 and not re.search(r"\$|--flags-dir", " ".join(command))
    return "".join(names).replace("\0", " ") if plain else UNKNOWN_ORG


def _org_of(line: str, suspects: list[list[str]], context: ToolContext) -> str:
    from ..salesforce import _cli, _orgs

    name, *others = set(map(_named_org, suspects))
    # Another folder or variable can bring another default.
    if others or (not name and (suspects[1:] or re.search(r"\b(cd|pushd)\b|\b(SF|SFDX)_\w+=|HOME=", line))):
        return UNKNOWN_ORG
    try:
        return name or _orgs.login(_cli.Cli("", context.workspace.root, context.check_stop)).name
    except UsageError:
        return UNKNOWN_ORG


def red_gate_for_shell(command: str, context: ToolContext) -> RedGate | None:
    if not (suspects := _suspects(command, context.workspace.root)):
        return None
    why = "This command may write to a Salesforce org. CodeLoop cannot pin that org, save a backup or roll it back."
    return RedGate(_org_of(command, suspects, context), why)


def red_gate_for_code(code: str, context: ToolContext) -> RedGate | None:
    namespace = context.host.namespace() or {}
    values = (namespace[name] for name in set(re.findall(r"[^\W\d]\w*", code)) if name in namespace)
    if _CODE_MENTION.search(code) or any(
        str(type(value).__module__).startswith("simple_salesforce") for value in values
    ):
        why = "This code may write to a Salesforce org. CodeLoop cannot tell which, save a backup or roll it back."
        return RedGate(UNKNOWN_ORG, why)
    return None
