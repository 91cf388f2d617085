"""The static transcript that a saved notebook keeps. It needs no kernel, script or style sheet."""

import itertools
import json
from collections.abc import Iterable, Sequence
from html import escape

from ..agent.loop import FINAL
from ..events import (
    CallFinished,
    CallStarted,
    ChatOffer,
    CommandOutput,
    Display,
    Event,
    FileDiff,
    Listing,
    Progress,
    RunStarted,
    Stage,
    TextDelta,
    TodoList,
    append_event,
)
from ..safety.markup import markdown_html
from .plain_text import CALL_MARKS, diff_heading, event_text

# Translucent, so that they suit light and dark pages alike.
_LINE_COLOURS = {"+": "rgba(46,160,67,0.2)", "-": "rgba(248,81,73,0.2)", "@": "rgba(128,128,128,0.12)"}
_ACTOR_COLOURS = {"primary": "#1565c0", "local": "#2e7d32", "deterministic": "#616161", "user": "#a86400"}
_PRE = '<pre style="margin:0.3em 0;white-space:pre-wrap">'
_LEFT = ' style="text-align:left"'


def _diffs(diffs: Iterable[FileDiff]) -> str:
    parts = []
    for diff in diffs:
        parts.append(f"<div><b>{escape(diff_heading(diff))}</b></div>{_PRE}")
        lines = (line for hunk in diff.hunks for line in hunk.split("\n"))
        for mark, group in itertools.groupby(lines, lambda line: line[:1]):
            text = escape("\n".join(group) + "\n")
            colour = _LINE_COLOURS.get(mark)
            parts.append(f'<span style="display:block;background-color:{colour}">{text}</span>' if colour else text)
        parts.append("</pre>")
    return "".join(parts)


def _call(call: CallStarted, result: CallFinished | None) -> str:
    line = f"{CALL_MARKS[result.status]} {result.summary}" if result else f"■ {call.name} did not finish"
    if result and result.status == "denied":
        line = f"⚠ {call.name} denied: {result.summary}"
    body = _PRE + escape("\n".join(filter(None, (event_text(call), result.detail if result else "")))) + "</pre>"
    diffs = _diffs(result.diffs) if result else ""
    return f'<details class="cl-call"><summary>{escape(line)}</summary>{body}</details>{diffs}'


def _listing(listing: Listing) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}{_LEFT}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    parts = [f"<p><b>{escape(listing.title)}</b></p>"] if listing.title else []
    if listing.columns:
        body = "".join(row("td", cells) for cells in listing.rows)
        parts.append(
            f'<table style="margin-left:0"><thead>{row("th", listing.columns)}</thead><tbody>{body}</tbody></table>'
        )
    if listing.text:
        parts.append(f"{_PRE}{escape(listing.text)}</pre>")
    return "".join(parts) + _diffs(listing.diffs)


def _offer(offer: ChatOffer) -> str:
    arguments = escape(json.dumps({"text": offer.task}))
    link = f'data-commandlinker-command="codeloop:draft" data-commandlinker-args="{arguments}"'
    return (
        f'<p><button class="cl-button cl-quiet" {link} title="{escape(offer.task)}">{escape(offer.label)}</button></p>'
    )


def _stage(stage: Stage) -> str:
    style = f"padding:1px 6px;border-radius:3px;color:#fff;background-color:{_ACTOR_COLOURS[stage.actor]}"
    badge = f'<small style="{style}">{stage.actor.upper()}</small>'
    return f"<p>{badge} <b>{escape(stage.title)}</b> {escape(stage.detail)}</p>"


def _output(output: CommandOutput) -> str:
    # A reversed column starts out scrolled to its end, where a test run has its result.
    style = "display:flex;flex-direction:column-reverse;max-height:20em;overflow:auto"
    return f'<div class="cl-output" style="{style}"><div>{_PRE}{escape(output.text.rstrip())}</pre></div></div>'


def _todo(todo: TodoList) -> str:
    marks = {"pending": "☐", "active": "▶", "done": "☑"}
    rows = (f'<div class="cl-todo-{item.status}">{marks[item.status]} {escape(item.text)}</div>' for item in todo.items)
    return f'<div class="cl-todo">{"".join(rows)}</div>'


def _paragraph(event: Event) -> str:
    pieces = escape(event_text(event)).split("`")
    text = "".join(f"<code>{piece}</code>" if index % 2 else piece for index, piece in enumerate(pieces))
    text = (text if len(pieces) % 2 else "`".join(pieces)).replace("\n", "<br>")
    if isinstance(event, RunStarted):
        return f'<p class="cl-prologue"><small>{text}</small></p>'
    return f'<p class="cl-{event.type}">{text}</p>' if text else ""


def _html(events: Sequence[Event]) -> str:
    parts: list[str] = []
    open_calls: dict[str, tuple[int, CallStarted]] = {}
    for event in events:
        match event:
            case TextDelta():
                parts.append(markdown_html(FINAL.sub("", event.text, 1)))
            case CallStarted():
                open_calls[event.call_id] = len(parts), event
                parts.append(_call(event, None))
            case CallFinished():
                position, call = open_calls.pop(event.call_id)
                parts[position] = _call(call, event)
            case CommandOutput():
                parts.append(_output(event))
            case TodoList():
                parts.append(_todo(event))
            case Listing():
                parts.append(_listing(event))
            case Display():
                parts.append(f"<div>{event.html}</div>" if event.html else f"{_PRE}{escape(event.text)}</pre>")
            case ChatOffer():
                parts.append(_offer(event))
            case Stage():
                parts.append(_stage(event))
            case _:
                parts.append(_paragraph(event))
    # MathJax would typeset whatever stands between two dollar signs.
    return f'<div class="cl-saved tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def transcript(events: Sequence[Event]) -> dict[str, str]:
    """A MIME bundle. The events have been through the trace, so they hold no secrets."""
    replaced = [event for event in events if isinstance(event, TodoList)][:-1]
    lasting: list[Event] = []
    for event in events:
        if not isinstance(event, Progress) and not any(event is earlier for earlier in replaced):
            append_event(lasting, event)
    return {"text/html": _html(lasting), "text/plain": "\n".join(filter(None, map(event_text, lasting)))}
