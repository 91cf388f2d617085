"""The conversation that `codeloop` holds in a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from ..agent.session import Session
from ..agent.trace import Trace
from ..commands import COMMANDS, chat_argv, completions, execute, plain_errors
from ..commands.conversations import continue_last
from ..commands.parsing import parser_for
from ..commands.table import FLAGS
from ..errors import UsageError
from ..events import Notice, Question
from ..host import Host
from ..safety.store import open_store
from ..version import __version__
from .chat_errors import showing_errors
from .terminal import Terminal

_EXIT_WORDS = ("/exit", "/quit", "exit", "quit")
_KEYS = "Type a task, or /help. Alt-Enter adds a line, Ctrl-C stops a run, and Ctrl-D or /exit ends."


class _ChatTerminal(Terminal):
    """The front end for one message of the conversation."""

    command_prefix = "/"

    def _present(self, question: Question) -> None:
        # What was typed during the run is no answer to a question that the user has not yet seen.
        if sys.platform == "win32":
            import msvcrt

            while msvcrt.kbhit():
                msvcrt.getwch()
        else:
            import termios

            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        super()._present(question)


class _SlashCommands(Completer):
    """Completes a slash command's name, words and flags."""

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        if not document.text.startswith("/"):
            return
        before, _, word = document.text_before_cursor.rpartition(" ")
        choices = [f"/{name}" for name in (*COMMANDS, "help", "exit")]
        if before:
            choices = completions(before[1:])
        for choice in choices:
            if choice.startswith(word):
                yield Completion(choice, -len(word))


def _line_editor(earlier_tasks: list[str]) -> PromptSession[str]:
    keys = KeyBindings()

    @keys.add("escape", "enter")
    def add_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    return PromptSession(
        "> ",
        # In memory: a history file would keep secrets, and outlast `journal --forget`.
        history=InMemoryHistory(earlier_tasks),
        completer=_SlashCommands(),
        complete_while_typing=False,
        key_bindings=keys,
        enable_suspend=True,
    )


def converse(argv: list[str], must_end: Callable[[], bool]) -> None:
    """`argv` holds flags alone, which apply to every message. Raises CodeLoopError where they are bad."""
    session = Session(Host())
    with plain_errors(), _ChatTerminal(sys.stdout) as terminal:
        flags, earlier_tasks = _begin(session, argv, Trace(terminal))
    editor = _line_editor(earlier_tasks)
    while not must_end():
        with suppress(KeyboardInterrupt):  # At the prompt, Ctrl-C drops what was typed.
            try:
                message = editor.prompt().strip()
            except EOFError:
                return
            if message.lower() in _EXIT_WORDS:
                return
            if message:
                with _ChatTerminal(sys.stdout) as terminal, showing_errors(terminal):
                    execute([*flags, *chat_argv(message)], session, terminal)
                print()


def _begin(session: Session, argv: list[str], trace: Trace) -> tuple[list[str], list[str]]:
    """Greet the user. Returns the flags for each message, and the tasks of a conversation that is continued."""
    arguments = parser_for(COMMANDS["run"]).parse_args(argv)
    if arguments.images or arguments.once or arguments.variable:
        raise UsageError("--image, --once and -o go with one task. In a conversation, type: --image PATH TASK")
    settings = {name: getattr(arguments, name) for name in FLAGS.values()}
    flags = [f"{flag}={settings[name]}" for flag, name in FLAGS.items() if settings[name] is not None]
    workspace = session.configure(settings).workspace
    trace.show(Notice(f"CodeLoop {__version__} in {workspace.root}\n{_KEYS}"))
    if not arguments.continues_last:
        return flags, []
    conversation = continue_last(session, open_store(), workspace, trace)
    if conversation is None:
        trace.show(Notice("This workspace has no conversation to continue, so this is a new one."))
        return flags, []
    return flags, [event["text"] for event in conversation.items("event") if event["type"] == "task"]
