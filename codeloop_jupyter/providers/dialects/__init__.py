"""The wire formats: a request as JSON, and a stream's events as deltas."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import chain
from typing import Any

from ...messages import AssistantMessage, Image, Message, Request, ToolResults, UserMessage
from ..assembler import Delta
from ..transports import Json
from . import schemas


class Dialect(ABC):
    """One exchange. An instance may keep what it needs from one event to the next."""

    path: str
    # The tool-call ids that the API accepts.
    id_pattern = r"[A-Za-z0-9_-]{1,64}"

    def __init__(self, model: str) -> None:
        self.model = model
        # Reasoning goes back only to the model that wrote it.
        self.opaque_key = f"{self.path}:{model}"

    @abstractmethod
    def parts(self, message: Message) -> list[Json]:
        """One message as the API wants it."""

    @abstractmethod
    def body(self, request: Request, parts: list[list[Json]]) -> Json:
        """The JSON for a request that has been normalized, given its messages' parts. It must not change them."""

    @abstractmethod
    def deltas(self, event: Json) -> Iterator[Delta]: ...

    def kept(self, message: AssistantMessage) -> list[Json]:
        return list(message.opaque.get(self.opaque_key, ()))


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.base64}"


def images_as_user_message(message: ToolResults) -> list[UserMessage]:
    """For APIs whose tool results hold only text."""
    images = tuple(image for result in message.results for image in result.images)
    if not images:
        return []
    return [UserMessage("[The images that the tool calls above returned.]", images)]


def with_system_message(request: Request, parts: list[list[Json]]) -> list[Json]:
    messages = list(chain.from_iterable(parts))
    if request.system:
        messages.insert(0, {"role": "system", "content": request.system})
    return messages


def function_tools(request: Request, *, for_grammar: bool) -> list[Json]:
    functions = [vars(tool) for tool in request.tools]
    if for_grammar:
        functions = [function | {"parameters": schemas.for_grammar(function["parameters"])} for function in functions]
    return [{"type": "function", "function": function} for function in functions]


def present(**fields: Any) -> Json:
    """The fields that have a value. Servers differ over nulls and empty lists."""
    return {name: value for name, value in fields.items() if value}


def in_original_order(kept: list[Json], text: list[Json], calls: list[Json]) -> list[Json]:
    """Put a message's text and calls back among its reasoning, at the places that `kept` marks."""
    waiting = {"text": iter(text), "call": iter(calls)}
    parts: list[Json] = []
    reasoning: list[Json] = []
    # For a message that another model wrote, which has no marks.
    spare_places = [{"place_of": "text"}, *({"place_of": "call"} for _ in calls)]
    for item in [*kept, *spare_places]:
        if "place_of" not in item:
            reasoning.append(item)
            continue
        part = next(waiting[item["place_of"]], None)
        if part:
            parts += [*reasoning, part | item.get("fields", {})]
            reasoning = []
    # Reasoning that led to nothing is left out, as the APIs refuse it.
    return parts
