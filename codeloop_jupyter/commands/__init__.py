"""One table of commands, shared by the magics, the chat and the command line."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ..agent.once import Once
from ..agent.session import Session
from ..errors import CodeLoopError, StoppedError, UsageError
from ..events import FrontEnd, Listing, Notice
from ..redaction import redact
from ..settings import home
from ..text import visible
from .base import Call, Command, Done
from .parsing import completions, find_command, flag_descriptions, line_argv, parser_for, task_argv
from .table import COMMANDS, FLAGS

__all__ = ["COMMANDS", "Done", "completions", "execute", "line_argv", "plain_errors", "task_argv"]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Whatever a user can mend leaves as a CodeLoopError whose text is safe to save."""
    try:
        try:
            yield
        except KeyboardInterrupt:
            raise StoppedError from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise UsageError(f"{error.strerror or error}: {error.filename or 'a file'}") from None
        except sqlite3.DatabaseError as error:
            raise UsageError(f"The journal in {home()} cannot be used: {error}.") from None
    except CodeLoopError as error:
        error.args = (visible(redact(str(error))),)
        raise


def execute(argv: Sequence[str], session: Session, front_end: FrontEnd) -> Done:
    with plain_errors():
        command, words = find_command(argv)
        if command is None:
            return _overview(front_end)
        parser = parser_for(command)
        if {"--help", "-h"} & set(words[: words.index("--")] if "--" in words else words):
            front_end.show(Listing(text=parser.format_help().rstrip()))
            return Done({"help": parser.format_help()})
        with _in_case_it_was_a_task(command, words):
            arguments = parser.parse_args(words)
            call = Call(session, front_end, {name: getattr(arguments, name) for name in FLAGS.values()}, arguments)
            return _run_once(command, call, "\n".join([command.name, *words])) if arguments.once else command.run(call)


@contextmanager
def _in_case_it_was_a_task(command: Command, words: list[str]) -> Iterator[None]:
    """`review my code` reads as a task, but names a command."""
    try:
        yield
    except UsageError as error:
        is_sentence = len(words) > 1 and words[0].isalpha() and words[0].islower() and words[0] not in command.words()
        if is_sentence and not command.takes_prose:
            error.args = (f"{error} For a task, write: run {command.name} …",)
        raise


def _run_once(command: Command, call: Call, task: str) -> Done:
    once = Once(call.session, call.session.configure(call.flags).workspace, task, call.front_end)
    if (events := once.stored()) is not None:
        call.front_end.show(
            Notice("↺ Stored transcript; nothing ran. Change the task, or drop --once, to run it again.")
        )
        for event in events:
            call.front_end.show(event)
        return Done({"status": "done", "replayed": True, "ok": True})
    done = command.run(replace(call, front_end=once))
    if done.data.get("status") in ("done", "answered") and not once.had_nobody_to_ask:
        once.keep()
    return done


def _overview(front_end: FrontEnd) -> Done:
    rows = tuple((name, command.summary) for name, command in COMMANDS.items())
    title = "codeloop COMMAND, or words that are a task. `codeloop help COMMAND` says more."
    front_end.show(Listing(title, ("Command", "What it does"), rows))
    front_end.show(Listing("", ("Flag", "What it sets"), flag_descriptions()))
    return Done({"commands": dict(rows)})
