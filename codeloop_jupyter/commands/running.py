"""run, tool, tools and reset."""

from argparse import ArgumentParser
from dataclasses import asdict

from .. import tools
from ..agent.task import run_task
from ..agent.turn import Turn
from ..errors import UsageError
from ..events import Listing, Notice
from ..messages import ToolCall
from ..redaction import redact
from ..safety import policy
from ..safety.journal import run_name
from .base import Call, Command, Done


def _run(call: Call) -> Done:
    result = run_task(call.session, " ".join(call.arguments.task), call.flags, call.front_end)
    return Done(asdict(result), 0 if result.ok else 1)


def _tool_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("arguments", metavar="JSON", nargs="?", default="{}")


def _tool(call: Call) -> Done:
    name = call.arguments.name
    with call.session.work(f"tool {name}", call.flags, call.front_end) as context:
        tools.load_first(context)
        turn = Turn(context.gate, context, [ToolCall("call", name, call.arguments.arguments)], shows_content=False)
        turn.run()
        if turn.malformed:
            raise UsageError(turn.malformed[0])
        (outcome,) = turn.outcomes()
        if outcome.content and not outcome.output:  # A command's output has been shown as it came.
            context.front_end.show(Listing(text=outcome.content))
        call.session.offer_reload(context.gate)
        data = {
            "tool": name,
            "status": outcome.status,
            "summary": redact(outcome.summary),
            "content": redact(outcome.content),
            "run_id": run_name(context.gate.run),
            "entries": [entry.id for entry in context.gate.entries()],
        }
    return Done(data, 0 if outcome.status == "ok" else 1)


def _tools(call: Call) -> Done:
    listed, rows = [], []
    with call.session.work("tools", call.flags, call.front_end, access="look") as context:
        settings = context.settings
        tools.load_first(context)
        for group, tool in tools.catalogue(context):
            spec, off, loaded = tool.spec(), tools.why_off(tool, settings), tool.name in context.loaded
            asks = policy.must_ask(tool.risk, settings, remembered=call.session.grants.local_writes)
            listed.append(
                asdict(spec) | {"group": group, "risk": tool.risk, "asks": asks, "loaded": loaded, "off": off}
            )
            behaviour = f"off: {off}" if off else ("asks" if asks else "runs") + ", once loaded" * (not loaded)
            rows.append((tool.name, group, tool.risk, behaviour, ", ".join(spec.parameters.get("properties", ()))))
        columns = ("Tool", "Group", "Risk", "Now", "Arguments")
        context.front_end.show(Listing(f"Tools, with approval={settings.approval}", columns, tuple(rows)))
    return Done({"tools": listed})


def _reset(call: Call) -> Done:
    call.session.conversations.clear()
    call.session.was_reset = True
    call.session.grants.local_writes = False
    call.front_end.show(
        Notice("The next task starts a new conversation, and writes follow the approval setting again.")
    )
    return Done({"reset": True})


RUN = Command(
    "run",
    "Carry out a task",
    _run,
    lambda parser: parser.add_argument("task", metavar="TASK", nargs="*"),
    takes_prose=True,
)
TOOL = Command(
    "tool",
    "Make one tool call, through the gate",
    _tool,
    _tool_arguments,
    lambda: [tool.name for tool in tools.WORKSPACE_TOOLS],
)
TOOLS = Command("tools", "List the tools, and whether each would ask", _tools)
RESET = Command("reset", 'Start a new conversation, and take back "Don\'t ask again"', _reset)
