"""What a debug log tells. Times are in milliseconds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Call:
    """A row of the call tree: all the calls of one thing from one place in the tree."""

    depth: int
    kind: str
    name: str
    count: int
    total_ms: float
    self_ms: float


@dataclass(frozen=True)
class Timing:
    kind: str
    name: str
    count: int
    total_ms: float
    self_ms: float


@dataclass(frozen=True)
class Limit:
    namespace: str
    name: str
    used: int
    allowed: int


@dataclass(frozen=True)
class Repeat:
    """A query or a DML statement that ran more than once from one line."""

    statement: str
    caller: str
    line: int | None
    count: int
    rows: int
    total_ms: float


@dataclass(frozen=True)
class Failure:
    type: str
    message: str
    # Innermost first.
    stack: tuple[str, ...]
    # Whether it ended the transaction.
    fatal: bool
    count: int
    at_ms: float
    log_line: int


@dataclass(frozen=True)
class Span:
    kind: str
    name: str
    depth: int
    start_ms: float
    end_ms: float
