"""The agent loop: ask the model, run its tool calls, feed the results back."""

import json
from collections.abc import Hashable
from dataclasses import replace
from functools import partial

from ..errors import MalformedReplyError
from ..events import Notice
from ..messages import Reply, ToolResult, ToolResults, UserMessage
from .calling import Calling
from .context.system_prompt import SystemPrompt
from .prompts import prompt
from .replies import MAX_BOUNCES
from .run import Ending, Run
from .shortening import ask_within_window
from .turn import Turn

_LONGEST_CYCLE = 4


def run_loop(run: Run, calling: Calling, instructions: str = "") -> Ending:
    system_prompt = SystemPrompt(run.context, instructions, calling.rules)
    # A fingerprint of each turn's calls and results.
    turns: list[Hashable] = []
    bounces = 0
    limit = run.context.settings.max_iterations
    for _ in range(limit):
        system, tools = system_prompt.with_tools()
        reply = None
        try:
            reply = ask_within_window(run, partial(calling.request, system, tools=tools), calling.ask)
        except MalformedReplyError:
            correction = prompt(calling.bounce)
        else:
            run.conversation.add(reply.message)
            correction = calling.correction(reply, tools)

        if reply and reply.message.calls:
            turn = _run_calls(run, reply, turns)
            if not turn.malformed:
                if _is_stuck(turns):
                    return _no_progress()
                bounces = 0
                continue
        elif reply and not correction:
            return calling.ending(reply, has_worked=bool(turns))

        bounces += 1
        if bounces > MAX_BOUNCES:
            return _gave_up(reply)
        if correction:
            run.trace.show(Notice("The model's reply was malformed. Asking it again."))
            run.conversation.add(UserMessage(correction))
    advice = 'Raise --max-iterations or, in a notebook or the chat, say "continue".'
    return Ending("cap", warning=f"Reached the cap of {limit} iterations. {advice}")


def _run_calls(run: Run, reply: Reply, turns: list[Hashable]) -> Turn:
    turn = Turn(run.gate, run.context, reply.message.calls)
    try:
        if reply.cut_off:
            turn.refuse_all("was not run: your reply was cut off at the token limit. Work in smaller steps")
        else:
            turn.run()
    finally:
        # Also on Stop, so that the model later knows which calls took effect.
        results = list(turn.results())
        fingerprint = tuple(map(_fingerprint, (call.arguments for call in turn.calls), results))
        if turns and turns[-1] == fingerprint:
            results[-1] = replace(results[-1], content=f"{results[-1].content}\n{prompt('repeating')}")
        turns.append(fingerprint)
        run.conversation.add(ToolResults(tuple(results)))
        run.take_note(turn)
        run.denials += sum(outcome.status == "denied" for outcome in turn.outcomes())
    return turn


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
    for length in range(2, _LONGEST_CYCLE + 1):
        cycle = turns[-length:]
        if cycle == turns[-2 * length : -length] and len(set(cycle)) > 1:
            return True
    return False


def _no_progress() -> Ending:
    warning = "No progress: the model repeats the same calls with the same results."
    return Ending("no-progress", warning=warning, drift="repeats the same calls")


def _gave_up(reply: Reply | None) -> Ending:
    if reply and reply.repeated_itself:
        warning = "The model kept repeating itself. Try a stronger model."
    elif reply and reply.cut_off:
        warning = "The model's reply reached its token limit. Ask for a smaller step, or give it a longer context."
    else:
        warning = "The model kept making malformed tool calls. Try a stronger model."
    return Ending("failed", warning=warning, drift="cannot call tools")
