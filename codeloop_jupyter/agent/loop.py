"""The agent loop: stream a reply, run its tool calls, feed the results back."""

import json
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

from ..errors import MalformedReplyError
from ..events import Notice
from ..messages import Message, Reply, Request, ToolResult, ToolResults, ToolSpec, UserMessage
from .context.shortening import ask_within_window
from .context.system_prompt import system_prompt
from .prompts import prompt
from .run import Ending, Run
from .turn import Turn

MAX_BOUNCES = 2
_LONGEST_CYCLE = 4
_KEPT_MALFORMING = "The model kept making malformed tool calls. Try a stronger model."
_KEPT_OVERRUNNING = "The model's reply reached its token limit. Ask for a smaller step, or give it a longer context."
FINAL = re.compile(r"^[ \t]*(?:#+ *)?\**FINAL\**:\**\s*", re.MULTILINE)
_CALL_TAG = re.compile(r"^\s*(?:<\|?(?:tool_call|function[=_ ]|invoke )|\[TOOL_CALLS])", re.MULTILINE)
# As JSON with either quote, or as a function call that is all of the reply.
_CALL_OF = re.compile(
    r"""["'](?:name|tool|tool_name|action)["']\s*:\s*["']([\w-]+)["']\s*,\s*["'](?:arg|param|(?:action_)?input)"""
    r'|\A[\s`]*(?:json\s*)?\{\s*"(?:name|tool)"\s*:\s*"([\w-]+)"'
    r"|\A[\s`]*(\w+)\(.*\)[\s`]*\Z"
)
_CODE_BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


class Calling(Protocol):
    """How tools are offered to a model, and how its calls are read."""

    # Names of prompts: the system prompt's lines on calling, and the answer to a malformed reply.
    rules: str
    bounce: str

    def request(self, system: str, messages: Sequence[Message], tools: tuple[ToolSpec, ...]) -> Request: ...

    def ask(self, request: Request) -> Reply: ...

    def ending(self, reply: Reply, has_worked: bool) -> Ending: ...


class NativeCalls:
    rules, bounce = "calling_native", "bounce_syntax"

    def __init__(self, run: Run) -> None:
        self._run = run

    def request(self, system: str, messages: Sequence[Message], tools: tuple[ToolSpec, ...]) -> Request:
        return Request(system, tuple(messages), tools)

    def ask(self, request: Request) -> Reply:
        return self._run.ask_model(request)

    def ending(self, reply: Reply, has_worked: bool) -> Ending:
        return ending_of(self._run, reply)


def run_loop(run: Run, calling: Calling, instructions: str = "") -> Ending:
    turns: list[Hashable] = []
    bounces = 0
    limit = run.context.settings.max_iterations
    loaded = None
    for _ in range(limit):
        if loaded != (loaded := (len(run.context.groups), len(run.context.loaded))):
            system, tools = system_prompt(run.context, instructions, calling.rules), run.tools()
        try:
            reply = ask_within_window(run, partial(calling.request, system, tools=tools), calling.ask)
        except MalformedReplyError:
            correction, malformed, cut_off = prompt(calling.bounce), True, False
        else:
            cut_off = reply.cut_off
            run.conversation.add(reply.message)
            if reply.message.calls:
                correction, malformed = "", _run_calls(run, reply, turns)
            elif correction := _correction(reply.message.text, tools, calling.bounce):
                malformed = True
            else:
                return calling.ending(reply, has_worked=bool(turns))

        bounces = bounces + 1 if malformed else 0
        if bounces > MAX_BOUNCES:
            return Ending("failed", warning=_KEPT_OVERRUNNING if cut_off else _KEPT_MALFORMING)
        if correction:
            run.trace.show(Notice("The model's reply was malformed. Asking it again."))
            run.conversation.add(UserMessage(correction))
        elif not malformed and _is_stuck(turns):
            return Ending("no-progress", warning="No progress: the model repeats the same calls with the same results.")
    advice = 'Raise --max-iterations or, in a notebook or the chat, say "continue".'
    return Ending("cap", warning=f"Reached the cap of {limit} iterations. {advice}")


def ending_of(run: Run, reply: Reply) -> Ending:
    text = reply.message.text
    if reply.cut_off:
        run.trace.show(Notice("The reply was cut off at the model's token limit.", "warning"))
    final = FINAL.search(text)
    return Ending("done", text[final.end() :].strip()) if final else Ending("answered", text.strip())


def _correction(text: str, tools: Sequence[ToolSpec], bounce: str) -> str:
    """What to tell a model whose reply is empty, or is a tool call written out as text."""
    if not text.strip():
        return prompt("bounce_empty")
    named = {name for names in _CALL_OF.findall(text) for name in names}
    is_call = _CALL_TAG.search(_CODE_BLOCK.sub("", text)) or any(tool.name in named for tool in tools)
    return prompt(bounce) if is_call and not FINAL.search(text) else ""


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
        run.denials += sum(outcome.status == "denied" for outcome in turn.outcomes())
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
