"""From a command line, or from a magic's literal text, to a command and its arguments."""

import argparse
import difflib
import re
import shlex
from collections.abc import Sequence
from typing import NoReturn, get_args

from ..errors import UsageError
from ..settings import Approval, ProviderName, Settings
from .base import Command
from .table import COMMANDS, FLAGS

_LEADING_FLAG = re.compile(
    r"""\s*(--json|--once|--help|--version|-h|--[\w-]+(?:(?:=|[ \t]+)(?:"[^"]*"|'[^']*'|\S+))?)(?=\s|$)"""
)
_FLAG_VALUES = {
    "--provider": get_args(ProviderName),
    "--approval": get_args(Approval),
    "--mode": ("agent", "ask"),
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def parser_for(command: Command) -> Parser:
    parser = Parser(
        f"codeloop {command.name}",
        description=command.summary + ".",
        add_help=False,
        allow_abbrev=False,
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=100),
    )
    command.add_arguments(parser)
    # `codeloop help` lists these once, for all commands.
    for flag, name in FLAGS.items():
        parser.add_argument(flag, dest=name, help=argparse.SUPPRESS)
    parser.add_argument("--json", action="store_true", help=argparse.SUPPRESS)
    parser.set_defaults(once=False)
    if command.takes_prose:
        parser.add_argument("--once", action="store_true", help="once it has finished, only show its transcript")
    return parser


def flag_descriptions() -> tuple[tuple[str, str], ...]:
    described = ((flag, Settings.model_fields[name].description or "") for flag, name in FLAGS.items())
    return (*described, ("--json", "Print one JSON document (command line only)"))


def _words(text: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    # No escapes and no comments: a Windows path keeps its backslashes, and `#12` is an entry.
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        return list(lexer)
    except ValueError:
        raise UsageError("A quotation mark is not closed.") from None


def _leading_flags(text: str) -> tuple[list[str], str]:
    position = 0
    while match := _LEADING_FLAG.match(text, position):
        position = match.end()
    return _words(text[:position]), text[position:].strip()


def task_argv(line: str, body: str = "", command: str = "run") -> list[str]:
    """Flags come first. All that follows them is the task, exactly as written."""
    flags, rest = _leading_flags(line)
    return [command, *flags, "--", f"{rest}\n{body}".strip()]


def _stands_alone(after_word: str) -> bool:
    """Whether a word is followed only by what a command would be, which makes it no sentence."""
    return bool(re.fullmatch(r"|--\w.*|last|r?\d+", after_word))


def line_argv(line: str) -> list[str]:
    flags, rest = _leading_flags(line)
    word, tail = [*rest.split(None, 1), "", ""][:2]
    name = word.lower()
    if name in COMMANDS and COMMANDS[name].takes_prose:
        return [*flags, *task_argv(tail, command=name)]
    if name == "tool" and "{" in tail and "}" in tail:
        start, end = tail.index("{"), tail.rindex("}") + 1
        return [
            *flags,
            name,
            *_words(tail[:start].rstrip("'\"")),
            tail[start:end],
            *_words(tail[end:].lstrip("'\"")),
        ]
    if name in COMMANDS or _stands_alone(tail) or (name == "help" and tail.lower() in COMMANDS):
        return [*flags, *([word] if word else []), *_words(tail)]
    return ["run", *flags, "--", rest]


def find_command(argv: Sequence[str]) -> tuple[Command | None, list[str]]:
    """The command and its arguments. Words that name no command are a task; no words at all ask for help."""
    position = 0
    while position < len(argv) and argv[position].startswith("-") and argv[position] != "--":
        position += 2 if argv[position] in FLAGS else 1
    flags, words = list(argv[:position]), list(argv[position:])
    name = words[0].lower() if words else "help"
    if name == "help" and _stands_alone(" ".join(words[1:])):
        if unknown := [
            f for f in flags if f.startswith("-") and f.split("=")[0] not in (*FLAGS, "--json", "--help", "-h")
        ]:
            raise UsageError(f"There is no flag {unknown[0]}. See `codeloop help`.")
        return None, flags
    if name == "help" and words[1].lower() in COMMANDS:
        return COMMANDS[words[1].lower()], ["--help"]
    if name in COMMANDS:
        return COMMANDS[name], flags + words[1:]
    if _stands_alone(" ".join(words[1:])) and (close := difflib.get_close_matches(name, [*COMMANDS, "help"], 1, 0.7)):
        raise UsageError(
            f"There is no command `{words[0]}`. Did you mean `{close[0]}`? For a task, write: run {words[0]}"
        )
    return COMMANDS["run"], flags + words


def completions(before: str) -> list[str]:
    """What may come after these whole words."""
    words = before.split()
    if words and words[-1] in FLAGS:
        return list(_FLAG_VALUES.get(words[-1], ()))
    command = next((COMMANDS[word] for word in words if word in COMMANDS), None)
    if command is None:
        return [*COMMANDS, "help", *FLAGS]
    return [*command.words(), *re.findall(r"--[\w-]+", parser_for(command).format_usage()), *FLAGS]
