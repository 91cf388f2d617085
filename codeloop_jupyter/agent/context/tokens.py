"""Estimates of token counts, for the time before a server has given its own."""

import json
import math

from ...messages import AssistantMessage, Message, ToolSpec, UserMessage

# Code comes to 3 to 4 bytes a token. Erring low makes the estimate err high.
BYTES_A_TOKEN = 3.2
_AN_IMAGE = 1200
_A_PART = 6


def of_text(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / BYTES_A_TOKEN)


def of_message(message: Message) -> int:
    if isinstance(message, UserMessage):
        return _A_PART + of_text(message.text) + _AN_IMAGE * len(message.images)
    if isinstance(message, AssistantMessage):
        return _A_PART + of_text(message.text) + sum(_A_PART + of_text(c.name + c.arguments) for c in message.calls)
    return sum(_A_PART + of_text(result.content) + _AN_IMAGE * len(result.images) for result in message.results)


def of_tools(tools: tuple[ToolSpec, ...]) -> int:
    if not tools:
        return 0
    return of_text(json.dumps([vars(tool) for tool in tools], separators=(",", ":")))
