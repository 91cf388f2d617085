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
_MAX_SCRIPTS = 50
_MAX_COMMANDS = 1000
_MAX_FOLDERS = 10
_LIBRARY = r"simple[_-]salesforce|@salesforce/cli\b|sfdx-cli\b"
# Not sfdx-project.json, a .sf folder, or norm.sf().
_CLI = r"(?:(?<![\w.-])|(?<=:-))(?:sf|sfdx)(?:\.(?:cmd|exe|ps1))?(?![\w/-]|\.\w)"
_MENTION = re.compile(f"{_CLI}|{_LIBRARY}")
# In Python, `sf.Account.delete(…)` is the usual way to a write.
_CODE_MENTION = re.compile(rf"{_CLI}|{_LIBRARY}|(?<![\w./])sf\.")
# In a Python or Node script, where `sf` is a common variable too.
_CALL = re.compile(rf"""{_LIBRARY}|["'`]([^"'`\n]{{0,200}}[/;&|] ?)?(sf|sfdx)["' ]""")
_SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts")
_NPM_PROGRAMS = ("npm", "yarn", "pnpm")
_SHELLS = ("sh", "bash", "zsh", "source", ".")
_SEPARATORS = ";&|()`\n"
_PREFIXES = ("if", "then", "else", "elif", "do", "while", "until", "time", "exec", "!", "{", "env", "nohup")
# Programs that run none of their arguments, so that `grep sf README.md` is no alarm.
_HARMLESS_PROGRAMS = {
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


def _is_prefix(word: str) -> bool:
    """A keyword or an assignment, which may stand before a program's name."""
    is_assignment = re.match(r"\w+=", word) is not None
    return word in _PREFIXES or (is_assignment and not _MENTION.search(word))


def _is_flag_or_redirection(word: str) -> bool:
    return bool(re.match(r"-|\d?[<>]", word))


def _commands(line: str) -> list[list[str]]:
    """The simple commands of a shell line, each from its program's name on. Raises ValueError on an open quote."""
    text = re.sub(r"(?m)^[ \t]*#.*$|\s\d?>&\d", "", line).replace("\\\n", "")
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    commands: list[list[str]] = [[]]
    for word in lexer:
        if word and not word.strip(_SEPARATORS):
            commands.append([])
        elif commands[-1] or not _is_prefix(word):
            commands[-1].append(word)
    return [command for command in commands if command]


def _is_cli(command: list[str]) -> bool:
    return bool(re.fullmatch(_CLI, command[0].rpartition("/")[2], re.IGNORECASE))


def _is_read(command: list[str]) -> bool:
    if not _is_cli(command):
        return False
    if "--help" in command or command[1:2] == ["help"]:
        return True
    words = list(takewhile(lambda word: not _is_flag_or_redirection(word), command[1:]))
    if words[:2] == ["config", "get"]:
        return True
    if not words:  # A flag may come before the real command.
        return all(map(_is_flag_or_redirection, command[1:]))
    return frozenset(":".join(words).split(":")) - {"force", ""} in _READS


def _script_names(command: list[str]) -> list[str]:
    """The files that may hold what a command runs. Any word may be the folder of --prefix or -C, or the file of -f."""
    words = command[:20]
    folders = [".", *words]
    if command[0] in _NPM_PROGRAMS:
        return [f"{folder}/package.json" for folder in folders]
    if command[0] == "make":
        return [*words, *(f"{folder}/{file}" for folder in folders for file in ("Makefile", "makefile"))]
    return words


def _npm_scripts(package_json: str, words: list[str]) -> list[str]:
    scripts = json.loads(package_json)["scripts"]
    names = [stage + word for word in words for stage in ("pre", "", "post")]
    return [str(scripts[name]) for name in names if name in scripts]


def _scripts(command: list[str], folder: Path, root: Path) -> Iterator[tuple[Path, str]]:
    """The workspace's own scripts that a command may run from this folder: each one's file and text."""
    program = command[0]
    for name in _script_names(command):
        try:
            location = (folder / name).resolve()
            if not location.is_relative_to(root):
                continue
            state = read_state(location, _MAX_SCRIPT_BYTES)
            if not state:
                continue
            text = state.data.decode(errors="replace")
            is_script = name.endswith((".sh", *_SCRIPT_SUFFIXES)) or text.startswith("#!")
            if program in _NPM_PROGRAMS:
                for script in _npm_scripts(text, command[1:]):
                    yield location, script
            elif is_script or program in ("make", name, *_SHELLS):
                yield location, text
        except (OSError, ValueError, KeyError, TypeError, RuntimeError, RefusedError):
            continue  # It is no script that can be read.


def _may_run_code(command: list[str]) -> bool:
    return command[0] not in _HARMLESS_PROGRAMS and not _is_read(command)


def _scripts_run(commands: list[list[str]], root: Path, folders: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    """A `cd` may fail or end with its subshell, so every folder so far counts."""
    places = dict.fromkeys((root, *folders))
    for command in commands[:_MAX_COMMANDS]:
        if command[0] in ("cd", "pushd") and len(places) < _MAX_FOLDERS:
            targets = [place / command[-1] for place in places]
            places |= dict.fromkeys(target for target in targets if os.path.isdir(target))  # noqa: PTH112
        if _may_run_code(command):
            for place in places:
                yield from _scripts(command, place, root)


def _is_suspect(command: list[str], line_runs_code: bool) -> bool:
    """A mention is harmless only where nothing on the line could run it, as `echo … | sh` would."""
    is_read = _is_read(command)
    words = command[1:] if is_read else command
    mentions = [word for word in words if _MENTION.search(word)]
    if any(re.search(r"\$\(|`", word) for word in mentions):
        return True
    return line_runs_code and not is_read and (bool(mentions) or _is_cli(command))


def _suspects(line: str, root: Path, folders: Sequence[Path] = (), seen: set[str] | None = None) -> list[list[str]]:
    """The commands that may write to an org. `folders` are those besides the root that the line may run in."""
    try:
        commands = _commands(line)
    except ValueError:
        if _MENTION.search(line):
            return [[line]]
        return []
    line_runs_code = any(map(_may_run_code, commands))
    suspects = [command for command in commands if _is_suspect(command, line_runs_code)]
    if seen is None:
        seen = set()
    for file, text in _scripts_run(commands, root, folders):
        if text in seen or len(seen) >= _MAX_SCRIPTS:
            continue
        seen.add(text)
        if file.suffix in _SCRIPT_SUFFIXES:
            may_write = bool(_CALL.search(text))
        else:
            may_write = bool(_suspects(text, root, [*folders, file.parent], seen))
        if may_write:
            suspects.append([str(file)])
    return suspects


def _named_org(command: list[str]) -> str:
    """Empty for the default org."""
    flag = r"(?:^| )(?:(?:--target-?org|--targetusername)[= ]|-[ou][= ]?)(\S+)"
    # A NUL stands in for a space inside a word.
    names = set(re.findall(flag, " ".join(word.replace(" ", "\0") for word in command[1:])))
    if not _is_cli(command) or len(names) > 1 or re.search(r"\$|--flags-dir", " ".join(command)):
        return UNKNOWN_ORG
    return "".join(names).replace("\0", " ")


def _org_of(line: str, suspects: list[list[str]], context: ToolContext) -> str:
    from ..salesforce import orgs
    from ..salesforce.cli import Cli

    name, *others = set(map(_named_org, suspects))
    if others:
        return UNKNOWN_ORG
    if name:
        return name
    # Another command, folder or variable can bring another default.
    if len(suspects) > 1 or re.search(r"\b(cd|pushd)\b|\b(SF|SFDX)_\w+=|HOME=", line):
        return UNKNOWN_ORG
    try:
        return orgs.login(Cli("", context.workspace.root, context.check_stop)).name
    except UsageError:
        return UNKNOWN_ORG


def red_gate_for_shell(command: str, context: ToolContext) -> RedGate | None:
    suspects = _suspects(command, context.workspace.root)
    if not suspects:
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
