"""What a command is, and what it is called with."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..agent.session import Flags, Session
from ..events import FrontEnd


@dataclass(frozen=True)
class Call:
    session: Session
    front_end: FrontEnd
    flags: Flags
    arguments: Namespace


@dataclass(frozen=True)
class Done:
    # What `--json` prints. For people, a command shows events instead.
    data: dict[str, Any]
    exit_status: int = 0
    # What a magic's `-o` assigns: the object that the matching Python function returns. Without one, `data`.
    value: object = None


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    run: Callable[[Call], Done]
    add_arguments: Callable[[ArgumentParser], object] = lambda parser: None
    # Words to offer on Tab, beside the flags.
    words: Callable[[], list[str]] = list
    # Whether all that follows its flags is one piece of prose, which reaches it after `--` exactly as written.
    takes_prose: bool = False


def local_time(stored: str) -> str:
    return datetime.fromisoformat(stored).astimezone().strftime("%Y-%m-%d %H:%M:%S")


def positive_number(text: str) -> int:
    if not 0 < (number := int(text)) < 10**9:
        raise ValueError(text)
    return number
