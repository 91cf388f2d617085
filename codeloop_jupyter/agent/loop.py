"""The agent loop: stream a reply, run its tool calls, feed the results back."""

import json
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

from ..errors import MalformedReplyError
from ..events import Notice
from ..messages import Reply, Request, ToolResult, ToolResults, ToolSpec, UserMessage
from .prompts import prompt
from .run import Ending, Run
from .turn import Turn

MAX_BOUNCES = 2
_LONGEST_CYCLE = 4
FINAL = re.compile(r"^[ \t]*(?:#+ *)?\**FINAL\**:\**\s*", re.MULTILINE)
_CALL_TAG = re.compile(r"^\s*(?:<\|?(?:tool_call|function[=_ ]|invoke )|\[TOOL_CALLS])", re.MULTILINE)
_CALL_JSON = re.compile(r'\s*(?:```\w*\s*)?\[?\s*\{\s*"(?:name|tool)"\s*:\s*"(\w+)"')
_CODE_BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


def run_loop(run: Run, system: str) -> Ending:
    turns: list[Hashable] = []
    bounces = 0
    limit = run.context.settings.max_iterations
    for _ in range(limit):
        tools = run.tools()
        try:
            reply = run.ask_model(Request(system, tuple(run.conversation.messages), tools))
        except MalformedReplyError:
            correction, malformed = prompt("bounce_syntax"), True
        else:
            run.conversation.add(reply.message)
            if reply.message.calls:
                correction, malformed = "", _run_calls(run, reply, turns)
            elif correction := _correction(reply.message.text, tools):
                malformed = True
            else:
                return ending_of(run, reply)

        bounces = bounces + 1 if malformed else 0
        if bounces > MAX_BOUNCES:
            return Ending("failed", warning="The model kept making malformed tool calls. Try a stronger model.")
        if correction:
            run.trace.show(Notice("The model's reply was malformed. Asking it again."))
            run.conversation.add(UserMessage(correction))
        elif not malformed and _is_stuck(turns):
            return Ending("no-progress", warning="No progress: the model repeats the same calls with the same results.")
    return Ending("cap", warning=f'Reached the cap of {limit} iterations. Say "continue", or raise --max-iterations.')


def ending_of(run: Run, reply: Reply) -> Ending:
    text = reply.message.text
    if reply.cut_off:
        run.trace.show(Notice("The reply was cut off at the model's token limit.", "warning"))
    final = FINAL.search(text)
    return Ending("done", text[final.end() :].strip()) if final else Ending("answered", text.strip())


def _correction(text: str, tools: Sequence[ToolSpec]) -> str:
    """What to tell a model whose reply is empty, or is a tool call written out as text."""
    if not text.strip():
        return prompt("bounce_empty")
    as_json = _CALL_JSON.match(text)
    is_call = _CALL_TAG.search(_CODE_BLOCK.sub("", text)) or (as_json and any(t.name == as_json[1] for t in tools))
    return prompt("bounce_syntax") if is_call and not FINAL.search(text) else ""


def _run_calls(run: Run, reply: Reply, turns: list[Hashable]) -> bool:
    """Returns whether any call was malformed."""
    turn = Turn(run.gate, run.context, reply.message.calls)
    try:
        if reply.cut_off:
            turn.refuse_all("was not run: your reply was cut off at the token limit. Work in smaller steps")
        else:
            turn.run()
    finally:
        # Also on Stop, so that the model later knows which calls took effect.
        results = turn.results()
        turns.append(
            tuple(_fingerprint(call.arguments, result) for call, result in zip(turn.calls, results, strict=True))
        )
        if turns[-2:-1] == turns[-1:]:
            results = (
                *results[:-1],
                replace(results[-1], content=f"{results[-1].content}\n{prompt('repeating')}"),
            )
        run.conversation.add(ToolResults(results))
        run.setbacks += sum(outcome.status == "denied" for outcome in turn.outcomes())
    return bool(turn.malformed)


def _fingerprint(arguments: str, result: ToolResult) -> Hashable:
    try:
        arguments = json.dumps(json.loads(arguments), sort_keys=True)
    except (ValueError, RecursionError):
        arguments = arguments.strip()
    return result.name, arguments, result.content


def _is_stuck(turns: list[Hashable]) -> bool:
    """One turn three times over (the second got a warning), or a short cycle twice over."""
    if len(turns) >= 3 and len(set(turns[-3:])) == 1:
        return True
    return any(
        turns[-length:] == turns[-2 * length : -length] and len(set(turns[-length:])) > 1
        for length in range(2, _LONGEST_CYCLE + 1)
    )
