"""Keeps a conversation within the context window: trim old results, then summarise. Calls keep their results."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..errors import ContextOverflowError, MalformedReplyError
from ..events import Notice
from ..messages import AssistantMessage, Message, Reply, Request, ToolResult, ToolResults, UserMessage
from ..redaction import redact
from .context import tokens
from .prompts import prompt
from .run import Run

# Makes the request for a list of messages.
Build = Callable[[Sequence[Message]], Request]

_MAX_REFUSALS = 6
_LONGEST_SUMMARY = 2000
_SHORTEST_RESULT = 100


def ask_within_window(run: Run, build: Build, ask: Callable[[Request], Reply]) -> Reply:
    """Send the conversation, shortened as far as the window or the server's refusals demand."""
    request = fit(run, build)
    for _ in range(_MAX_REFUSALS):
        try:
            return ask(request)
        except ContextOverflowError as error:
            refused = run.window.estimate(request)
            run.window.note_refusal(refused, str(error))
            request = fit(run, build)
            if run.window.estimate(request) >= refused:
                raise
    return ask(request)


def fit(run: Run, build: Build) -> Request:
    """Shortening breaks the provider's prompt cache, so it is done seldom, and then by a lot."""
    history = run.history()
    request = build(history)
    size = run.window.estimate(request)
    room = run.window.room(size)
    if room is None or size <= room:
        return request
    if run.conversation.workspace_map:
        run.conversation.workspace_map = ""  # By now the model has seen what it needs of the workspace.
        return fit(run, build)
    # The system prompt and the tools take their part first.
    room -= size - _size(history)
    if room <= 0:
        return request
    messages, steps = _shortened(run, history, room)
    if not steps:
        return request
    run.trace.show(Notice(f"To fit the context of {run.provider.model}, CodeLoop {' and '.join(steps)}."))
    # Signed reasoning is bound to what came before it. The latest is kept, as some APIs demand it.
    run.conversation.rewrite([*map(_without_reasoning, messages[:-2]), *messages[-2:]])
    return build(run.conversation.messages)


def _shortened(run: Run, history: list[Message], room: int) -> tuple[list[Message], list[str]]:
    """The messages, and what was done to them."""
    steps = []
    messages = _trimmed(history, room // 2)
    if messages != history:
        steps.append("left out old tool results")
    if _size(messages[:-1]) > room // 2:
        summarised = _summarised(run, messages, room)
        if summarised:
            messages = summarised
            steps.append("summarised the earlier turns")
    if _size(messages) > room:
        cut = _with_last_results_cut(messages, room * 9 // 10)
        if cut != messages:
            messages = cut
            steps.append("cut the latest tool result")
    return messages, steps


def _without_reasoning(message: Message) -> Message:
    if isinstance(message, AssistantMessage):
        return replace(message, opaque={})
    return message


def _size(messages: Sequence[Message]) -> int:
    return sum(map(tokens.of_message, messages))


def _trimmed(messages: Sequence[Message], goal: int) -> list[Message]:
    """Oldest first, results shrink to their first line, which says how the call went."""

    def trim(result: ToolResult) -> ToolResult:
        first_line = result.content.partition("\n")[0]
        short = f"{first_line[:200]}\n{prompt('result_trimmed')}"
        if result.images or len(short) < len(result.content):
            return replace(result, content=short, images=())
        return result

    trimmed = list(messages)
    size = _size(messages)
    for position, message in enumerate(messages[:-1]):
        if size > goal and isinstance(message, ToolResults):
            trimmed[position] = ToolResults(tuple(map(trim, message.results)))
            size -= tokens.of_message(message) - tokens.of_message(trimmed[position])
    return trimmed


def _summarised(run: Run, messages: list[Message], room: int) -> list[Message] | None:
    """The task stays word for word, and so do the latest turns."""
    positions = [position for position, message in enumerate(messages) if message == run.task]
    task = max(positions, default=len(messages) - 1)
    # The first reply from which the rest is short, or else the last reply.
    start = task + 1
    for position in range(task + 1, len(messages)):
        if isinstance(messages[position], AssistantMessage):
            start = position
            if _size(messages[position:]) <= room // 4:
                break
    if _size(messages[start:-1]) > room // 2:
        start = len(messages)  # The last reply is too long itself, such as a whole file written.
    dropped = [*messages[:task], *messages[task + 1 : start]]
    limit = min(room // 5, _LONGEST_SUMMARY)
    if _size(dropped) <= limit:
        return None
    summary = _ask_summary(run, messages[:start], limit) or _outline(dropped, limit, 160)
    # In the model's voice, so that nothing that a tool returned comes back with the user's authority.
    return [AssistantMessage(prompt("summary", summary=summary)), messages[task], *messages[start:]]


def _ask_summary(run: Run, messages: Sequence[Message], limit: int) -> str:
    if run.capabilities.weak:
        return ""  # It would invent things. The outline at least is true.
    room = run.window.room(_size(messages)) or _size(messages)
    transcript = _outline(messages, max(room - 2 * limit, room // 2), 4000)
    question = UserMessage(prompt("summarise", transcript=transcript, words=str(limit // 3)))
    try:
        reply = run.ask_model(Request(prompt("summarise_system"), (question,)), quiet=True)
    except (ContextOverflowError, MalformedReplyError):
        return ""
    return _clipped(redact(reply.message.text.strip()), limit)


def _outline(messages: Sequence[Message], limit: int, longest_part: int) -> str:
    lines = []
    for message in messages:
        if isinstance(message, ToolResults):
            lines += [f"Result: {_clipped(result.content, longest_part // 4)}" for result in message.results]
            continue
        if message.text.strip():
            lines.append(f"{message.role.title()}: {_clipped(message.text, max(longest_part, limit // 2))}")
        if isinstance(message, AssistantMessage):
            lines += [f"Called {call.name} {_clipped(call.arguments, longest_part // 4)}" for call in message.calls]
    return _clipped("\n".join(lines), limit)


def _with_last_results_cut(messages: list[Message], room: int) -> list[Message]:
    last = messages[-1]
    if not isinstance(last, ToolResults):
        return messages
    left = room - _size(messages[:-1])
    results = list(last.results)
    # Smallest first, so that what a short result does not need goes to the long ones.
    order = sorted(range(len(results)), key=lambda index: tokens.of_message(ToolResults((results[index],))))
    for done, index in enumerate(order):
        share = max(left // (len(order) - done), _SHORTEST_RESULT)
        result = results[index]
        if tokens.of_message(ToolResults((result,))) > share:
            note = prompt("result_cut")
            if result.images:
                note += " Its images are left out."
            content = f"{_clipped(result.content, share - tokens.of_text(note) - 10)}\n{note}"
            results[index] = replace(result, content=content, images=())
        left -= tokens.of_message(ToolResults((results[index],)))
    return [*messages[:-1], ToolResults(tuple(results))]


def _clipped(text: str, limit: int) -> str:
    """The start and the end, in whole lines where there are any."""
    size = tokens.of_text(text)
    if size <= limit:
        return text
    kept = max(len(text) * (limit - 15) // size, 30)
    head = text[: kept * 2 // 3]
    if "\n" in head:
        head = head[: head.rfind("\n") + 1]
    tail = text[-(kept // 3) :]
    tail = tail[tail.find("\n") + 1 :]
    lines = text.count("\n", len(head), len(text) - len(tail))
    if lines > 1:
        return f"{head}[… {lines:,} lines left out …]\n{tail}"
    return f"{head}[…]{tail}"
