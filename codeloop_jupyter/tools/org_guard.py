"""Spots shell commands and kernel code that may write to an org. A guard against slips, not a sandbox."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from ..errors import RefusedError, UsageError
from ..safety.actions import RedGate
from ..safety.files import read_state
from .base import ToolContext

UNKNOWN_ORG = "unknown org"
_MAX_SCRIPT_BYTES = 1_000_000
_MAX_SCRIPTS, _MAX_COMMANDS, _MAX_FOLDERS = 50, 1000, 10
_LIBRARY = r"simple[_-]salesforce|@salesforce/cli\b|sfdx-cli\b"
# Not sfdx-project.json, a .sf folder, or norm.sf().
_CLI = r"(?:(?<![\w.-])|(?<=:-))(?:sf|sfdx)(?:\.(?:cmd|exe|ps1))?(?![\w/-]|\.\w)"
_MENTION = re.compile(f"{_CLI}|{_LIBRARY}")
# In Python, `sf.Account.delete(…)` is the usual way to a write.
_CODE_MENTION = re.compile(rf"{_CLI}|{_LIBRARY}|(?<![\w./])sf\.")
# In a Python or Node script, where `sf` is a common variable too.
_CALL = re.compile(rf"""{_LIBRARY}|["'`]([^"'`\n]{{0,200}}[/;&|] ?)?(sf|sfdx)["' ]""")
_PROGRAMS = (".py", ".js", ".mjs", ".cjs", ".ts")
_SHELLS = ("sh", "bash", "zsh", "source", ".")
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


def _scripts(command: list[str], folder: Path, root: Path) -> Iterator[tuple[Path, str]]:
    """The workspace's own scripts that a command may run from this folder: each one's file and text."""
    is_npm, is_make = command[0] in ("npm", "yarn", "pnpm"), command[0] == "make"
    words = command[:20]
    # Any word may be the folder of --prefix or -C, or the file of -f.
    names = [f"{word}/package.json" for word in (".", *words)] if is_npm else words
    names = [*names, *(f"{word}/{file}" for word in (".", *words) for file in ("Makefile", "makefile") if is_make)]
    for name in names:
        try:
            location = (folder / name).resolve()
            if not (state := location.is_relative_to(root) and read_state(location, _MAX_SCRIPT_BYTES)):
                continue
            text = state.data.decode(errors="replace")
            if is_npm:
                scripts = json.loads(text)["scripts"]
                stages = (stage + word for word in command[1:] for stage in ("pre", "", "post"))
                yield from ((location, str(scripts[script])) for script in stages if script in scripts)
            elif is_make or command[0] in (name, *_SHELLS) or name.endswith((".sh", *_PROGRAMS)) or text[:2] == "#!":
                yield location, text
        except (OSError, ValueError, KeyError, TypeError, RuntimeError, RefusedError):
            continue  # It is no script that can be read.


def _is_active(command: list[str]) -> bool:
    return command[0] not in _INERT and not _is_read(command)


def _scripts_run(commands: list[list[str]], root: Path, folders: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    """A `cd` may fail or end with its subshell, so every folder so far counts."""
    places = dict.fromkeys((root, *folders))
    for command in commands[:_MAX_COMMANDS]:
        if command[0] in ("cd", "pushd") and len(places) < _MAX_FOLDERS:
            places |= dict.fromkeys(new for old in places if os.path.isdir(new := old / command[-1]))  # noqa: PTH112
        for place in places if _is_active(command) else ():
            yield from _scripts(command, place, root)


def _suspects(line: str, root: Path, folders: Sequence[Path] = (), seen: set[str] | None = None) -> list[list[str]]:
    """The commands that may write to an org. `folders` are those besides the root that the line may run in."""
    try:
        commands = _commands(line)
    except ValueError:
        return [[line]] if _MENTION.search(line) else []
    # A mention is harmless only where nothing on the line could run it, as `echo … | sh` would.
    active = any(map(_is_active, commands))
    suspects = []
    for command in commands:
        mentions = [word for word in command[_is_read(command) :] if _MENTION.search(word)]
        may_run = active and (mentions or _is_cli(command)) and not _is_read(command)
        if may_run or any(re.search(r"\$\(|`", word) for word in mentions):
            suspects.append(command)
    seen = set() if seen is None else seen
    for file, text in _scripts_run(commands, root, folders):
        if text not in seen and len(seen) < _MAX_SCRIPTS:
            seen.add(text)
            inner = [*folders, file.parent]
            if _CALL.search(text) if file.suffix in _PROGRAMS else _suspects(text, root, inner, seen):
                suspects.append([str(file)])
    return suspects


def _named_org(command: list[str]) -> str:
    """Empty for the default org."""
    flag = r"(?:^| )(?:(?:--target-?org|--targetusername)[= ]|-[ou][= ]?)(\S+)"
    names = set(re.findall(flag, " ".join(word.replace(" ", "\0") for word in command[1:])))
    plain = _is_cli(command) and len(names) < 2 and not re.search(r"\$|--flags-dir", " ".join(command))
    return "".join(names).replace("\0", " ") if plain else UNKNOWN_ORG


def _org_of(line: str, suspects: list[list[str]], context: ToolContext) -> str:
    from ..salesforce import orgs
    from ..salesforce.cli import Cli

    name, *others = set(map(_named_org, suspects))
    # Another folder or variable can bring another default.
    if others or (not name and (suspects[1:] or re.search(r"\b(cd|pushd)\b|\b(SF|SFDX)_\w+=|HOME=", line))):
        return UNKNOWN_ORG
    try:
        return name or orgs.login(Cli("", context.workspace.root, context.check_stop)).name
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
    connected = any(str(type(value).__module__).startswith("simple_salesforce") for value in values)
    # A script may be run, as in `!./ship.sh`, `%run load.py` or `subprocess.run(["npm", "start"])`.
    lines = re.findall(r"(?m)(?:^\s*!|= ?!|^\s*%(?:run|sx|system) |(?:subprocess\.\w+|os\.system)\()(.+)", code)
    commands = "\n".join(re.sub(r"""[][,"']""", " ", line) for line in lines)
    if connected or _CODE_MENTION.search(code) or _suspects(commands, context.workspace.root, [context.host.folder()]):
        why = "This code may write to a Salesforce org. CodeLoop cannot tell which, save a backup or roll it back."
        return RedGate(UNKNOWN_ORG, why)
    return None
