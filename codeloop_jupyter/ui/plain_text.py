"""Events and questions as plain text."""

from collections.abc import Iterable, Iterator

from ..events import (
    CallFinished,
    CallStarted,
    ChatOffer,
    CommandOutput,
    Display,
    Event,
    FileDiff,
    Listing,
    Notice,
    Progress,
    Question,
    RunEnded,
    RunStarted,
    Stage,
    TaskGiven,
    TextDelta,
    TodoList,
)
from ..text import byte_size

CALL_MARKS = {"ok": "✓", "error": "✗", "denied": "⚠ denied:"}
TODO_MARKS = {"pending": "[ ]", "active": "[>]", "done": "[x]"}
NOTICE_MARKS = {"info": "", "warning": "⚠ ", "error": "✗ "}


def prologue(event: RunStarted) -> str:
    because = f" ({event.chosen_because})" if event.chosen_because else ""
    return (
        f"▶ agent start  provider={event.provider}{because}  model={event.model}  "
        f"capabilities=[{','.join(event.capabilities)}]  tools={event.tools}  approval={event.approval}  "
        f"bash={'on' if event.bash else 'off'}  maxIter={event.max_iterations}\n  workspace={event.workspace}"
    )


def ending(event: RunEnded) -> str:
    mark = "■" if event.status in ("done", "answered", "stopped") else "⚠"
    return f"{mark} {event.summary}" if event.summary else ""


def diff_heading(diff: FileDiff) -> str:
    change = {"create": "new, ", "delete": "deleted, ", "move": "moved, ", "modify": ""}[diff.change]
    return f"{diff.path} ({change}+{diff.added} −{diff.removed})" + (f"  {diff.note}" if diff.note else "")


def _diff_lines(diffs: Iterable[FileDiff]) -> Iterator[str]:
    for diff in diffs:
        yield f"── {diff_heading(diff)}"
        yield from diff.hunks


def _table_lines(columns: tuple[str, ...], rows: tuple[tuple[str, ...], ...]) -> Iterator[str]:
    table = (columns, *rows) if columns else ()
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _amount(progress: Progress) -> str:
    counts = (progress.done, progress.total) if progress.total else (progress.done,)
    if progress.unit == "bytes":
        return " of ".join(map(byte_size, counts))
    return f"{' of '.join(f'{count:,}' for count in counts)} {progress.unit}"


def event_text(event: Event) -> str:
    match event:
        case RunStarted():
            return prologue(event)
        case TextDelta():
            return event.text.strip()
        case CallStarted():
            return f"→ {event.name} {event.arguments}".rstrip()
        case CallFinished():
            return f"  {CALL_MARKS[event.status]} {event.summary}"
        case CommandOutput():
            return event.text.rstrip()
        case TodoList():
            return "\n".join(f"  {TODO_MARKS[item.status]} {item.text}" for item in event.items)
        case Notice():
            return NOTICE_MARKS[event.level] + event.text
        case Progress():
            return f"{event.label}: {_amount(event)}"
        case TaskGiven():
            return f"> {event.text}"
        case Display():
            return event.text
        case Stage():
            return f"[{event.actor.upper()}] {event.title}  {event.detail}".rstrip()
        case ChatOffer():
            return f"{event.label}: {event.task}"
        case RunEnded():
            return ending(event)
        case Listing():
            lines = (
                event.title,
                *_table_lines(event.columns, event.rows),
                event.text,
                *_diff_lines(event.diffs),
            )
            return "\n".join(filter(None, lines))


def question_text(question: Question) -> str:
    literal = (f"  │ {line}" for line in question.literal.split("\n")) if question.literal else ()
    warnings = (f"⚠ {warning}" for warning in question.warnings)
    steps = (
        f"  {number}. [{step.route.upper()}] {step.path}: {step.text} ({step.reason})"
        for number, step in enumerate(question.steps, 1)
    )
    if question.command_follows:
        body = [*_diff_lines(question.diffs), "── Then run:", *literal]
    else:
        body = [*literal, *steps, *_diff_lines(question.diffs)]
    lines = (f"? {question.title}", *body, question.explanation, *warnings)
    return "\n".join(filter(None, lines))
